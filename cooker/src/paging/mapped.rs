//! Memory that is backed by temporary files.
//!
//! One range of addresses is set aside, so that a block's address tells where it came from. A large
//! block has a file of its own, mapped at a multiple of [`SLAB_BYTES`]. Small ones follow each other
//! in a *slab*, a file that goes with the last of them. The files have no names, so the system
//! removes each when it is unmapped, however the process ends.

#![allow(unsafe_code)]

use rayon::prelude::*;
use rustix::fs::{FallocateFlags, fallocate};
use std::alloc::Layout;
use std::collections::BTreeMap;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

const RANGE_BYTES: usize = 1 << 42;
const SLAB_BYTES: usize = 16 << 20;
/// What one call releases. It divides the range.
const RELEASED_BYTES: usize = 8 << 20;
/// A larger block would waste too much of a slab's end.
const MOST_SMALL_BYTES: usize = SLAB_BYTES / 16;
/// Addresses that are kept from others, and take no memory.
const SET_ASIDE: i32 = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;

/// A multiple of [`SLAB_BYTES`]; null until the first [`open`], and never given back.
static RANGE: AtomicPtr<u8> = AtomicPtr::new(null_mut());
/// No file has lain past this offset. It has no lock, which making or removing a large file holds for long.
static REACHED: AtomicUsize = AtomicUsize::new(0);
static FILES: Mutex<Files> =
    Mutex::new(Files { folder: None, failure: None, mapped: BTreeMap::new(), slab: None });

struct Files {
    /// `None` while no more are to be made.
    folder: Option<PathBuf>,
    failure: Option<io::Error>,
    /// By their offset in the range.
    mapped: BTreeMap<usize, Mapped>,
    /// The offset of the slab that is being filled, and of its first unused byte.
    slab: Option<(usize, usize)>,
}

struct Mapped {
    bytes: usize,
    /// The blocks in it, and one more while it is being filled.
    users: usize,
}

fn files() -> MutexGuard<'static, Files> {
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn address(offset: usize) -> *mut u8 {
    RANGE.load(Relaxed).wrapping_add(offset)
}

/// Starts to make files in a folder.
pub fn open(folder: &Path) -> io::Result<()> {
    let mut files = files();
    if RANGE.load(Relaxed).is_null() {
        // SAFETY: the system chooses the addresses, so they are nobody's.
        let range = unsafe { map(null_mut(), RANGE_BYTES + SLAB_BYTES, SET_ASIDE, None) }?;
        RANGE.store(range.map_addr(|at| at.next_multiple_of(SLAB_BYTES)), Relaxed);
    }
    (files.folder, files.failure) = (Some(folder.into()), None);
    Ok(())
}

/// Makes no more files. Those in use stay.
pub fn close() {
    let mut files = files();
    files.folder = None;
    files.leave_slab();
}

/// The room on a folder's disk, if it tells.
pub fn free_bytes(folder: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0)?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Where the files are being made.
pub fn folder() -> Option<PathBuf> {
    files().folder.clone()
}

/// Why a file could not be made since [`open`].
pub fn failure() -> Option<io::Error> {
    let code = files().failure.as_ref()?.raw_os_error();
    Some(code.map_or(io::ErrorKind::OutOfMemory.into(), io::Error::from_raw_os_error))
}

#[inline]
pub fn holds(block: *const u8) -> bool {
    let range = RANGE.load(Relaxed);
    !range.is_null() && block.addr().wrapping_sub(range.addr()) < RANGE_BYTES
}

/// Bytes that are all zero.
#[cold]
pub fn allocate(layout: Layout) -> Option<*mut u8> {
    let (mut files, bytes) = (files(), layout.size());
    if bytes.max(layout.align()) > MOST_SMALL_BYTES {
        return files.add(bytes).filter(|_| layout.align() <= SLAB_BYTES).map(address);
    }
    let fits = |&(slab, next): &(usize, usize)| {
        next.next_multiple_of(layout.align()) + bytes <= slab + SLAB_BYTES
    };
    let (slab, next) = files.slab.filter(fits).or_else(|| {
        files.leave_slab();
        files.add(SLAB_BYTES).map(|slab| (slab, slab))
    })?;
    let start = next.next_multiple_of(layout.align());
    files.slab = Some((slab, start + bytes));
    files.mapped.get_mut(&slab)?.users += 1;
    Some(address(start))
}

