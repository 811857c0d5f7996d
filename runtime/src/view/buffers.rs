//! A view's GPU memory, which follows its size and its lists.

use super::uniform::ViewUniform;
use crate::pass::{bindings, buffer, raster};
use glam::UVec2;
use wgpu::{Buffer, BufferUsages};

/// The bytes that each of a view's buffers needs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Sizes {
    pub visibility: u64,
    pub work: u64,
    pub hiz: u64,
    pub overdraw: u64,
}

pub(super) struct ViewBuffers {
    pub uniform: Buffer,
    pub visibility: Buffer,
    pub work: Buffer,
    pub draws: Buffer,
    pub overdraw: Buffer,
    hiz: Buffer,
    /// The hardware rasterizer's attachment.
    pub canvas: Option<wgpu::TextureView>,
    /// The host's depth, while bind groups may hold it.
    occluder: Option<wgpu::TextureView>,
    /// Counts replacements of anything that is bound.
    pub generation: u64,
}

const STORAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

impl ViewBuffers {
    pub fn new(device: &wgpu::Device) -> Self {
        let uniform = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
        let indirect = BufferUsages::STORAGE | BufferUsages::INDIRECT;
        let empty = || buffer(device, "empty view", 0, STORAGE);
        Self {
            uniform: buffer(device, "view", size_of::<ViewUniform>() as u64, uniform),
            draws: buffer(device, "draws", raster::DRAWS_BYTES, indirect),
            visibility: empty(),
            work: empty(),
            overdraw: empty(),
            hiz: empty(),
            canvas: None,
            occluder: None,
            generation: 0,
        }
    }

    pub fn fit(&mut self, device: &wgpu::Device, sizes: Sizes, most_bytes: u64) {
        // The lists change a little with every instance, so they get slack. The others are cleared
        // whole, so they are exact.
        let held = self.work.size();
        let keeps = (sizes.work..=4 * sizes.work).contains(&held);
        let work = if keeps { held } else { (sizes.work + sizes.work / 8).min(most_bytes & !15) };
        for (held, label, bytes) in [
            (&mut self.visibility, "visibility", sizes.visibility),
            (&mut self.work, "work lists", work.max(sizes.work)),
            (&mut self.hiz, "hi-z", sizes.hiz),
            (&mut self.overdraw, "overdraw", sizes.overdraw),
        ] {
            if held.size() != bytes.max(1).next_multiple_of(16) {
                *held = buffer(device, label, bytes, STORAGE);
                self.generation += 1;
            }
        }
    }

    pub fn fit_canvas(&mut self, device: &wgpu::Device, size: UVec2) {
        let size = wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 };
        if self.canvas.as_ref().is_none_or(|canvas| canvas.texture().size() != size) {
            let texture = device.create_texture(&wgpu::TextureDescriptor {
                label: Some("vgeo canvas"),
                size,
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format: raster::CANVAS_FORMAT,
                usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
                view_formats: &[],
                texture_binding_view_dimension: None,
            });
            self.canvas = Some(texture.create_view(&Default::default()));
        }
    }

    pub fn set_occluder(&mut self, occluder: Option<&wgpu::TextureView>) {
        if self.occluder.as_ref() != occluder {
            self.occluder = occluder.cloned();
            self.generation += 1;
        }
    }

    pub fn binding(&self, number: u32) -> Option<wgpu::BindingResource<'_>> {
        let buffer = match number {
            bindings::VIEW => &self.uniform,
            bindings::VISIBILITY => &self.visibility,
            bindings::WORK => &self.work,
            bindings::DRAWS => &self.draws,
            bindings::HIZ => &self.hiz,
            bindings::OVERDRAW => &self.overdraw,
            bindings::OCCLUDER => {
                return self.occluder.as_ref().map(wgpu::BindingResource::TextureView);
            }
            _ => return None,
        };
        Some(buffer.as_entire_binding())
    }
}
