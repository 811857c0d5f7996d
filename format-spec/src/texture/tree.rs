//! How tiles lead to their children.
//!
//! A stored tile starts with the place of its first child, and the length and checksum of each;
//! they lie one after another. Its texels follow.

use super::{Texture, TextureShape, TileId};
use crate::ContentHash;

/// More than noise takes in any coding, so that a reader never fetches much for one tile.
const MAX_STORED_TILE_BYTES: u32 = 1 << 18;
/// A flat mask.
const MIN_STORED_TILE_BYTES: u64 = 2;

/// Enough to notice damage. The texture's own hash is what names its content.
pub(super) type Checksum = [u8; 8];

pub(super) fn checksum(bytes: &[u8]) -> Checksum {
    bytemuck::pod_read_unaligned(&ContentHash::of(bytes).0[..size_of::<Checksum>()])
}

/// Where a tile lies, as its parent says. It holds in every file that has the same texture. The
/// root needs none, and takes the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TileLink {
    /// From the start of the texture's tiles.
    pub(super) offset: u64,
    pub(super) bytes: u32,
    pub(super) checksum: Checksum,
}

impl Texture {
    /// Links encoded tiles into a texture. `mips` has those of each mip in the order of
    /// [`TextureShape::tiles`], from mip 0 up to the root.
    ///
    /// # Panics
    /// If a tile is missing.
    pub fn from_tiles(shape: TextureShape, mips: Vec<Vec<Vec<u8>>>) -> Self {
        let mut tiles = Vec::new();
        let mut mips = mips.into_iter();
        let mut finer = mips.next().unwrap_or_default();
        for (mip, mut parents) in (1..).zip(mips) {
            for (parent, stored) in shape.tiles(mip).zip(&mut parents) {
                let mut links = (tiles.len() as u64).to_le_bytes().to_vec();
                for child in shape.children(parent) {
                    let child = std::mem::take(&mut finer[shape.index_in_mip(child)]);
                    links.extend((child.len() as u32).to_le_bytes());
                    links.extend(checksum(&child));
                    tiles.extend(child);
                }
                stored.splice(..0, links);
            }
            finer = parents;
        }
        Self { shape, root: finer.swap_remove(0), tiles }
    }
}

/// Takes the links off the front of a stored tile. `None` if they are cut short or lead outside.
pub(super) fn take_links(
    shape: TextureShape,
    tile: TileId,
    tiles_bytes: u64,
    stored: &mut &[u8],
) -> Option<Vec<(TileId, TileLink)>> {
    if tile.mip == 0 {
        return Some(Vec::new());
    }
    let mut next = u64::from_le_bytes(take(stored)?);
    let link = |child| {
        let bytes = u32::from_le_bytes(take(stored)?);
        let link = TileLink { offset: next, bytes, checksum: take(stored)? };
        next = next.checked_add(bytes.into())?;
        (next <= tiles_bytes && bytes <= MAX_STORED_TILE_BYTES).then_some((child, link))
    };
    shape.children(tile).map(link).collect()
}

fn take<const N: usize>(stored: &mut &[u8]) -> Option<[u8; N]> {
    stored.split_off(..N)?.try_into().ok()
}

/// A small file cannot claim a huge texture.
pub(super) fn lengths_suit(shape: TextureShape, root_bytes: u64, tiles_bytes: u64) -> bool {
    let grids = (0..shape.root().mip).map(|mip| shape.tile_grid(mip));
    let tiles: u64 = grids.map(|[across, down]| u64::from(across * down)).sum();
    let (least, most) = (MIN_STORED_TILE_BYTES, u64::from(MAX_STORED_TILE_BYTES));
    (least..=most).contains(&root_bytes) && (least * tiles..=most * tiles).contains(&tiles_bytes)
}
