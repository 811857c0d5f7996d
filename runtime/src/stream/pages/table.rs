//! Where each page lies in the pool, as the GPU sees it.

use super::scheduler::{GRANULE_BYTES, Granule, PageKey};
use crate::stream::{Arena, QUAD_BYTES};
use std::ops::Range;

const NOT_RESIDENT: u32 = u32::MAX;
const MIN_ENTRIES: u32 = 1024;
/// A write costs about as much as copying this many entries, so nearer changes share one.
const MERGED_GAP: u32 = 16 * 1024;

#[derive(Default)]
pub(super) struct PageTable {
    /// A quad address for each key.
    entries: Vec<u32>,
    quads: Range<u32>,
    /// The place that it has outgrown in this frame. The GPU reads there until the next, because the
    /// last frame, if it is submitted late, may have an arena that ends before the new place.
    outgrown: Option<Range<u32>>,
}

impl PageTable {
    /// Makes room for this many keys. Returns `None` if the arena has none.
    pub fn reserve(&mut self, keys: u32, arena: &mut Arena) -> Option<()> {
        if keys as usize <= self.entries.len() {
            return Some(());
        }
        let entries = keys.checked_next_power_of_two()?.max(MIN_ENTRIES);
        let quads = arena.allocate(u64::from(entries) * 4)?;
        let before = std::mem::replace(&mut self.quads, quads);
        match self.outgrown {
            Some(_) => arena.free(before),
            None => self.outgrown = Some(before),
        }
        self.entries.resize(entries as usize, NOT_RESIDENT);
        self.upload(0..entries, arena);
        Some(())
    }

    /// No key is used in the frame that gave it out, so this is early enough for the new ones.
    pub fn begin_frame(&mut self, arena: &mut Arena) {
        if let Some(outgrown) = self.outgrown.take() {
            arena.write(0, bytemuck::bytes_of(&self.quads.start));
            arena.free(outgrown);
        }
    }

    pub fn address(&self, key: PageKey) -> Option<u32> {
        Some(self.entries[key.0 as usize]).filter(|&address| address != NOT_RESIDENT)
    }

    pub fn apply(&mut self, changes: &[(PageKey, Option<Granule>)], arena: &Arena) {
        let mut keys = Vec::with_capacity(changes.len());
        for &(PageKey(key), place) in changes {
            let address = |Granule(granule)| granule * (GRANULE_BYTES / QUAD_BYTES) as u32;
            self.entries[key as usize] = place.map_or(NOT_RESIDENT, address);
            keys.push(key);
        }
        keys.sort_unstable();
        for run in keys.chunk_by(|a, b| b - a <= MERGED_GAP) {
            self.upload(run[0]..run[run.len() - 1] + 1, arena);
        }
    }

    fn upload(&self, keys: Range<u32>, arena: &Arena) {
        for quads in self.outgrown.iter().chain([&self.quads]) {
            let offset = u64::from(quads.start) * QUAD_BYTES + u64::from(keys.start) * 4;
            let end = (keys.end as usize).min(quads.len() * 4);
            let entries = self.entries.get(keys.start as usize..end).unwrap_or_default();
            arena.write(offset, bytemuck::cast_slice(entries));
        }
    }
}
