//! Finds, checks and decodes tiles, in either version of the format.

use super::tree::{self, Checksum, TileLink};
use super::{StoredTexture, TILE_SIDE, TextureShape, TextureStorage, TileId, TileTexels, blocks};
use crate::{Blob, FormatError, Reader};
use std::ops::Range;
use std::sync::OnceLock;

/// A decoded tile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    /// Its texels. Those of the root are its mips side by side.
    pub texels: TileTexels,
    /// The tiles under it, and how to find them.
    pub children: Vec<(TileId, TileLink)>,
}

/// Says which bytes of a file a tile needs, and decodes them. It reads nothing itself, and any
/// number of threads may use it at once.
#[derive(Debug)]
pub struct TileReader {
    index: u32,
    texture: StoredTexture,
    /// Version 1 has a hash only for a whole mip. Once a mip has passed, its tiles get their own.
    block_checksums: Vec<OnceLock<Vec<Checksum>>>,
}

impl TileReader {
    /// Reads a texture of validated tables. Errors call it by `index`.
    pub fn new(index: u32, texture: &StoredTexture) -> Self {
        let block_checksums = texture.blobs().iter().map(|_| OnceLock::new()).collect();
        Self { index, texture: texture.clone(), block_checksums }
    }

    /// The texture's kind and size.
    pub fn shape(&self) -> TextureShape {
        self.texture.shape
    }

    /// Whether this tile needs its whole mip, which will spare the mip's other tiles from that.
    pub fn needs_whole_mip(&self, tile: TileId) -> bool {
        matches!(self.texture.storage, TextureStorage::Blocks(_))
            && tile != self.shape().root()
            && self.block_checksums[tile.mip as usize].get().is_none()
    }

    /// The bytes of the file that [`Self::decode`] needs for the root, or for a child that it gave.
    pub fn range(&self, tile: TileId, link: TileLink) -> Range<u64> {
        let within =
            |blob: &Blob, part: Range<u64>| blob.offset + part.start..blob.offset + part.end;
        let is_root = tile == self.shape().root();
        match &self.texture.storage {
            TextureStorage::Tiles([root, _]) if is_root => root.range(),
            TextureStorage::Tiles([_, tiles]) => {
                within(tiles, link.offset..link.offset + u64::from(link.bytes))
            }
            TextureStorage::Blocks(mips) if is_root => {
                let ranges = mips[tile.mip as usize..].iter().map(Blob::range);
                ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
            }
            TextureStorage::Blocks(mips) if self.needs_whole_mip(tile) => {
                mips[tile.mip as usize].range()
            }
            TextureStorage::Blocks(mips) => {
                let span = blocks::span(self.shape(), tile);
                within(&mips[tile.mip as usize], span.start as u64..span.end as u64)
            }
        }
    }

    /// Checks and decodes the bytes of a tile's [`Self::range`].
    pub fn decode(&self, tile: TileId, link: TileLink, bytes: &[u8]) -> Result<Tile, FormatError> {
        let (shape, texture) = (self.shape(), self.index);
        let damaged = FormatError::MipChecksum { texture, mip: tile.mip };
        match &self.texture.storage {
            TextureStorage::Tiles([root, tiles]) => {
                let is_root = tile == shape.root();
                if !if is_root {
                    root.matches(bytes)
                } else {
                    tree::checksum(bytes) == link.checksum
                } {
                    return Err(damaged);
                }
                parse(shape, tile, tiles.bytes, bytes)
                    .ok_or(FormatError::InvalidTile { texture, mip: tile.mip })
            }
            TextureStorage::Blocks(mips) => {
                let texels = self.expand(mips, tile, bytes).ok_or(damaged)?;
                let children = shape.children(tile).map(|child| (child, TileLink::default()));
                Ok(Tile { texels, children: children.collect() })
            }
        }
    }

