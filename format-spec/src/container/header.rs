//! The first bytes of a file.

use super::Regions;
use crate::error::require;
use crate::{ContentHash, FormatError};
use bytemuck::{Pod, Zeroable};

/// A file starts with these bytes. The line ends expose a transfer in text mode.
pub const MAGIC: [u8; 12] = *b"\x89VGEODAG\r\n\x1a\n";
/// The version that this crate writes. It reads every version up to this.
pub const FORMAT_VERSION: u32 = 2;

pub(crate) const HEADER_BYTES: usize = size_of::<Header>();

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct Header {
    pub magic: [u8; 12],
    pub version: u32,
    pub content_hash: ContentHash,
    pub file_bytes: u64,
    pub head_bytes: u64,
    pub front_bytes: u64,
    /// Of the front and the body.
    pub data_hash: ContentHash,
}

impl Header {
    pub fn hash_with(&self, head: &[u8]) -> ContentHash {
        let unhashed = Self { content_hash: ContentHash::default(), ..*self };
        ContentHash::of_parts([bytemuck::bytes_of(&unhashed), head])
    }

    pub fn regions(&self) -> Result<Regions, FormatError> {
        let front = self.head_bytes.saturating_add(HEADER_BYTES as u64);
        let body = front.saturating_add(self.front_bytes);
        require!(body <= self.file_bytes, "the head and the front leave the file");
        Ok(Regions::new(front..body, body..self.file_bytes))
    }
}

/// The version of a file that starts with these bytes, which decides the length of its header.
pub(crate) fn version_of(start: &[u8]) -> Result<u32, FormatError> {
    if !start.iter().zip(&MAGIC).all(|(a, b)| a == b) {
        return Err(FormatError::Foreign);
    }
    let Some(&version) = start.get(MAGIC.len()..).and_then(<[u8]>::first_chunk) else {
        let (expected, found) = (HEADER_BYTES as u64, start.len() as u64);
        return Err(FormatError::Truncated { expected, found });
    };
    match u32::from_le_bytes(version) {
        version @ 1..=FORMAT_VERSION => Ok(version),
        found => Err(FormatError::Version { found }),
    }
}
