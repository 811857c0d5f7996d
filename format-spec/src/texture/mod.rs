//! Textures: mips that are cut into tiles, which are stored, checked and read one by one.
//!
//! The tiles of a texture form a tree. Its *root* holds all the mips of up to 32 texels a side, and
//! every tile says where its children in the next finer mip lie. So no table grows with a texture.

mod blocks;
mod codec;
mod jpeg;
mod read;
mod shape;
mod tree;

pub use codec::TileTexels;
pub use jpeg::{JpegChannels, JpegSteps};
pub use read::{Texels, Tile, TileReader};
pub use shape::{MAX_TEXTURE_SIDE, ROOT_SIDE, TILE_SIDE, TextureKind, TextureShape, TileId};
pub use tree::TileLink;

use crate::{Blob, ContentHash};

/// A cooked texture, ready to be written.
#[derive(Clone, Debug, PartialEq)]
pub struct Texture {
    /// Its kind and size.
    pub shape: TextureShape,
    /// The root tile.
    pub root: Vec<u8>,
    /// Every other tile.
    pub tiles: Vec<u8>,
}

/// A texture whose texels lie in the file.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredTexture {
    /// Its kind and size.
    pub shape: TextureShape,
    /// Where its texels lie.
    pub storage: TextureStorage,
}

/// How a file holds a texture.
#[derive(Clone, Debug, PartialEq)]
pub enum TextureStorage {
    /// The root tile, and then every other tile.
    Tiles([Blob; 2]),
    /// Version 1: whole mips of BC7 or BC4 blocks, from mip 0 down to 1×1.
    Blocks(Vec<Blob>),
}

impl StoredTexture {
    /// All of its bytes.
    pub fn blobs(&self) -> &[Blob] {
        match &self.storage {
            TextureStorage::Tiles(blobs) => blobs,
            TextureStorage::Blocks(mips) => mips,
        }
    }

    /// The same in every file that holds this texture.
    pub fn content_hash(&self) -> ContentHash {
        let shape = [self.shape.kind as u32, self.shape.width, self.shape.height];
        let checksums = self.blobs().iter().map(|blob| &blob.checksum.0[..]);
        ContentHash::of_parts([bytemuck::cast_slice(&shape)].into_iter().chain(checksums))
    }

    /// Whether its size is allowed, and its blobs have lengths that suit it.
    pub(crate) fn is_well_formed(&self) -> bool {
        self.shape.is_allowed()
            && match &self.storage {
                TextureStorage::Tiles([root, tiles]) => {
                    tree::lengths_suit(self.shape, root.bytes, tiles.bytes)
                }
                TextureStorage::Blocks(mips) => blocks::lengths_suit(self.shape, mips),
            }
    }
}