/// # Safety
///
/// The block came from [`allocate`], and is not used again.
#[cold]
pub unsafe fn free(block: *mut u8) {
    files().leave((block.addr() - address(0).addr()) / SLAB_BYTES * SLAB_BYTES);
}

/// Takes all pages out of the process's memory, on the current rayon pool. The files keep what was
/// written to them.
pub fn release_pages() {
    (0..REACHED.load(Relaxed).div_ceil(RELEASED_BYTES)).into_par_iter().with_max_len(1).for_each(
        |piece| {
            let start = address(piece * RELEASED_BYTES);
            // SAFETY: the range holds only shared maps of files, whose pages come back with the same bytes.
            unsafe { libc::madvise(start.cast(), RELEASED_BYTES, libc::MADV_DONTNEED) };
        },
    );
}

impl Files {
    /// Maps a new file with one user, and returns its offset. The first failure is the last try.
    fn add(&mut self, bytes: usize) -> Option<usize> {
        let mut offset = 0;
        for (&start, file) in &self.mapped {
            if start - offset >= bytes {
                break;
            }
            offset = (start + file.bytes).next_multiple_of(SLAB_BYTES);
        }
        if let Err(cause) = map_new_file(self.folder.as_ref()?, offset, bytes) {
            (self.folder, self.failure) = (None, Some(cause));
            return None;
        }
        REACHED.fetch_max(offset + bytes, Relaxed);
        self.mapped.insert(offset, Mapped { bytes, users: 1 });
        Some(offset)
    }

    fn leave_slab(&mut self) {
        if let Some((slab, _)) = self.slab.take() {
            self.leave(slab);
        }
    }

    fn leave(&mut self, offset: usize) {
        let Some(file) = self.mapped.get_mut(&offset) else { return };
        file.users -= 1;
        // SAFETY: the addresses are those of the file, which nobody uses any more.
        let unmap =
            |bytes| unsafe { map(address(offset), bytes, SET_ASIDE | libc::MAP_FIXED, None) };
        if file.users == 0 && unmap(file.bytes).is_ok() {
            self.mapped.remove(&offset);
        }
    }
}

fn map_new_file(folder: &Path, offset: usize, bytes: usize) -> io::Result<()> {
    if offset + bytes > RANGE_BYTES {
        return Err(io::ErrorKind::OutOfMemory.into());
    }
    let file = tempfile::tempfile_in(folder)?;
    // The room is claimed now, since a write through a map has no way to fail but a signal.
    match fallocate(&file, FallocateFlags::empty(), 0, bytes as u64) {
        Err(rustix::io::Errno::OPNOTSUPP) => {
            io::copy(&mut io::Read::take(io::repeat(0), bytes as u64), &mut &file).map(drop)?
        }
        claimed => claimed?,
    }
    let flags = libc::MAP_SHARED | libc::MAP_FIXED;
    // SAFETY: the addresses lie in the range, and no other file has them.
    unsafe { map(address(offset), bytes, flags, Some(&file)) }.map(drop)
}

/// # Safety
///
/// With `MAP_FIXED`, nothing may be in use at those addresses.
unsafe fn map(
    at: *mut u8,
    bytes: usize,
    flags: i32,
    file: Option<&std::fs::File>,
) -> io::Result<*mut u8> {
    let (access, file) = match file {
        Some(file) => (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd()),
        None => (libc::PROT_NONE, -1),
    };
    // SAFETY: the caller vouches for the addresses.
    match unsafe { libc::mmap(at.cast(), bytes, access, flags, file, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        mapped => Ok(mapped.cast()),
    }
}