    /// `None` if the blocks are damaged.
    fn expand(&self, mips: &[Blob], tile: TileId, bytes: &[u8]) -> Option<TileTexels> {
        let shape = self.shape();
        let mut texels = TileTexels::new(shape.tile_size(tile), shape.kind.channels());
        if tile == shape.root() {
            let start = self.range(tile, TileLink::default()).start;
            for (mip, blob) in (0..).zip(mips).skip(tile.mip as usize) {
                let blocks = bytes.get((blob.offset - start) as usize..)?;
                let blocks = blocks.get(..blob.bytes as usize).filter(|it| blob.matches(it))?;
                let [side, _] = shape.mip_size(mip);
                blocks::expand(blocks, side, shape.column_in_root(mip), &mut texels);
            }
            return Some(texels);
        }
        let (blob, checksums) =
            (&mips[tile.mip as usize], &self.block_checksums[tile.mip as usize]);
        let from_whole =
            |tile: TileId| blocks::gather(shape, tile.mip, &bytes[blocks::span(shape, tile)]);
        let blocks = if bytes.len() as u64 == blob.bytes {
            if checksums.get().is_none() && blob.matches(bytes) {
                let of_tile = |tile| tree::checksum(&from_whole(tile));
                checksums.get_or_init(|| shape.tiles(tile.mip).map(of_tile).collect());
            }
            from_whole(tile)
        } else if bytes.len() == blocks::span(shape, tile).len() {
            blocks::gather(shape, tile.mip, bytes)
        } else {
            return None;
        };
        (tree::checksum(&blocks) == checksums.get()?[shape.index_in_mip(tile)]).then(|| {
            blocks::expand(&blocks, texels.size[0], 0, &mut texels);
            texels
        })
    }
}

fn parse(shape: TextureShape, tile: TileId, tiles_bytes: u64, mut stored: &[u8]) -> Option<Tile> {
    let children = tree::take_links(shape, tile, tiles_bytes, &mut stored)?;
    let texels = TileTexels::decode(shape.tile_size(tile), shape.kind.channels(), stored)?;
    Some(Tile { texels, children })
}

/// One whole mip.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Texels {
    /// Texels in a row.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// The rows from the top down, at four bytes a texel. Alpha is 255, and a mask is grey.
    pub rgba: Vec<u8>,
}

impl Texels {
    /// Copies a tile, from its column `first` on, to `corner`, as far as both reach.
    fn paste(&mut self, tile: &TileTexels, first: u32, corner: [u32; 2]) {
        let rows = self.rgba.chunks_mut(4 * self.width as usize).skip(corner[1] as usize);
        for (to, from) in rows.zip(tile.bytes.chunks(tile.row_bytes())) {
            let to = &mut to.as_chunks_mut().0[corner[0] as usize..];
            for (to, from) in to.iter_mut().zip(from.chunks(tile.channels).skip(first as usize)) {
                *to = [from[0], from[from.len() / 2], from[from.len() - 1], 255];
            }
        }
    }
}

impl Reader {
    /// Reads, checks and decodes one whole mip of a texture.
    pub fn read_texels(&self, texture: u32, mip: u32) -> Result<Texels, FormatError> {
        let reader = self.tile_reader(texture)?;
        let shape = reader.shape();
        if mip >= shape.mip_count() {
            return Err(FormatError::Missing("mip"));
        }
        let [width, height] = shape.mip_size(mip);
        let bytes = usize::try_from(4 * u64::from(width) * u64::from(height)).ok();
        let rgba = bytes.and_then(|bytes| bytemuck::allocation::try_zeroed_vec(bytes).ok());
        let rgba = rgba.ok_or(std::io::Error::from(std::io::ErrorKind::OutOfMemory))?;
        let mut texels = Texels { width, height, rgba };
        self.visit_tiles(&reader, mip, |tile, decoded| match tile {
            _ if tile.mip > mip => {}
            _ if tile == shape.root() => texels.paste(decoded, shape.column_in_root(mip), [0, 0]),
            TileId { x, y, .. } => texels.paste(decoded, 0, [x * TILE_SIDE, y * TILE_SIDE]),
        })?;
        Ok(texels)
    }

    /// Reads, checks and decodes every tile of a texture, and keeps none.
    pub fn check_texture(&self, texture: u32) -> Result<(), FormatError> {
        self.visit_tiles(&self.tile_reader(texture)?, 0, |_, _| ())
    }

    fn tile_reader(&self, texture: u32) -> Result<TileReader, FormatError> {
        let stored = self.tables().textures.get(texture as usize);
        Ok(TileReader::new(texture, stored.ok_or(FormatError::Missing("texture"))?))
    }

    fn visit_tiles(
        &self,
        reader: &TileReader,
        finest_mip: u32,
        mut visit: impl FnMut(TileId, &TileTexels),
    ) -> Result<(), FormatError> {
        let mut waiting = vec![(reader.shape().root(), TileLink::default())];
        while let Some((tile, link)) = waiting.pop() {
            let decoded = reader.decode(tile, link, &self.read_range(reader.range(tile, link))?)?;
            visit(tile, &decoded.texels);
            if tile.mip > finest_mip {
                waiting.extend(decoded.children);
            }
        }
        Ok(())
    }
}
