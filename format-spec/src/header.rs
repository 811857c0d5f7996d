//! The first bytes of a file.

use crate::ContentHash;
use bytemuck::{Pod, Zeroable};

/// A file starts with these bytes. The line ends expose a transfer in text mode.
pub const MAGIC: [u8; 12] = *b"\x89VGEODAG\r\n\x1a\n";
/// The version that this crate reads and writes.
pub const FORMAT_VERSION: u32 = 1;

/// The tables, in the order in which they end the file.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Section {
    Scene,
    Meshes,
    Nodes,
    Materials,
    Textures,
    Mips,
    Groups,
    GroupCounts,
    Tree,
    Pages,
    Dependencies,
    NameLengths,
    Names,
}

pub(crate) const SECTION_COUNT: usize = Section::Names as usize + 1;
pub(crate) const HEADER_BYTES: usize = size_of::<Header>();

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct Header {
    pub magic: [u8; 12],
    pub version: u32,
    pub content_hash: ContentHash,
    pub file_bytes: u64,
    pub sections: [SectionRange; SECTION_COUNT],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct SectionRange {
    pub offset: u64,
    pub bytes: u64,
}

impl Header {
    /// The tables hold the hash of every page and mip, so this covers the whole file.
    pub fn hash_with(&self, tables: &[u8]) -> ContentHash {
        let unhashed = Self { content_hash: ContentHash::default(), ..*self };
        ContentHash::of_parts([bytemuck::bytes_of(&unhashed), tables])
    }
}
