//! Where a file's bytes come from.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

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
/// Replace such a file by renaming another over it, as the cooker does. If it is truncated in place
/// while mapped, the operating system ends the process at the next read.
#[derive(Debug)]
pub struct MappedFile(memmap2::Mmap);

impl MappedFile {
    /// Maps the file without reading it.
    #[allow(unsafe_code)]
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let metadata = std::fs::metadata(&path)?;
        // Opening a pipe would block, and mapping a folder fails with "no such device".
        if !metadata.is_file() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
        }
        // SAFETY: the map is read-only, and cooked files are never written once they have their name.
        unsafe { memmap2::Mmap::map(&File::open(path)?) }.map(Self)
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
    MappedFile: |file| &file.0[..];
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
