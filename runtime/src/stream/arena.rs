//! The one buffer that holds the tables of every open asset.

use super::PoolKind;
use super::ranges::Ranges;
use super::storage::{Storage, usable_bytes};
use std::ops::Range;

/// The arena's addresses count these.
pub(crate) const QUAD_BYTES: u64 = 16;
const INITIAL_BYTES: u64 = 256 << 10;

pub(crate) struct Arena {
    pub(super) storage: Storage,
    quads: Ranges,
    used_quads: u32,
    limit_bytes: u64,
}

impl Arena {
    /// The first quad is kept for the address of the page table.
    pub(super) fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let mut quads = Ranges::default();
        quads.allocate(1);
        Self {
            storage: Storage::new(device, queue, "vgeo tables", PoolKind::Buffer, INITIAL_BYTES),
            quads,
            used_quads: 0,
            limit_bytes: usable_bytes(PoolKind::Buffer, u64::MAX, &device.limits()) & !15,
        }
    }

    /// Returns `None` if the device cannot hold that much more.
    pub fn allocate(&mut self, bytes: u64) -> Option<Range<u32>> {
        if bytes > self.limit_bytes {
            return None;
        }
        let range = self.quads.allocate(bytes.div_ceil(QUAD_BYTES) as u32);
        let needed = u64::from(self.quads.end()) * QUAD_BYTES;
        let grown = needed.next_power_of_two().min(self.limit_bytes);
        if needed > self.storage.bytes() && (needed > grown || self.storage.resize(grown).is_err())
        {
            self.quads.free(range);
            return None;
        }
        self.used_quads += range.len() as u32;
        Some(range)
    }

    pub fn free(&mut self, quads: Range<u32>) {
        self.used_quads -= quads.len() as u32;
        self.quads.free(quads);
    }

    pub fn write(&self, byte_offset: u64, bytes: &[u8]) {
        self.storage.write(byte_offset, bytes);
    }

    pub fn used_bytes(&self) -> u64 {
        u64::from(self.used_quads) * QUAD_BYTES
    }

    pub fn limit_bytes(&self) -> u64 {
        self.limit_bytes
    }
}
