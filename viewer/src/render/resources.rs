//! The textures and buffers that passes share, by name.

use std::collections::HashMap;

use bytemuck::Pod;
use glam::UVec2;
use vgeo::wgpu::{self, BufferUsages, TextureFormat, TextureUsages};

use crate::gpu::Gpu;

/// Anything that a shader binds.
#[derive(Clone, PartialEq)]
pub enum Resource {
    Texture(wgpu::TextureView),
    Buffer(wgpu::Buffer),
    Sampler(wgpu::Sampler),
    Structure(wgpu::Tlas),
}

impl Resource {
    pub fn binding(&self) -> wgpu::BindingResource<'_> {
        match self {
            Self::Texture(view) => wgpu::BindingResource::TextureView(view),
            Self::Buffer(buffer) => buffer.as_entire_binding(),
            Self::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
            Self::Structure(structure) => structure.as_binding(),
        }
    }
}

/// A pass declares what it writes in every frame; memory changes only when a declaration does.
pub struct Resources {
    gpu: Gpu,
    by_name: HashMap<&'static str, Resource>,
}

impl Resources {
    /// Starts with the sampler `bilinear`.
    pub fn new(gpu: &Gpu) -> Self {
        let bilinear = gpu.bilinear_sampler();
        Self { gpu: gpu.clone(), by_name: [("bilinear", Resource::Sampler(bilinear))].into() }
    }

    /// Declares a texture, which starts as zeros.
    pub fn declare_texture(&mut self, name: &'static str, size: UVec2, format: TextureFormat) {
        if let Some(Resource::Texture(view)) = self.by_name.get(name)
            && UVec2::new(view.texture().width(), view.texture().height()) == size
        {
            return;
        }
        let mut usage = TextureUsages::TEXTURE_BINDING | TextureUsages::RENDER_ATTACHMENT;
        if format.has_color_aspect() {
            usage |= TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC;
        }
        self.by_name.insert(name, Resource::Texture(self.gpu.texture(name, size, format, usage)));
    }

    /// Declares a buffer of at least this size.
    pub fn declare_buffer(&mut self, name: &'static str, bytes: usize, usage: BufferUsages) {
        if matches!(self.by_name.get(name), Some(Resource::Buffer(b)) if b.size() >= bytes as u64) {
            return;
        }
        let buffer = self.gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(name),
            size: bytes.next_power_of_two() as u64,
            usage: usage | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        self.by_name.insert(name, Resource::Buffer(buffer));
    }

    /// Adds a buffer that was made elsewhere.
    pub fn insert_buffer(&mut self, name: &'static str, buffer: wgpu::Buffer) {
        self.by_name.insert(name, Resource::Buffer(buffer));
    }

    /// Declares a buffer and sets its content for this frame.
    pub fn upload<T: Pod>(&mut self, name: &'static str, values: &[T], usage: BufferUsages) {
        self.declare_buffer(name, size_of_val(values).max(size_of::<T>()), usage);
        self.gpu.queue.write_buffer(self.buffer(name), 0, bytemuck::cast_slice(values));
    }

    /// Names a texture that was made elsewhere.
    pub fn insert(&mut self, name: &'static str, view: wgpu::TextureView) {
        self.by_name.insert(name, Resource::Texture(view));
    }

    pub fn insert_structure(&mut self, name: &'static str, structure: wgpu::Tlas) {
        self.by_name.insert(name, Resource::Structure(structure));
    }

    /// Frees all whose names start like this.
    pub fn release(&mut self, prefix: &str) {
        self.by_name.retain(|name, _| !name.starts_with(prefix));
    }

    /// Exchanges two resources, so that a pass reads what it wrote a frame ago.
    pub fn swap(&mut self, first: &'static str, second: &'static str) {
        if let [Some(first), Some(second)] = self.by_name.get_disjoint_mut([first, second]) {
            std::mem::swap(first, second);
        }
    }

    pub fn get(&self, name: &str) -> &Resource {
        self.by_name.get(name).unwrap_or_else(|| panic!("no pass declares `{name}`"))
    }

    pub fn texture(&self, name: &str) -> &wgpu::TextureView {
        match self.get(name) {
            Resource::Texture(view) => view,
            _ => panic!("`{name}` is not a texture"),
        }
    }

    pub fn buffer(&self, name: &str) -> &wgpu::Buffer {
        match self.get(name) {
            Resource::Buffer(buffer) => buffer,
            _ => panic!("`{name}` is not a buffer"),
        }
    }
}
