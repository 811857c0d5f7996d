//! Where a file's bytes come from.

use crate::mapping::{Mapping, cut_short};
use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

/// Random access to the bytes of one `.vgeo` file. Implement it to serve files from an archive.
///
/// It is called from several threads at once, and may block.
pub trait PageSource: Send + Sync + 'static {
    /// The file's length in bytes.
    fn size(&self) -> u64;

    /// Exactly `length` bytes from `offset`.
    fn read(&self, offset: u64, length: usize) -> io::Result<Cow<'_, [u8]>>;
}

/// A memory-mapped file, the default source.
///
/// If the file is overwritten in place, reads fail or yield bytes that fail their checksums. They
/// succeed again once the file at that path has its old content back.
#[derive(Debug)]
pub struct MappedFile {
    /// A path and not a handle, of which a process has fewer than it may have assets.
    path: PathBuf,
    size: u64,
    mapping: RwLock<Mapping>,
}

impl MappedFile {
    /// Maps the file without reading it.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let mapping = Mapping::open(&path)?;
        let (path, size) = (std::path::absolute(path)?, mapping.len() as u64);
        Ok(Self { path, size, mapping: RwLock::new(mapping) })
    }

    /// A copy, so that the bytes that are decoded are those whose checksum was taken.
    fn copy(&self, offset: u64, length: usize) -> io::Result<Option<Vec<u8>>> {
        let mapping = self.mapping.read().unwrap_or_else(PoisonError::into_inner);
        let bytes = slice(&mapping, offset, length)?.into_owned();
        Ok(mapping.check().is_ok().then_some(bytes))
    }

    fn map_again(&self) -> io::Result<()> {
        let fresh = Mapping::open(&self.path)?;
        if fresh.len() as u64 != self.size {
            return Err(cut_short());
        }
        *self.mapping.write().unwrap_or_else(PoisonError::into_inner) = fresh;
        Ok(())
    }
}

impl PageSource for MappedFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(&self, offset: u64, length: usize) -> io::Result<Cow<'_, [u8]>> {
        if let Some(bytes) = self.copy(offset, length)? {
            return Ok(bytes.into());
        }
        self.map_again()?;
        self.copy(offset, length)?.map(Cow::Owned).ok_or_else(cut_short)
    }
}

fn slice(bytes: &[u8], offset: u64, length: usize) -> io::Result<Cow<'_, [u8]>> {
    let part = usize::try_from(offset).ok().and_then(|start| bytes.get(start..)?.get(..length));
    part.map(Cow::Borrowed).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}

macro_rules! sources_in_memory {
    ($($source:ty: |$this:ident| $bytes:expr;)+) => {$(
        impl PageSource for $source {
            fn size(&self) -> u64 {
                let $this = self;
                $bytes.len() as u64
            }

            fn read(&self, offset: u64, length: usize) -> io::Result<Cow<'_, [u8]>> {
                let $this = self;
                slice($bytes, offset, length)
            }
        }
    )+};
}

sources_in_memory! {
    Vec<u8>: |bytes| bytes;
    Arc<[u8]>: |bytes| bytes;
    &'static [u8]: |bytes| bytes;
}

impl<S: PageSource + ?Sized> PageSource for Arc<S> {
    fn size(&self) -> u64 {
        S::size(self)
    }

    fn read(&self, offset: u64, length: usize) -> io::Result<Cow<'_, [u8]>> {
        S::read(self, offset, length)
    }
}
