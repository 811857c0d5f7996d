//! Tiles out of version 1's whole mips, which are rows of BC7 or BC4 blocks of 4×4 texels.

use super::{TILE_SIDE, TextureKind, TextureShape, TileId, TileTexels};
use crate::Blob;
use std::ops::Range;

const MAX_SIDE: u32 = 32768;
const TILE_BLOCKS: usize = TILE_SIDE as usize / 4;

fn block_bytes(kind: TextureKind) -> usize {
    if kind == TextureKind::Mask { 8 } else { 16 }
}

fn blocks_across(shape: TextureShape, mip: u32) -> usize {
    shape.mip_size(mip)[0].div_ceil(4) as usize
}

pub(super) fn lengths_suit(shape: TextureShape, mips: &[Blob]) -> bool {
    let mip_bytes = |mip| (blocks_across(shape, mip).pow(2) * block_bytes(shape.kind)) as u64;
    shape.width == shape.height
        && shape.width.is_power_of_two()
        && (4..=MAX_SIDE).contains(&shape.width)
        && mips.len() == shape.mip_count() as usize
        && (0..).zip(mips).all(|(mip, blob)| blob.bytes == mip_bytes(mip))
}

/// The bytes of a mip from a tile's first block to its last.
pub(super) fn span(shape: TextureShape, tile: TileId) -> Range<usize> {
    let across = blocks_across(shape, tile.mip);
    let first = (tile.y as usize * across + tile.x as usize) * TILE_BLOCKS;
    let side = across.min(TILE_BLOCKS);
    let bytes = block_bytes(shape.kind);
    first * bytes..(first + (side - 1) * across + side) * bytes
}

/// A tile's own blocks, out of its [`span`].
pub(super) fn gather(shape: TextureShape, mip: u32, span: &[u8]) -> Vec<u8> {
    let (across, bytes) = (blocks_across(shape, mip), block_bytes(shape.kind));
    let rows = span.chunks(across * bytes).map(|row| &row[..across.min(TILE_BLOCKS) * bytes]);
    rows.collect::<Vec<_>>().concat()
}

/// Expands the blocks of a square of `side` texels into a tile, from its column `left` on.
pub(super) fn expand(blocks: &[u8], side: u32, left: u32, tile: &mut TileTexels) {
    let (side, channels, row_bytes) = (side as usize, tile.channels, tile.row_bytes());
    let (across, kept) = (side.div_ceil(4), side.min(4));
    let (block_bytes, texel_bytes) = if channels == 1 { (8, 1) } else { (16, 4) };
    let mut texels = [0; 64];
    for (index, block) in blocks.chunks_exact(block_bytes).enumerate() {
        if channels == 1 {
            bcdec_rs::bc4(block, &mut texels, 4, false);
        } else {
            bcdec_rs::bc7(block, &mut texels, 16);
        }
        let (x, y) = (left as usize + index % across * 4, index / across * 4);
        for (row, from) in texels.chunks(4 * texel_bytes).take(kept).enumerate() {
            let to = &mut tile.bytes[(y + row) * row_bytes + x * channels..][..kept * channels];
            for (to, from) in to.chunks_mut(channels).zip(from.chunks(texel_bytes)) {
                to.copy_from_slice(&from[..channels]);
            }
        }
    }
}
