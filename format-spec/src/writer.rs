//! Writes a file.

use crate::container::{HEADER_BYTES, Header};
use crate::error::require;
use crate::tables::{band, scene, textures};
use crate::*;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom, Write};

/// Where a [`Writer`] keeps the body of a file until it knows the head, which goes before it.
pub trait Spool: Read + Write + Seek + Send {}
impl<S: Read + Write + Seek + Send> Spool for S {}

/// Takes textures and pages as they come, and writes the file when it is given the tables.
///
/// Everything that it returns must be entered in the tables given to [`Writer::finish`]. Until that
/// ends the output has no magic, so an abandoned file cannot be opened.
pub struct Writer<W> {
    output: W,
    front: Vec<u8>,
    body: Box<dyn Spool>,
    body_bytes: u64,
    pages: u32,
    /// The pages before the end of each band but the last.
    band_ends: Vec<u32>,
    head: SectionWriter,
    compresses_tables: bool,
}

impl<W> std::fmt::Debug for Writer<W> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Writer").field("pages", &self.pages).finish_non_exhaustive()
    }
}

impl<W: Write + Seek> Writer<W> {
    /// Starts a file at the output's position, and keeps it in memory until it is finished.
    pub fn new(output: W) -> Result<Self, FormatError> {
        Ok(Self::with_spool(output, Cursor::new(Vec::new())))
    }

    /// Like [`Self::new`], and keeps most of the file in an empty `spool`, such as a temporary file.
    pub fn with_spool(output: W, spool: impl Spool + 'static) -> Self {
        Self {
            output,
            front: Vec::new(),
            body: Box::new(spool),
            body_bytes: 0,
            pages: 0,
            band_ends: Vec::new(),
            head: SectionWriter::default(),
            compresses_tables: true,
        }
    }

    /// Stores the tables without compression, so that a tool can edit them in place.
    pub fn keep_tables_plain(&mut self) {
        self.compresses_tables = false;
    }

    /// The head's sections, to which a tool may add its own.
    pub fn head(&mut self) -> &mut SectionWriter {
        &mut self.head
    }

    /// Appends a blob to a region, straight after the last one there.
    pub fn append(&mut self, region: Region, bytes: &[u8]) -> Result<Blob, FormatError> {
        let before = match region {
            Region::Front => {
                self.front.extend_from_slice(bytes);
                (self.front.len() - bytes.len()) as u64
            }
            Region::Body => {
                self.body.write_all(bytes)?;
                self.body_bytes += bytes.len() as u64;
                self.body_bytes - bytes.len() as u64
            }
        };
        let checksum = ContentHash::of(bytes);
        Ok(Blob { offset: region.origin() + before, bytes: bytes.len() as u64, checksum })
    }

    /// Appends a texture. Its root is part of the first picture.
    pub fn write_texture(&mut self, texture: &Texture) -> Result<StoredTexture, FormatError> {
        let root = self.append(Region::Front, &texture.root)?;
        let tiles = self.append(Region::Body, &texture.tiles)?;
        Ok(StoredTexture { shape: texture.shape, storage: TextureStorage::Tiles([root, tiles]) })
    }

    /// Appends the next page. The caller fills in the record's dependencies.
    pub fn write_page(&mut self, page: &EncodedPage) -> Result<PageRecord, FormatError> {
        let region = if self.band_ends.is_empty() { Region::Front } else { Region::Body };
        self.pages += 1;
        Ok(PageRecord {
            stored: self.append(region, &page.stored)?,
            decoded_bytes: page.decoded_bytes,
            cluster_count: page.cluster_count,
            ..Default::default()
        })
    }

    /// Puts the tables of the pages that follow in a further band, which a reader loads only when it
    /// needs them. The pages so far must hold the first groups of each mesh, all roots among them.
    pub fn begin_band(&mut self) {
        self.band_ends.push(self.pages);
    }

    /// Writes the file, and returns its content hash and length. Tables of one band are written as
    /// they are: call [`Tables::validate`] first.
    pub fn finish(mut self, tables: &Tables) -> Result<(ContentHash, u64), FormatError> {
        let mut head = std::mem::take(&mut self.head);
        scene::write(tables, &mut head);
        textures::write(tables, &mut head);
        self.write_bands(tables, &mut head)?;
        let head = self.store(head)?;

        let start = self.output.stream_position()?;
        self.output.write_all(&[0; HEADER_BYTES])?;
        self.output.write_all(&head)?;
        let mut data = Hashing { output: &mut self.output, hasher: blake3::Hasher::new() };
        data.write_all(&self.front)?;
        self.body.rewind()?;
        io::copy(&mut BufReader::with_capacity(1 << 18, self.body), &mut data)?;

        let mut header = Header {
            magic: MAGIC,
            version: FORMAT_VERSION,
            content_hash: ContentHash::default(),
            file_bytes: (HEADER_BYTES + head.len()) as u64 + data.hasher.count(),
            head_bytes: head.len() as u64,
            front_bytes: self.front.len() as u64,
            data_hash: ContentHash(data.hasher.finalize().into()),
        };
        header.content_hash = header.hash_with(&head);
        self.output.seek(SeekFrom::Start(start))?;
        self.output.write_all(bytemuck::bytes_of(&header))?;
        self.output.seek(SeekFrom::Start(start + header.file_bytes))?;
        self.output.flush()?;
        Ok((header.content_hash, header.file_bytes))
    }

    fn write_bands(
        &mut self,
        tables: &Tables,
        head: &mut SectionWriter,
    ) -> Result<(), FormatError> {
        let Some(&first_end) = self.band_ends.first() else {
            band::write_whole(tables, head);
            return Ok(());
        };
        tables.validate()?;
        require!(
            self.band_ends.len() < MAX_BANDS
                && first_end >= tables.root_pages
                && self.pages as usize == tables.pages.len(),
            "the bands do not suit the tables"
        );
        band::write(tables, 0..first_end, head)?;
        let ends = [&self.band_ends[..], &[self.pages]].concat();
        let mut blobs = Vec::new();
        for pair in ends.windows(2) {
            let mut sections = SectionWriter::default();
            band::write(tables, pair[0]..pair[1], &mut sections)?;
            blobs.push(self.append(Region::Body, &self.store(sections)?)?);
        }
        head.put_records(band::BANDS, blobs);
        Ok(())
    }

    fn store(&self, sections: SectionWriter) -> Result<Vec<u8>, FormatError> {
        if self.compresses_tables { sections.into_compressed() } else { Ok(sections.into_plain()) }
    }
}

struct Hashing<W> {
    output: W,
    hasher: blake3::Hasher,
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.output.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
