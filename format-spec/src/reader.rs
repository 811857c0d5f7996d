//! Reads a file on the calling thread.

use crate::*;
use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

/// What is hashed at a time.
const CHUNK_BYTES: usize = 1 << 20;

/// An open file. Opening reads and validates all the tables; each page and tile is checked when it
/// is read. Any number of threads may read at once.
///
/// ```no_run
/// use vgeo_format::{PageId, Reader};
///
/// let reader = Reader::open("cache/statue.ply.3f2a91c0.vgeo")?;
/// let roots = reader.read_page(PageId(0))?;
/// let triangles: usize = roots.clusters().map(|cluster| cluster.triangles.len()).sum();
/// # Ok::<(), vgeo_format::FormatError>(())
/// ```
pub struct Reader {
    source: Box<dyn PageSource>,
    index: Index,
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Reader").field("content_hash", &self.content_hash()).finish_non_exhaustive()
    }
}

impl Reader {
    /// Opens a file through a [`MappedFile`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FormatError> {
        Self::new(MappedFile::open(path)?)
    }

    /// Opens a file from any source, such as a `Vec<u8>` or an `Arc<dyn PageSource>`.
    pub fn new(source: impl PageSource) -> Result<Self, FormatError> {
        let index = open(&source)?;
        Self::resume(source, index)
    }

    /// Reads the bands that an index of the source's file lacks.
    pub fn resume(source: impl PageSource, mut index: Index) -> Result<Self, FormatError> {
        while let Some(band) = index.next_band() {
            index = index.with_band(&read(&source, band.range())?)?;
        }
        Ok(Self { source: Box::new(source), index })
    }

    /// All that is known of the file.
    pub fn index(&self) -> &Index {
        &self.index
    }

    /// The validated tables.
    pub fn tables(&self) -> &Tables {
        self.index.tables()
    }

    /// The hash that covers the whole file.
    pub fn content_hash(&self) -> ContentHash {
        self.index.content_hash()
    }

    /// The file's length.
    pub fn file_bytes(&self) -> u64 {
        self.index.file_bytes()
    }

    /// The groups of a page, in the order of their clusters.
    ///
    /// # Panics
    /// If the file has no such page.
    pub fn members_of(&self, page: PageId) -> &[PageMember] {
        self.index.members_of(page)
    }

    /// Exactly these bytes of the file, unchecked.
    pub fn read_range(&self, range: Range<u64>) -> Result<Cow<'_, [u8]>, FormatError> {
        read(&*self.source, range)
    }

    /// Reads, checks and decodes a page: see [`Index::decode_page`].
    pub fn read_page(&self, page: PageId) -> Result<Page, FormatError> {
        self.index.decode_page(page, &self.read_range(self.index.page(page)?.stored.range())?)
    }

    /// Checks the whole file against its checksums, without decoding. When this passes, every byte
    /// of it is the one that [`Self::content_hash`] was made from.
    pub fn check_integrity(&self) -> Result<(), FormatError> {
        let Some(expected) = self.index.data_hash() else { return self.check_blobs() };
        let (mut hasher, data) = (blake3::Hasher::new(), self.index.regions().range());
        for start in data.clone().step_by(CHUNK_BYTES) {
            hasher.update(&self.read_range(start..data.end.min(start + CHUNK_BYTES as u64))?);
        }
        if hasher.finalize() == expected.0 {
            return Ok(());
        }
        self.check_blobs().and(Err(FormatError::DataChecksum))
    }

    /// Names the first damaged page or tile.
    fn check_blobs(&self) -> Result<(), FormatError> {
        for (index, page) in (0..).zip(&self.tables().pages) {
            self.checked(&page.stored)?.ok_or(FormatError::PageChecksum(PageId(index)))?;
        }
        (0..self.tables().textures.len() as u32).try_for_each(|texture| self.check_texture(texture))
    }

    fn checked(&self, blob: &Blob) -> Result<Option<Cow<'_, [u8]>>, FormatError> {
        Ok(Some(self.read_range(blob.range())?).filter(|bytes| blob.matches(bytes)))
    }
}

fn open(source: &dyn PageSource) -> Result<Index, FormatError> {
    let (mut opening, size) = (Opening::default(), source.size());
    loop {
        let Range { start, end } = opening.wanted();
        match opening.feed(&read(source, start..end.min(size))?, Some(size))? {
            Progress::Needs(next) => opening = next,
            Progress::Opened(index) => return Ok(*index),
        }
    }
}

/// Holds a host's source to its contract.
fn read(source: &dyn PageSource, range: Range<u64>) -> Result<Cow<'_, [u8]>, FormatError> {
    let length = range.end.saturating_sub(range.start);
    let read = source.read(range.start, usize::try_from(length).map_err(std::io::Error::other)?)?;
    if read.len() as u64 != length {
        return Err(FormatError::Io(std::io::ErrorKind::UnexpectedEof.into()));
    }
    Ok(read)
}
