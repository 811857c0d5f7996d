//! The texture array that holds tiles, and which of its slots are free.

use super::journal::{Journal, Place, Source};
use super::loader::Upload;
use super::tiling::{STORED_TILE_SIDE, TileFormat};
use std::collections::BTreeSet;

pub const TILES_PER_ROW: u32 = 16;
const TILES_PER_LAYER: u32 = 512;
/// wgpu's default limits allow 256 layers.
pub const MAX_TILES: u32 = 256 * TILES_PER_LAYER;

/// An array grows by rows until it has one whole layer, and then by layers.
fn granule(tiles: u32) -> u32 {
    if tiles > TILES_PER_LAYER { TILES_PER_LAYER } else { TILES_PER_ROW }
}

/// The least capacity that holds `tiles`.
pub fn capacity_for(tiles: u32) -> u32 {
    tiles.next_multiple_of(granule(tiles))
}

/// The greatest capacity of at most `tiles`.
pub fn capacity_within(tiles: u64) -> u32 {
    let tiles = tiles.min(MAX_TILES.into()) as u32;
    tiles - tiles % granule(tiles)
}

pub struct Store {
    pub format: TileFormat,
    pub capacity: u32,
    pub linear_view: wgpu::TextureView,
    pub srgb_view: wgpu::TextureView,
    /// Taken lowest first, so that an upload's tiles are usually neighbours.
    free: BTreeSet<u32>,
}

impl Store {
    pub fn new(device: &wgpu::Device, format: TileFormat, capacity: u32) -> Self {
        let linear = format.texture_format();
        let srgb = linear.add_srgb_suffix();
        let texture = device.create_texture(&wgpu::TextureDescriptor {
            label: Some("vgeo tiles"),
            size: extent(capacity),
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: linear,
            usage: wgpu::TextureUsages::TEXTURE_BINDING
                | wgpu::TextureUsages::COPY_SRC
                | wgpu::TextureUsages::COPY_DST,
            view_formats: &[srgb],
            texture_binding_view_dimension: None,
        });
        let [linear_view, srgb_view] = [linear, srgb].map(|format| {
            texture.create_view(&wgpu::TextureViewDescriptor {
                format: Some(format),
                dimension: Some(wgpu::TextureViewDimension::D2Array),
                ..Default::default()
            })
        });
        Self { format, capacity, linear_view, srgb_view, free: (0..capacity).collect() }
    }

    pub fn used(&self) -> u32 {
        self.capacity - self.free.len() as u32
    }

    pub fn release(&mut self, slot: u32) {
        self.free.insert(slot);
    }

    /// Copies tiles into free slots, which it returns.
    pub fn upload(&mut self, journal: &mut Journal, upload: &Upload) -> Vec<u32> {
        let slots: Vec<u32> = (0..upload.tiles).filter_map(|_| self.free.pop_first()).collect();
        let mut offset = 0;
        for run in slots.chunk_by(|a, b| a + 1 == *b && b % TILES_PER_ROW != 0) {
            let source =
                Source::Buffer { buffer: upload.buffer.clone(), offset, pitch: upload.pitch };
            journal.copy(source, self.at(run[0]), row_of(run.len() as u32));
            offset += (run.len() * self.format.tile_row_bytes()) as u64;
        }
        slots
    }

    /// Moves into an array of another capacity, which must hold what is used. Returns the old and
    /// new slots of the tiles that lay past its end.
    pub fn resize(
        &mut self,
        device: &wgpu::Device,
        journal: &mut Journal,
        capacity: u32,
    ) -> Vec<(u32, u32)> {
        let old = std::mem::replace(self, Self::new(device, self.format, capacity));
        if old.used() == 0 {
            return Vec::new();
        }
        let shared = old.capacity.min(capacity);
        journal.copy(Source::Texture(old.at(0)), self.at(0), extent(shared));
        self.free = old.free.range(..shared).copied().chain(shared..capacity).collect();
        let stranded = (shared..old.capacity).filter(|slot| !old.free.contains(slot));
        let moves: Vec<_> = stranded.zip(std::iter::from_fn(|| self.free.pop_first())).collect();
        for &(from, to) in &moves {
            journal.copy(Source::Texture(old.at(from)), self.at(to), row_of(1));
        }
        moves
    }

    fn at(&self, slot: u32) -> Place {
        let origin = wgpu::Origin3d {
            x: slot % TILES_PER_ROW * STORED_TILE_SIDE,
            y: slot % TILES_PER_LAYER / TILES_PER_ROW * STORED_TILE_SIDE,
            z: slot / TILES_PER_LAYER,
        };
        (self.linear_view.clone(), origin)
    }
}

fn row_of(tiles: u32) -> wgpu::Extent3d {
    let width = tiles * STORED_TILE_SIDE;
    wgpu::Extent3d { width, height: STORED_TILE_SIDE, depth_or_array_layers: 1 }
}

/// An empty store is one block, so that there is always something to bind.
fn extent(capacity: u32) -> wgpu::Extent3d {
    wgpu::Extent3d {
        width: (capacity.min(TILES_PER_ROW) * STORED_TILE_SIDE).max(4),
        height: (capacity.min(TILES_PER_LAYER) / TILES_PER_ROW * STORED_TILE_SIDE).max(4),
        depth_or_array_layers: (capacity / TILES_PER_LAYER).max(1),
    }
}
