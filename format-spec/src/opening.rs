//! Opens a file without doing any I/O.

use crate::container::{self, HEADER_BYTES, Header, Sections, version1};
use crate::error::require;
use crate::index::Identity;
use crate::{FormatError, Index};
use bytemuck::Pod;
use std::ops::Range;

/// Most heads lie within this much of a file, and then one read opens it.
const FIRST_READ_BYTES: u64 = 32 * 1024;

/// A file on its way to an [`Index`]. It says which bytes it needs, and the caller gets them by any
/// means and at any time. It needs at most two reads.
///
/// ```no_run
/// use vgeo_format::{Opening, Progress};
/// # fn fetch(range: std::ops::Range<u64>) -> Vec<u8> { Vec::new() }
///
/// let mut opening = Opening::default();
/// let index = loop {
///     match opening.feed(&fetch(opening.wanted()), None)? {
///         Progress::Needs(next) => opening = next,
///         Progress::Opened(index) => break index,
///     }
/// };
/// # Ok::<(), vgeo_format::FormatError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Opening(Option<Box<Started>>);

/// What [`Opening::feed`] has come to.
#[derive(Debug)]
pub enum Progress {
    /// It needs more bytes.
    Needs(Opening),
    /// The file is open.
    Opened(Box<Index>),
}

#[derive(Clone, Debug)]
struct Started {
    header: AnyHeader,
    /// The part of the head that came with the header, and where the rest lies.
    read: Vec<u8>,
    rest: Range<u64>,
}

#[derive(Clone, Copy, Debug)]
enum AnyHeader {
    Version1(version1::Header),
    Version2(Header),
}

impl Opening {
    /// The bytes to read next. The first range may pass the end of the file.
    pub fn wanted(&self) -> Range<u64> {
        self.0.as_ref().map_or(0..FIRST_READ_BYTES, |started| started.rest.clone())
    }

    /// Takes all that the file has of [`Self::wanted`], and the file's length if that is known.
    pub fn feed(&self, bytes: &[u8], file_bytes: Option<u64>) -> Result<Progress, FormatError> {
        let Some(started) = &self.0 else { return start(bytes, file_bytes) };
        let found = started.rest.start + bytes.len() as u64;
        if found != started.rest.end {
            return Err(FormatError::Truncated { expected: started.rest.end, found });
        }
        match started.read.is_empty() {
            true => started.header.open(bytes),
            false => started.header.open(&[&started.read, bytes].concat()),
        }
    }
}

fn start(bytes: &[u8], file_bytes: Option<u64>) -> Result<Progress, FormatError> {
    let (header, head, expected) = match container::version_of(bytes)? {
        1 => {
            let header: version1::Header = read_header(bytes)?;
            (AnyHeader::Version1(header), header.tables()?, header.file_bytes)
        }
        _ => {
            let header: Header = read_header(bytes)?;
            let head = HEADER_BYTES as u64..header.regions()?.range().start;
            (AnyHeader::Version2(header), head, header.file_bytes)
        }
    };
    let read = bytes.len() as u64;
    let found = file_bytes.unwrap_or(if read < FIRST_READ_BYTES { read } else { expected });
    if found < expected {
        return Err(FormatError::Truncated { expected, found });
    }
    require!(found == expected, "{} bytes follow the end", found - expected);

    let at_hand = &bytes[head.start.min(read) as usize..head.end.min(read) as usize];
    if head.end <= read {
        return header.open(at_hand);
    }
    let started = Started { header, read: at_hand.to_vec(), rest: head.start.max(read)..head.end };
    Ok(Progress::Needs(Opening(Some(Box::new(started)))))
}

fn read_header<T: Pod>(bytes: &[u8]) -> Result<T, FormatError> {
    let (expected, found) = (size_of::<T>() as u64, bytes.len() as u64);
    let header = bytes.get(..size_of::<T>()).ok_or(FormatError::Truncated { expected, found })?;
    Ok(bytemuck::pod_read_unaligned(header))
}

impl AnyHeader {
    fn open(&self, head: &[u8]) -> Result<Progress, FormatError> {
        let index = match *self {
            Self::Version1(header @ version1::Header { content_hash, file_bytes, .. }) => {
                let identity = Identity { version: 1, content_hash, file_bytes, data_hash: None };
                Index::new(identity, header.regions(), header.sections(head)?)
            }
            Self::Version2(header @ Header { version, content_hash, file_bytes, .. }) => {
                if header.hash_with(head) != content_hash {
                    return Err(FormatError::TableChecksum);
                }
                let data_hash = Some(header.data_hash);
                let identity = Identity { version, content_hash, file_bytes, data_hash };
                Index::new(identity, header.regions()?, Sections::parse(head)?)
            }
        };
        Ok(Progress::Opened(Box::new(index?)))
    }
}
