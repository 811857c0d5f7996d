//! The texture array that holds the resident tiles.

use super::journal::{Journal, Place, Source, Staged};
use super::room::{STRIP_BYTES, STRIP_ROWS, STRIPS_PER_SLOT};
use super::scheduler::Move;
use crate::gpu::wgsl::texture::table::{ROWS_PER_LAYER, SLOTS_PER_ROW};
use crate::gpu::{Gpu, OutOfMemory, texture_2d};
use vgeo_format::{TILE_SIDE, TileTexels};
use wgpu::{Extent3d, TextureFormat, TextureUsages, TextureView};

const STRIPS_PER_ROW: u32 = SLOTS_PER_ROW * STRIPS_PER_SLOT;
const STRIPS_PER_LAYER: u32 = ROWS_PER_LAYER * STRIPS_PER_ROW;
/// wgpu's default limits allow 256 layers.
pub const MAX_STRIPS: u32 = 256 * STRIPS_PER_LAYER;

/// The pool grows by rows of slots until it has one whole layer, and then by layers.
fn granule(strips: u32) -> u32 {
    if strips > STRIPS_PER_LAYER { STRIPS_PER_LAYER } else { STRIPS_PER_ROW }
}

/// The least capacity that holds `strips`.
pub fn capacity_for(strips: u32) -> u32 {
    strips.next_multiple_of(granule(strips)).min(MAX_STRIPS)
}

/// The strips that a budget allows: a whole pool's, unless it is less than the smallest pool.
pub fn strips_within(bytes: u64) -> u32 {
    let strips = (bytes / STRIP_BYTES).min(MAX_STRIPS.into()) as u32;
    if strips < STRIPS_PER_ROW { strips } else { strips - strips % granule(strips) }
}

/// A tile as the pool holds it, ready to be copied.
pub struct Upload {
    staged: Staged,
    size: Extent3d,
}

impl Upload {
    /// A texel of the pool holds a colour, or four rows of a mask.
    pub fn new(gpu: &Gpu, tile: &TileTexels) -> Option<Self> {
        let [width, rows] = tile.size;
        let height = if tile.channels == 1 { rows.div_ceil(4) } else { rows };
        let mut texels = vec![[[u8::MAX; 4]; TILE_SIDE as usize]; height as usize];
        for (y, row) in tile.bytes.chunks(tile.row_bytes()).enumerate() {
            if tile.channels == 1 {
                texels[y / 4].iter_mut().zip(row).for_each(|(to, &alpha)| to[y % 4] = alpha);
            } else {
                let pairs = texels[y].iter_mut().zip(row.as_chunks::<3>().0);
                pairs.for_each(|(to, from)| to[..3].copy_from_slice(from));
            }
        }
        let staged = Staged::new(gpu, texels.as_flattened().as_flattened(), 4 * TILE_SIDE)?;
        Some(Self { staged, size: Extent3d { width, height, depth_or_array_layers: 1 } })
    }
}

pub struct Pool {
    /// In strips.
    pub capacity: u32,
    pub linear_view: TextureView,
    pub srgb_view: TextureView,
}

impl Pool {
    /// An empty pool is one texel, so that there is always something to bind.
    pub fn new(gpu: &Gpu, capacity: u32) -> Self {
        let formats = [TextureFormat::Rgba8Unorm, TextureFormat::Rgba8UnormSrgb];
        let usage =
            TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
        let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
            view_formats: &formats[1..],
            ..texture_2d("vgeo tiles", extent(capacity), formats[0], usage, None)
        });
        let [linear_view, srgb_view] = formats.map(|format| {
            texture.create_view(&wgpu::TextureViewDescriptor {
                format: Some(format),
                dimension: Some(wgpu::TextureViewDimension::D2Array),
                ..Default::default()
            })
        });
        Self { capacity, linear_view, srgb_view }
    }

    /// Becomes an empty pool of another capacity, and returns what it was.
    pub fn replace(&mut self, gpu: &Gpu, capacity: u32) -> Result<Self, OutOfMemory> {
        Ok(std::mem::replace(self, gpu.try_allocate(|| Self::new(gpu, capacity))?))
    }

    pub fn copy_all(&self, journal: &mut Journal, smaller: &Self) {
        if smaller.capacity > 0 {
            journal.copy(Source::Texture(smaller.at(0)), self.at(0), extent(smaller.capacity));
        }
    }

    pub fn copy_tile(&self, journal: &mut Journal, old: &Self, Move { from, to, strips }: Move) {
        let size =
            Extent3d { width: TILE_SIDE, height: strips * STRIP_ROWS, depth_or_array_layers: 1 };
        journal.copy(Source::Texture(old.at(from)), self.at(to), size);
    }

    pub fn upload(&self, journal: &mut Journal, upload: Upload, strip: u32) {
        journal.copy(Source::Staged(upload.staged), self.at(strip), upload.size);
    }

    fn at(&self, strip: u32) -> Place {
        let origin = wgpu::Origin3d {
            x: strip % STRIPS_PER_ROW / STRIPS_PER_SLOT * TILE_SIDE,
            y: strip % STRIPS_PER_LAYER / STRIPS_PER_ROW * TILE_SIDE
                + strip % STRIPS_PER_SLOT * STRIP_ROWS,
            z: strip / STRIPS_PER_LAYER,
        };
        (self.linear_view.clone(), origin)
    }
}

fn extent(capacity: u32) -> Extent3d {
    Extent3d {
        width: if capacity == 0 { 1 } else { SLOTS_PER_ROW * TILE_SIDE },
        height: (capacity.min(STRIPS_PER_LAYER) / STRIPS_PER_ROW * TILE_SIDE).max(1),
        depth_or_array_layers: (capacity / STRIPS_PER_LAYER).max(1),
    }
}
