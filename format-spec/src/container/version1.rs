//! Version 1, whose thirteen sections have no tags, and end the file.

use super::{Blob, Regions, Sections, Tag};
use crate::error::require;
use crate::tables::{band, scene, textures};
use crate::{ContentHash, FormatError, PageRecord};
use bytemuck::{Pod, Zeroable};
use std::ops::Range;

/// The tags that version 2 gives the same records.
const TAGS: [Tag; 13] = [
    scene::SCENE,
    scene::MESHES,
    scene::NODES,
    scene::MATERIALS,
    textures::TEXTURES,
    textures::MIPS,
    band::GROUPS,
    band::COUNTS,
    band::TREES,
    band::PAGES,
    band::DEPENDENCIES,
    scene::NAME_LENGTHS,
    scene::NAMES,
];

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct Header {
    magic: [u8; 12],
    version: u32,
    pub content_hash: ContentHash,
    pub file_bytes: u64,
    /// The offset and the length of each.
    sections: [[u64; 2]; TAGS.len()],
}

impl Header {
    /// Where the sections lie.
    pub fn tables(&self) -> Result<Range<u64>, FormatError> {
        let start = self.sections[0][0];
        let end = end_of_run(start, &self.sections);
        require!(end == Some(self.file_bytes), "the sections do not end the file in order");
        Ok(start..self.file_bytes)
    }

    /// Offsets count from the start of the file.
    pub fn regions(&self) -> Regions {
        Regions::new(0..0, 0..self.sections[0][0])
    }

    /// Takes the bytes of [`Self::tables`].
    pub fn sections<'a>(&self, tables: &'a [u8]) -> Result<Sections<'a>, FormatError> {
        let unhashed = Self { content_hash: ContentHash::default(), ..*self };
        if ContentHash::of_parts([bytemuck::bytes_of(&unhashed), tables]) != self.content_hash {
            return Err(FormatError::TableChecksum);
        }
        let start = self.sections[0][0];
        let places = self
            .sections
            .map(|[offset, bytes]| (offset - start) as usize..(offset - start + bytes) as usize);
        let sections = Sections::at(tables, TAGS.into_iter().zip(places));

        // This version has no hash of its data, so no byte may lie outside a mip or a page.
        let (mips, pages) = (sections.records(textures::MIPS)?, sections.records(band::PAGES)?);
        let blobs = mips.into_iter().chain(pages.into_iter().map(|page: PageRecord| page.stored));
        let mut blobs: Vec<_> = blobs.map(|blob: Blob| [blob.offset, blob.bytes]).collect();
        blobs.sort_unstable();
        let end = end_of_run(size_of::<Self>() as u64, &blobs);
        require!(end == Some(start), "pages and mips overlap, leave gaps or leave the file");
        Ok(sections)
    }
}

/// Where these offsets and lengths end, if each follows the last from `start` on.
fn end_of_run(start: u64, parts: &[[u64; 2]]) -> Option<u64> {
    parts.iter().try_fold(start, |next, &[offset, bytes]| {
        next.checked_add(bytes).filter(|_| offset == next)
    })
}
