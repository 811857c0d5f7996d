//! Where memory cannot be backed by files.

#![allow(unsafe_code)]

use std::alloc::Layout;
use std::io;
use std::path::{Path, PathBuf};

pub fn open(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn free_bytes(_: &Path) -> Option<u64> {
    None
}

pub fn folder() -> Option<PathBuf> {
    None
}

pub fn failure() -> Option<io::Error> {
    None
}

pub fn allocate(_: Layout) -> Option<*mut u8> {
    None
}

pub fn holds(_: *const u8) -> bool {
    false
}

pub unsafe fn free(_: *mut u8) {}

pub fn release_pages() {}

pub fn close() {}
