//! Blobs, and the two parts of a file that hold them.

use crate::error::require;
use crate::{ContentHash, FormatError};
use bytemuck::{Pod, Zeroable};
use std::ops::Range;

/// Where a run of bytes lies.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Blob {
    /// In the tables of an open file, from the start of the file. As a [`Writer`](crate::Writer)
    /// returns it and a file stores it, from the start of its region: see [`Regions::locate`].
    pub offset: u64,
    /// Its length.
    pub bytes: u64,
    /// The hash of those bytes.
    pub checksum: ContentHash,
}

impl Blob {
    /// The bytes to read.
    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.bytes)
    }

    /// Whether those that were read are the right ones.
    pub fn matches(&self, bytes: &[u8]) -> bool {
        bytes.len() as u64 == self.bytes && ContentHash::of(bytes) == self.checksum
    }
}

/// A part of a file that holds blobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// Straight after the head: what the first pictures need.
    Front,
    /// Everything else.
    Body,
}

impl Region {
    /// The stored offset of its first byte.
    pub(crate) fn origin(self) -> u64 {
        match self {
            Self::Front => 1 << 63,
            Self::Body => 0,
        }
    }
}

/// Where a file's regions lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Regions {
    /// The start and the length of each.
    front: (u64, u64),
    body: (u64, u64),
}

impl Regions {
    pub(crate) fn new(front: Range<u64>, body: Range<u64>) -> Self {
        let place = |range: Range<u64>| (range.start, range.end - range.start);
        Self { front: place(front), body: place(body) }
    }

    /// Both together.
    pub(crate) fn range(&self) -> Range<u64> {
        self.front.0..self.body.0 + self.body.1
    }

    /// Gives a blob, as the file stores it, its offset from the start of the file. Fails if it
    /// leaves its region.
    pub fn locate(&self, stored: Blob) -> Result<Blob, FormatError> {
        let in_front = stored.offset.checked_sub(Region::Front.origin());
        let (offset, (start, length)) =
            in_front.map_or((stored.offset, self.body), |offset| (offset, self.front));
        require!(offset <= length && stored.bytes <= length - offset, "a blob leaves the file");
        Ok(Blob { offset: start + offset, ..stored })
    }
}
