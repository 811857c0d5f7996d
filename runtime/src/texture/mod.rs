//! The textures of every open asset, within a budget.
//!
//! Mips are cut into bordered tiles that live in two shared arrays: one of colour and data, and an
//! R8 one of alpha masks. So any number of textures of any size take five bindings, and a 16K
//! texture needs no more of the device than a small one does.

mod cache;
mod journal;
mod loader;
mod plan;
mod store;
mod table;
#[cfg(test)]
mod tests;
mod tiling;

use crate::gpu::{Bind, Binding, Resource};
use cache::Cache;
use journal::Journal;
use std::sync::Arc;
use tiling::TileFormat;
use vgeo_format::TextureEncoding;

/// The default limit on GPU memory for textures.
pub const DEFAULT_BUDGET_BYTES: u64 = 512 << 20;

/// Marks the handle of a texture that is read through the sRGB view.
const HANDLE_SRGB: u32 = 1 << 28;
/// Keeps the handles of masks apart from the others.
const HANDLE_MASK: u32 = 1 << 29;

/// Reads the blocks of one mip, or says why it cannot.
pub(crate) type ReadMip = Arc<dyn Fn(u32) -> Result<Vec<u8>, String> + Send + Sync>;

/// A cooked texture that can be read from another thread.
#[derive(Clone)]
pub(crate) struct TextureSource {
    /// A hash of its content. Sources with equal keys share one upload.
    pub key: [u8; 16],
    pub encoding: TextureEncoding,
    pub side: u32,
    pub read_mip: ReadMip,
}

/// One asset's claim on a texture.
#[derive(Debug)]
pub(crate) struct TextureLease {
    handle: u32,
    source: u64,
}

impl TextureLease {
    /// What a material's slot holds on the GPU.
    pub fn handle(&self) -> u32 {
        self.handle
    }
}

/// Why a texture was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TextureError {
    /// The side is not one that the format allows.
    #[error("a texture is {0} texels wide, not a power of two from 4 to 16384; cook it again")]
    Side(u32),
    /// Even the coarsest mips of one more texture would not fit.
    #[error("more than {0} different textures are open; unload some assets")]
    TooMany(usize),
}

/// A mip that could not be read. The coarser ones stay in use.
#[derive(Clone, Debug)]
pub(crate) struct TextureFault {
    pub handle: u32,
    pub message: String,
}

/// How much memory the textures use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct TextureStats {
    /// Different textures that are open; one that several assets share counts once.
    pub textures: usize,
    /// The size of the mips that can be sampled.
    pub resident_bytes: u64,
    /// The GPU memory that holds them.
    pub allocated_bytes: u64,
    /// The limit on that memory. Only the mips of 64 texels and less, which always load, can pass it.
    pub budget_bytes: u64,
    /// Everything uploaded so far.
    pub uploaded_bytes: u64,
}

/// Loads, shares and binds textures.
pub(crate) struct Textures {
    surfaces: Cache,
    masks: Cache,
    journal: Journal,
    sampler: wgpu::Sampler,
    budget_bytes: u64,
}

impl Textures {
    pub fn new(device: &wgpu::Device, budget_bytes: u64) -> Self {
        let compressed = device.features().contains(wgpu::Features::TEXTURE_COMPRESSION_BC);
        let mut textures = Self {
            surfaces: Cache::new(
                device,
                if compressed { TileFormat::Bc7 } else { TileFormat::Rgba8 },
            ),
            masks: Cache::new(device, TileFormat::R8),
            journal: Journal::default(),
            sampler: device.create_sampler(&wgpu::SamplerDescriptor {
                label: Some("vgeo tiles"),
                mag_filter: wgpu::FilterMode::Linear,
                min_filter: wgpu::FilterMode::Linear,
                ..Default::default()
            }),
            budget_bytes,
        };
        textures.set_budget(budget_bytes);
        textures
    }

    /// Masks get a quarter of the budget. Memory is taken only as textures need it.
    pub fn set_budget(&mut self, bytes: u64) {
        self.budget_bytes = bytes;
        self.masks.set_budget(bytes / 4);
        self.surfaces.set_budget(bytes - bytes / 4);
    }

    /// Starts loading a texture, unless an equal one is already held.
    pub fn acquire(&mut self, source: TextureSource) -> Result<TextureLease, TextureError> {
        if !source.side.is_power_of_two() || !(4..=tiling::MAX_SIDE).contains(&source.side) {
            return Err(TextureError::Side(source.side));
        }
        match source.encoding {
            TextureEncoding::Bc7Srgb => self.surfaces.acquire(source, HANDLE_SRGB),
            TextureEncoding::Bc7Linear => self.surfaces.acquire(source, 0),
            TextureEncoding::Bc4Mask => self.masks.acquire(source, HANDLE_MASK),
        }
    }

    /// The texture's memory is freed with its last lease.
    pub fn release(&mut self, lease: TextureLease) {
        let is_mask = lease.handle & HANDLE_MASK != 0;
        if is_mask { &mut self.masks } else { &mut self.surfaces }.release(lease);
    }

    /// Its coarsest mips are on the GPU, or never will be.
    pub fn is_drawable(&self, lease: &TextureLease) -> bool {
        let is_mask = lease.handle & HANDLE_MASK != 0;
        if is_mask { &self.masks } else { &self.surfaces }.is_drawable(lease.handle)
    }

    /// Every mip that the budget allows is on the GPU.
    pub fn is_settled(&self) -> bool {
        self.surfaces.is_settled() && self.masks.is_settled()
    }

    /// Records this frame's uploads.
    pub fn prepare(&mut self, encoder: &mut wgpu::CommandEncoder) -> Vec<TextureFault> {
        let mut faults = Vec::new();
        // Nothing is added to lost copies, so that they do not pile up while a window is hidden.
        if !self.journal.begin() {
            self.masks.prepare(&mut self.journal, &mut faults);
            self.surfaces.prepare(&mut self.journal, &mut faults);
        }
        self.journal.record(encoder);
        faults
    }

    pub fn stats(&self) -> TextureStats {
        let mut stats = TextureStats { budget_bytes: self.budget_bytes, ..Default::default() };
        self.surfaces.add_stats(&mut stats);
        self.masks.add_stats(&mut stats);
        stats
    }
}

impl Bind for Textures {
    fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        Some(Resource::Texture(match binding {
            Binding::MaskTiles => &self.masks.store.linear_view,
            Binding::MaskTable => &self.masks.table.view,
            Binding::LinearTiles => &self.surfaces.store.linear_view,
            Binding::SrgbTiles => &self.surfaces.store.srgb_view,
            Binding::TileTable => &self.surfaces.table.view,
            Binding::TileSampler => return Some((&self.sampler).into()),
            _ => return None,
        }))
    }
}
