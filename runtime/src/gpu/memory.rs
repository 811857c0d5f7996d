//! Buffers and textures, and what happens when there is no room for them.

use super::{Gpu, catch, lock, texture_2d};
use glam::UVec2;
use wgpu::{Buffer, BufferUsages, TextureFormat, TextureUsages, TextureView};

/// A buffer that kernels read and write, and that can be copied either way.
pub(crate) const STORAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

/// The device has no memory for what was asked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OutOfMemory;

/// A 2D texture with one mip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TextureShape {
    pub format: TextureFormat,
    pub size: UVec2,
    /// Makes it an array, even of one layer.
    pub layers: Option<u32>,
    pub usage: TextureUsages,
}

impl Gpu {
    /// For a small buffer; one whose size follows the scene or the view needs [`Self::try_buffer`].
    pub fn buffer(&self, label: &str, bytes: u64, usage: BufferUsages) -> Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(&format!("vgeo {label}")),
            size: Self::buffer_size(bytes),
            usage,
            mapped_at_creation: false,
        })
    }

    /// What a buffer of `bytes` really holds.
    pub fn buffer_size(bytes: u64) -> u64 {
        bytes.max(1).next_multiple_of(16)
    }

    pub fn uniform<T>(&self, label: &str) -> Buffer {
        self.buffer(label, size_of::<T>() as u64, BufferUsages::UNIFORM | BufferUsages::COPY_DST)
    }

    pub fn try_buffer(
        &self,
        label: &str,
        bytes: u64,
        usage: BufferUsages,
    ) -> Result<Buffer, OutOfMemory> {
        self.try_allocate(|| self.buffer(label, bytes, usage))
    }

    pub fn try_texture(
        &self,
        label: &str,
        shape: TextureShape,
    ) -> Result<TextureView, OutOfMemory> {
        let TextureShape { format, size, layers, usage } = shape;
        let dimension = layers.map(|_| wgpu::TextureViewDimension::D2Array);
        let depth_or_array_layers = layers.unwrap_or(1);
        let size = wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers };
        let label = format!("vgeo {label}");
        self.try_allocate(|| {
            let texture =
                self.device.create_texture(&texture_2d(&label, size, format, usage, dimension));
            texture.create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() })
        })
    }

    /// Makes large resources, most often in place of others, which bind groups then soon let go of.
    /// Any error counts as a lack of memory: what could not be made cannot be viewed either.
    pub fn try_allocate<T>(&self, allocate: impl FnOnce() -> T) -> Result<T, OutOfMemory> {
        lock(&self.bind_groups).note_allocation();
        match catch(&self.device, allocate) {
            (value, None) => Ok(value),
            (_, Some(_)) => Err(OutOfMemory),
        }
    }
}
