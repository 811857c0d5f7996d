//! The statements of OBJ and MTL files.

use crate::import::error::{ImportError, Result};
use crate::import::text::{self, Words};

pub struct Statement<'a> {
    pub keyword: &'a [u8],
    pub arguments: Words<'a>,
    /// Its first line, a slice of the file even when the arguments were joined from several.
    pub line: &'a [u8],
}

/// The `index`th chunk of whole statements.
pub fn chunk(body: &[u8], index: usize) -> &[u8] {
    text::chunk(body, index, |line| !line.ends_with(b"\\"))
}

/// Calls `visit` with each statement. A backslash at the end of a line continues one.
#[inline]
pub fn for_each(chunk: &[u8], mut visit: impl FnMut(Statement) -> Result<()>) -> Result<()> {
    let mut lines = text::lines(chunk).map(<[u8]>::trim_ascii_end);
    let mut joined = Vec::new();
    while let Some(line) = lines.next() {
        let mut arguments = Words(line);
        if line.ends_with(b"\\") && !line.starts_with(b"#") {
            joined.clear();
            joined.extend_from_slice(line);
            while let Some(last @ b'\\') = joined.last_mut() {
                *last = b' ';
                joined.extend_from_slice(lines.next().unwrap_or_default());
            }
            arguments = Words(&joined);
        }
        let keyword = arguments.next().unwrap_or_default();
        visit(Statement { keyword, arguments, line })?;
    }
    Ok(())
}

impl<'a> Statement<'a> {
    pub fn is_finished(&mut self) -> bool {
        self.arguments.skip_spaces();
        self.arguments.0.first().is_none_or(|&byte| byte == b'#')
    }

    /// The remaining arguments as one name. A `#` starts a comment only as a word of its own:
    /// 3ds Max calls its materials `Material #25`.
    pub fn name(&self) -> &'a [u8] {
        let rest = self.arguments.0;
        let is_comment = |three: &[u8]| three[0] <= b' ' && three[1] == b'#' && three[2] <= b' ';
        let name =
            Words(&rest[..rest.windows(3).position(is_comment).unwrap_or(rest.len())]).rest();
        match name {
            [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] if !inner.contains(&name[0]) => {
                inner
            }
            _ => name,
        }
    }

    pub fn expected(&self, file: &[u8], expected: &str) -> ImportError {
        let line = text::line_number(file, self.line);
        let found = text::to_string(&self.line[..self.line.len().min(80)]);
        ImportError::Malformed(format!("line {line}: expected {expected} in {found:?}"))
    }
}
