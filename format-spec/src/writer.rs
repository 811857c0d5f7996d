//! Writes a file front to back.

use crate::header::{HEADER_BYTES, Header, SectionRange};
use crate::*;
use std::io::{Seek, SeekFrom, Write};

/// Writes mips and pages as they come, then the tables, then the header.
///
/// Everything that it returns must be entered in the tables given to [`Writer::finish`]. Until then
/// the output has no magic, so an abandoned file cannot be opened.
#[derive(Debug)]
pub struct Writer<W> {
    output: W,
    start: u64,
    written: u64,
}

impl<W: Write + Seek> Writer<W> {
    /// Starts a file at the output's position.
    pub fn new(mut output: W) -> Result<Self, FormatError> {
        let start = output.stream_position()?;
        output.write_all(&[0; HEADER_BYTES])?;
        Ok(Self { output, start, written: HEADER_BYTES as u64 })
    }

    /// Appends the mips of a texture, coarsest first.
    pub fn write_texture(&mut self, texture: &Texture) -> Result<StoredTexture, FormatError> {
        let mips = texture.mips.iter().rev().map(|mip| self.append(mip));
        let mut mips = mips.collect::<Result<Vec<_>, _>>()?;
        mips.reverse();
        Ok(StoredTexture { encoding: texture.encoding, side: texture.side, mips })
    }

    /// Appends a page. The caller fills in the record's dependencies.
    pub fn write_page(&mut self, page: &EncodedPage) -> Result<PageRecord, FormatError> {
        Ok(PageRecord {
            stored: self.append(&page.stored)?,
            decoded_bytes: page.decoded_bytes,
            cluster_count: page.cluster_count,
            ..Default::default()
        })
    }

    /// Writes the tables and the header, and returns the file's content hash and length. The tables
    /// are written as they are: call [`Tables::validate`] first.
    pub fn finish(mut self, tables: &Tables) -> Result<(ContentHash, u64), FormatError> {
        let sections = sections::serialize(tables);
        let mut end = self.written;
        let ranges = sections.each_ref().map(|section| {
            let range = SectionRange { offset: end, bytes: section.len() as u64 };
            end += range.bytes;
            range
        });
        let mut header = Header {
            magic: MAGIC,
            version: FORMAT_VERSION,
            content_hash: ContentHash::default(),
            file_bytes: end,
            sections: ranges,
        };
        let bytes = sections.concat();
        header.content_hash = header.hash_with(&bytes);
        self.output.write_all(&bytes)?;
        self.output.seek(SeekFrom::Start(self.start))?;
        self.output.write_all(bytemuck::bytes_of(&header))?;
        self.output.seek(SeekFrom::Start(self.start + end))?;
        self.output.flush()?;
        Ok((header.content_hash, end))
    }

    fn append(&mut self, bytes: &[u8]) -> Result<Blob, FormatError> {
        self.output.write_all(bytes)?;
        let checksum = ContentHash::of(bytes);
        let blob = Blob { offset: self.written, bytes: bytes.len() as u64, checksum };
        self.written += blob.bytes;
        Ok(blob)
    }
}
