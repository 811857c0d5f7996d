//! Files in memory, which another process may cut short at any time.

#![allow(unsafe_code)]

#[cfg(unix)]
mod guard;

use std::fs::File;
use std::io;
use std::path::Path;

/// A read-only memory map that survives the truncation of its file, as by `cp` over it.
///
/// On Unix, touching a mapped page past the file's new end raises SIGBUS, which would end the
/// process. Here the whole map turns to zeros instead, and [`Self::check`] fails from then on.
/// Windows does not let a mapped file be cut short.
///
/// The first map installs a handler of SIGBUS, which passes every fault outside these maps to the
/// handler before it. A handler that the host installs later should do the same.
///
/// ```no_run
/// let mapping = vgeo_format::Mapping::open("statue.ply")?;
/// let lines = mapping.iter().filter(|&&byte| byte == b'\n').count();
/// mapping.check()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Mapping {
    /// Dropped first: the addresses are someone else's once they are unmapped.
    #[cfg(unix)]
    guard: guard::Guard,
    map: memmap2::Mmap,
}

impl Mapping {
    /// Maps the file without reading it.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        // Opening a pipe would block, and mapping a folder fails with "no such device".
        if !std::fs::metadata(&path)?.is_file() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
        }
        Self::of(&File::open(path)?)
    }

    /// Maps a file that is open for reading.
    pub fn of(file: &File) -> io::Result<Self> {
        // SAFETY: the map is read-only, and the guard keeps all of it readable. Its bytes change
        // only if the file is written in place, and any bytes are valid.
        let map = unsafe { memmap2::Mmap::map(file) }?;
        Ok(Self {
            #[cfg(unix)]
            guard: guard::Guard::new(&map)?,
            map,
        })
    }

    /// The file's content.
    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    /// Gives back the memory of the pages read so far. They can still be read.
    pub fn release(&self) {
        #[cfg(unix)]
        // SAFETY: the pages of a read-only map come back with the same bytes. It is only advice.
        let _ = unsafe { self.map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
    }

    /// Fails if a read has found the file cut short. Call it after reading, and before trusting
    /// either the result or an error.
    pub fn check(&self) -> io::Result<()> {
        #[cfg(unix)]
        if self.guard.has_faulted() {
            return Err(cut_short());
        }
        Ok(())
    }
}

impl std::ops::Deref for Mapping {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}

pub(crate) fn cut_short() -> io::Error {
    io::Error::new(
        io::ErrorKind::UnexpectedEof,
        "it was overwritten or cut short while it was open",
    )
}
