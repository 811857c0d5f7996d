//! Lines, words and numbers of the text formats.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};

use super::error::ImportError;
use super::source::{CHUNK_BYTES, Source};

/// The source without its byte-order mark, if it has one.
pub fn without_bom(source: Source) -> Source {
    match Encoding::for_bom(&source) {
        Some((encoding, _)) if encoding != UTF_8 => {
            Source::InMemory(encoding.decode(&source).0.into_owned().into_bytes().into())
        }
        _ => source,
    }
}

/// Where the text starts. UTF-8 is not copied to drop its mark: it may be gigabytes long.
pub fn start(bytes: &[u8]) -> usize {
    Encoding::for_bom(bytes).map_or(0, |(_, length)| length)
}

pub fn to_string(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn chunk_count(text: &[u8]) -> usize {
    text.len().div_ceil(CHUNK_BYTES)
}

/// The records that start in the `index`th [`CHUNK_BYTES`] of `text`. A record ends with a line
/// whose last bytes `ends_record` accepts.
pub fn chunk(text: &[u8], index: usize, ends_record: impl Fn(&[u8]) -> bool) -> &[u8] {
    let first_start = |within: Range<usize>| match within.start.checked_sub(1) {
        None => Some(0),
        Some(from) => memchr::memchr2_iter(b'\n', b'\r', text.get(from..within.end - 1)?)
            .map(|at| from + at + 1)
            .find(|&start| ends_record(text[start.saturating_sub(256)..start].trim_ascii_end())),
    };
    let window = index * CHUNK_BYTES..text.len().min((index + 1) * CHUNK_BYTES);
    match first_start(window.clone()) {
        Some(start) => &text[start..first_start(window.end..text.len()).unwrap_or(text.len())],
        None => &text[window.end..window.end],
    }
}

/// Splits off the first line and its end: `\n`, `\r\n` or `\r`.
pub fn take_line<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    let (line, rest) = text.split_at(memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len()));
    *text = rest.strip_prefix(b"\r\n").or(rest.get(1..)).unwrap_or(rest);
    line
}

/// The lines that are not blank.
pub fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let start = text.iter().position(|&byte| !is_space(byte))?;
        text = &text[start..];
        Some(take_line(&mut text))
    })
}

/// Where `part`, a slice of `whole`, starts in it.
pub fn offset_in(whole: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr().saturating_sub(whole.as_ptr().addr()).min(whole.len())
}

/// The number, from 1, of the line of `file` in which its slice `part` starts.
pub fn line_number(file: &[u8], part: &[u8]) -> usize {
    let before = &file[..offset_in(file, part)];
    let ends = memchr::memchr2_iter(b'\n', b'\r', before);
    1 + ends.filter(|&at| !before[at..].starts_with(b"\r\n")).count()
}

/// The error for finding the first word of `rest`, a slice of `file`, in place of `expected`.
pub fn unexpected(file: &[u8], rest: &[u8], expected: &str) -> ImportError {
    let word = Words(rest).next();
    let line = line_number(file, word.unwrap_or(rest));
    let ends_file = word.is_some_and(|word| offset_in(file, word) + word.len() == file.len());
    match word {
        Some(word) if !ends_file => {
            let word = to_string(&word[..word.len().min(40)]);
            ImportError::Malformed(format!("line {line}: expected {expected}, found {word:?}"))
        }
        _ if ends_file || Words(&file[offset_in(file, rest)..]).next().is_none() => {
            ImportError::Truncated(format!("the file ends in line {line}, before {expected}"))
        }
        _ => ImportError::Malformed(format!("line {line} ends before {expected}")),
    }
}

/// Control characters count, for the NULs and the DOS end-of-file mark that pad some exports.
fn is_space(byte: u8) -> bool {
    byte <= b' '
}

/// The unread words of some text.
#[derive(Clone, Copy)]
pub struct Words<'a>(pub &'a [u8]);

impl<'a> Words<'a> {
    #[inline]
    pub fn skip_spaces(&mut self) {
        while let [first, rest @ ..] = self.0
            && is_space(*first)
        {
            self.0 = rest;
        }
    }

    #[inline]
    pub fn is_at_word_end(&self) -> bool {
        self.0.first().is_none_or(|&byte| is_space(byte))
    }

    #[inline]
    pub fn next(&mut self) -> Option<&'a [u8]> {
        self.skip_spaces();
        let end = self.0.iter().position(|&byte| is_space(byte)).unwrap_or(self.0.len());
        self.0.split_off(..end).filter(|word| !word.is_empty())
    }

    /// All that is left, without spaces around it.
    pub fn rest(mut self) -> &'a [u8] {
        self.skip_spaces();
        &self.0[..self.0.iter().rposition(|&byte| !is_space(byte)).map_or(0, |last| last + 1)]
    }

    /// Takes the next word if it is a number.
    #[inline]
    pub fn number(&mut self) -> Option<f64> {
        self.skip_spaces();
        if let Ok((value, length)) = fast_float2::parse_partial(self.0)
            && Words(&self.0[length..]).is_at_word_end()
        {
            self.0 = &self.0[length..];
            return Some(value);
        }
        let mut after = *self;
        let value = foreign_number(after.next()?)?;
        *self = after;
        Some(value)
    }

    /// Takes a sign and digits from the very front, whatever follows them.
    #[inline]
    pub fn integer_prefix(&mut self) -> Option<i64> {
        let (sign, digits) = match self.0 {
            [b'-', digits @ ..] => (-1, digits),
            [b'+', digits @ ..] | digits => (1, digits),
        };
        let (mut value, mut length) = (0i64, 0);
        while let Some(digit @ b'0'..=b'9') = digits.get(length) {
            value = value.saturating_mul(10).saturating_add(i64::from(digit - b'0'));
            length += 1;
        }
        (length > 0).then(|| {
            self.0 = &digits[length..];
            sign * value
        })
    }
}

/// Numbers as `printf` writes them in a locale with a decimal comma, and as Microsoft's and
/// Fortran's runtimes do. No exporter groups thousands, so a comma is not ambiguous.
#[cold]
fn foreign_number(word: &[u8]) -> Option<f64> {
    let word = str::from_utf8(word).ok().filter(|word| word.len() < 400)?.to_ascii_lowercase();
    if ["1.#", "nan("].iter().any(|start| word.trim_start_matches(['-', '+']).starts_with(start)) {
        return Some(f64::NAN);
    }
    word.trim_end_matches(',').replace(',', ".").replace('d', "e").parse().ok()
}

/// A printed coordinate whose format declares it single precision. Small ones are read as such,
/// to match the binary form of the file; large ones keep every digit of a survey coordinate.
pub fn declared_single(value: f64) -> f64 {
    if value.abs() < 1024.0 { f64::from(value as f32) } else { value }
}
