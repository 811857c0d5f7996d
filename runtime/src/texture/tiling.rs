//! Cuts mips into bordered tiles, as `tiles.wgsl` reads them.
//!
//! A *level* is the logarithm of a mip's side. A *stage* is what loads at once: stage 0 is the tile
//! that the levels up to 6 share, and each later stage is one finer mip.

use std::ops::RangeInclusive;

pub const MAX_SIDE: u32 = 16384;
/// The level whose mip is exactly one tile.
const TILE_LEVEL: u32 = 7;
/// A tile holds 32 blocks a side, and a border of one: whole blocks need no re-encoding.
const TILE_BLOCKS: usize = 32;
pub const STORED_TILE_SIDE: u32 = 136;

/// How the GPU holds tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TileFormat {
    Bc7,
    /// BC7 expanded, for a device that cannot sample it.
    Rgba8,
    /// BC4 expanded, since devices decode it differently.
    R8,
}

impl TileFormat {
    pub fn texture_format(self) -> wgpu::TextureFormat {
        match self {
            Self::Bc7 => wgpu::TextureFormat::Bc7RgbaUnorm,
            Self::Rgba8 => wgpu::TextureFormat::Rgba8Unorm,
            Self::R8 => wgpu::TextureFormat::R8Unorm,
        }
    }

    /// The rows that a block of 4×4 texels takes in an upload, and the bytes of each.
    fn block_shape(self) -> (usize, usize) {
        match self {
            Self::Bc7 => (1, 16),
            Self::Rgba8 => (4, 16),
            Self::R8 => (4, 4),
        }
    }

    fn source_block_bytes(self) -> usize {
        if self == Self::R8 { 8 } else { 16 }
    }

    pub fn tile_row_bytes(self) -> usize {
        (TILE_BLOCKS + 2) * self.block_shape().1
    }

    pub fn tile_bytes(self) -> u64 {
        (self.tile_row_bytes() * (TILE_BLOCKS + 2) * self.block_shape().0) as u64
    }

    /// The size of a level's mip in a file.
    pub fn source_bytes(self, level: u32) -> usize {
        blocks_across(level).pow(2) * self.source_block_bytes()
    }
}

fn blocks_across(level: u32) -> usize {
    1 << level.saturating_sub(2)
}

pub fn stage_count(side: u32) -> usize {
    (side.ilog2() + 2).saturating_sub(TILE_LEVEL).max(1) as usize
}

pub fn stage_of(level: u32) -> usize {
    (level + 1).saturating_sub(TILE_LEVEL) as usize
}

pub fn stage_levels(stage: usize, side: u32) -> RangeInclusive<u32> {
    let finest = TILE_LEVEL - 1 + stage as u32;
    if stage == 0 { 0..=finest.min(side.ilog2()) } else { finest..=finest }
}

pub fn stage_tiles(stage: usize) -> u32 {
    1 << (2 * stage.saturating_sub(1))
}

/// Tiles side by side, laid out for a copy to a texture.
pub struct Strip {
    format: TileFormat,
    pub pitch: usize,
    pub bytes: Vec<u8>,
}

impl Strip {
    pub fn new(format: TileFormat, tiles: u32) -> Self {
        let pitch = (tiles as usize * format.tile_row_bytes())
            .next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize);
        Self { format, pitch, bytes: vec![0; pitch * (TILE_BLOCKS + 2) * format.block_shape().0] }
    }

    /// Copies tile number `tile` of a level's mip to place `place` in the strip.
    pub fn fill(&mut self, place: u32, level: u32, mip: &[u8], tile: u32) {
        let across = blocks_across(level);
        let tiles_across = across.div_ceil(TILE_BLOCKS);
        let first = [tile as usize % tiles_across, tile as usize / tiles_across];
        let [left, top] = corner_in_tile(level);
        let left = left + place as usize * (TILE_BLOCKS + 2);
        let (rows, row_bytes) = self.format.block_shape();
        let block_bytes = self.format.source_block_bytes();
        let span = across.min(TILE_BLOCKS) + 2;
        for y in 0..span {
            for x in 0..span {
                let source_x = (first[0] * TILE_BLOCKS + x + across - 1) & (across - 1);
                let source_y = (first[1] * TILE_BLOCKS + y + across - 1) & (across - 1);
                let block = &mip[(source_y * across + source_x) * block_bytes..][..block_bytes];
                let out = &mut self.bytes[(top + y) * rows * self.pitch + (left + x) * row_bytes..];
                match self.format {
                    TileFormat::Bc7 => out[..block_bytes].copy_from_slice(block),
                    TileFormat::Rgba8 => bcdec_rs::bc7(block, out, self.pitch),
                    TileFormat::R8 => bcdec_rs::bc4(block, out, self.pitch, false),
                }
            }
        }
    }
}

/// The block at which a level's border starts. The small levels lie in two rows of one tile.
fn corner_in_tile(level: u32) -> [usize; 2] {
    match level {
        0..=3 => [12 - 4 * level as usize, 18],
        4 => [28, 0],
        5 => [18, 0],
        _ => [0, 0],
    }
}
