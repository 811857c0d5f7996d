//! One number for every tile of every open texture, as `tile_key` in `texture/table.wesl` has it.

use vgeo_format::{TextureShape, TileId};
use vgeo_shaders::wgsl::texture::requests::NEED_BITS;

/// A request is a key and a need in one word.
pub const KEY_COUNT: u32 = 1 << (32 - NEED_BITS);

/// A texture has a run of keys: its root's, then a square of them for each finer mip. They take no
/// memory, so the squares can be as large as the longer side needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TileKey(pub u32);

/// The first key of the mip that is `depth` finer than the root, and the logarithm of its square's side.
fn square(depth: u32) -> (u32, u32) {
    let shift = depth.saturating_sub(2);
    (depth.min(2) + (0x5555_5555 & ((1 << (2 * shift)) - 1)), shift)
}

pub fn key_count(shape: TextureShape) -> u32 {
    square(shape.root().mip + 1).0
}

/// An open texture's run of keys.
#[derive(Clone, Copy, Debug)]
pub struct TextureKeys {
    pub root: TileKey,
    pub shape: TextureShape,
}

impl TextureKeys {
    pub fn key(self, tile: TileId) -> TileKey {
        let (first, shift) = square(self.shape.root().mip - tile.mip);
        TileKey(self.root.0 + first + (tile.y << shift) + tile.x)
    }

    /// `None` for a key that names no tile of this texture.
    pub fn tile(self, key: TileKey) -> Option<TileId> {
        let (local, root_mip) = (key.0.checked_sub(self.root.0)?, self.shape.root().mip);
        let depth = (0..=root_mip).find(|depth| local < square(depth + 1).0)?;
        let (first, shift) = square(depth);
        let (x, y) = ((local - first) & ((1 << shift) - 1), (local - first) >> shift);
        Some(TileId { mip: root_mip - depth, x, y }).filter(|&tile| self.shape.contains(tile))
    }
}
