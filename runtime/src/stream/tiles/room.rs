//! Which parts of the pool are free.
//!
//! The pool is made of *slots* of 128×128 texels, each of four *strips* of 32 rows. Most tiles take a
//! slot. A root, a mask's tile and a tile of few rows take one strip.

use std::collections::BTreeSet;
use vgeo_format::{TILE_SIDE, TextureKind, TextureShape, TileId};
pub use vgeo_shaders::wgsl::texture::table::STRIPS_PER_SLOT;

pub const STRIP_ROWS: u32 = TILE_SIDE / STRIPS_PER_SLOT;
pub const STRIP_BYTES: u64 = 4 * (TILE_SIDE * STRIP_ROWS) as u64;

/// The strips that a tile takes: one, or a slot's.
pub fn strips_of(shape: TextureShape, tile: TileId) -> u32 {
    let is_small = shape.kind == TextureKind::Mask || shape.tile_size(tile)[1] <= STRIP_ROWS;
    if is_small { 1 } else { STRIPS_PER_SLOT }
}

#[derive(Default)]
pub struct Room {
    capacity: u32,
    /// The first strip of each empty slot.
    free_slots: BTreeSet<u32>,
    /// The free strips of the other slots.
    free_strips: BTreeSet<u32>,
}

impl Room {
    /// In strips.
    pub fn capacity(&self) -> u32 {
        self.capacity
    }

    /// In strips.
    pub fn used(&self) -> u32 {
        self.capacity
            - STRIPS_PER_SLOT * self.free_slots.len() as u32
            - self.free_strips.len() as u32
    }

    /// `capacity` is a whole number of slots.
    pub fn grow(&mut self, capacity: u32) {
        self.free_slots.extend((self.capacity..capacity).step_by(STRIPS_PER_SLOT as usize));
        self.capacity = capacity;
    }

    /// Returns the first of the strips.
    pub fn take(&mut self, strips: u32) -> Option<u32> {
        if strips == 1
            && let Some(strip) = self.free_strips.pop_first()
        {
            return Some(strip);
        }
        let first = self.free_slots.pop_first()?;
        self.free_strips.extend(first + strips..first + STRIPS_PER_SLOT);
        Some(first)
    }

    pub fn free(&mut self, first: u32, strips: u32) {
        let start = first - first % STRIPS_PER_SLOT;
        let slot = start..start + STRIPS_PER_SLOT;
        if strips + self.free_strips.range(slot.clone()).count() as u32 == STRIPS_PER_SLOT {
            for strip in slot {
                self.free_strips.remove(&strip);
            }
            self.free_slots.insert(start);
        } else {
            self.free_strips.insert(first);
        }
    }
}
