//! The sizes of a texture's mips and tiles.

/// A texture's width and height are at most this.
pub const MAX_TEXTURE_SIDE: u32 = 65536;
/// A mip is cut into tiles of this many texels a side; those at its right and bottom may be smaller.
pub const TILE_SIDE: u32 = 128;
/// The mips whose sides are at most this share the root tile.
pub const ROOT_SIDE: u32 = 32;

/// What a texture's texels mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextureKind {
    /// sRGB colour.
    Color,
    /// Three linear values.
    Data,
    /// Alpha. Its reduced mips keep the coverage of mip 0.
    Mask,
}

impl TextureKind {
    /// Every kind, in the order of its number in a file.
    pub const ALL: [Self; 3] = [Self::Color, Self::Data, Self::Mask];

    /// The bytes of a texel.
    pub fn channels(self) -> usize {
        if self == Self::Mask { 1 } else { 3 }
    }
}

/// A texture's kind and size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureShape {
    /// What its texels mean.
    pub kind: TextureKind,
    /// Texels in a row of mip 0.
    pub width: u32,
    /// Rows of mip 0.
    pub height: u32,
}

/// A tile of one texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TileId {
    /// Its mip; for the root, the finest of its mips.
    pub mip: u32,
    /// Its column.
    pub x: u32,
    /// Its row.
    pub y: u32,
}

impl TileId {
    /// The tile over it in the next coarser mip.
    pub fn parent(self) -> Self {
        Self { mip: self.mip + 1, x: self.x / 2, y: self.y / 2 }
    }
}

impl TextureShape {
    pub(crate) fn is_allowed(self) -> bool {
        [self.width, self.height].iter().all(|side| (1..=MAX_TEXTURE_SIDE).contains(side))
    }

    /// The mips from the whole size down to 1×1.
    pub fn mip_count(self) -> u32 {
        self.width.max(self.height).next_power_of_two().ilog2() + 1
    }

    /// The width and height of a mip: half those of the one before, rounded up. Every mip covers
    /// the whole texture.
    pub fn mip_size(self, mip: u32) -> [u32; 2] {
        [self.width, self.height].map(|side| side.div_ceil(1 << mip.min(31)))
    }

    /// The tile that holds the coarsest mips.
    pub fn root(self) -> TileId {
        TileId { mip: (self.mip_count() - 1).saturating_sub(ROOT_SIDE.ilog2()), x: 0, y: 0 }
    }

    /// The column of the root tile at which one of its mips starts. They all start in row 0.
    pub fn column_in_root(self, mip: u32) -> u32 {
        2 * ROOT_SIDE - ((2 * ROOT_SIDE) >> (mip - self.root().mip))
    }

    /// The columns and rows of a mip's tiles.
    pub fn tile_grid(self, mip: u32) -> [u32; 2] {
        self.mip_size(mip).map(|side| side.div_ceil(TILE_SIDE))
    }

    /// The tiles of a mip, row by row.
    pub fn tiles(self, mip: u32) -> impl Iterator<Item = TileId> {
        let [across, down] = self.tile_grid(mip);
        (0..across * down).map(move |index| TileId { mip, x: index % across, y: index / across })
    }

    /// A tile's place in [`Self::tiles`].
    pub(super) fn index_in_mip(self, tile: TileId) -> usize {
        (tile.y * self.tile_grid(tile.mip)[0] + tile.x) as usize
    }

    /// Whether the texture has this tile.
    pub fn contains(self, tile: TileId) -> bool {
        let [across, down] = self.tile_grid(tile.mip);
        tile.mip <= self.root().mip && tile.x < across && tile.y < down
    }

    /// The width and height of a tile.
    pub fn tile_size(self, tile: TileId) -> [u32; 2] {
        let [width, height] = self.mip_size(tile.mip);
        if tile == self.root() {
            return [self.column_in_root(self.mip_count() - 1) + 1, height];
        }
        [width - tile.x * TILE_SIDE, height - tile.y * TILE_SIDE].map(|rest| rest.min(TILE_SIDE))
    }

    /// The tiles under one in the next finer mip, row by row: four at most.
    pub fn children(self, tile: TileId) -> impl Iterator<Item = TileId> {
        let child = move |corner: u32| {
            let (x, y) = (2 * tile.x + corner % 2, 2 * tile.y + corner / 2);
            Some(TileId { mip: tile.mip.checked_sub(1)?, x, y }).filter(|&it| self.contains(it))
        };
        (0..4).filter_map(child)
    }
}
