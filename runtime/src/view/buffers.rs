//! A view's GPU memory, which follows its size and its lists.

use super::uniform::ViewUniform;
use crate::gpu::{Bind, Binding, Gpu, OutOfMemory, Resource, STORAGE, TextureShape};
use crate::pass::raster;
use glam::UVec2;
use wgpu::{Buffer, BufferUsages};

/// What each of a view's buffers needs, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Sizes {
    pub visibility: u64,
    pub work: u64,
    pub hiz: u64,
    pub overdraw: u64,
    /// In pixels, if the hardware rasterizer runs.
    pub canvas: Option<UVec2>,
}

pub(crate) struct ViewBuffers {
    pub(super) uniform: Buffer,
    pub(super) visibility: Buffer,
    pub(super) work: Buffer,
    pub(super) draws: Buffer,
    pub(super) overdraw: Buffer,
    hiz: Buffer,
    /// The hardware rasterizer's attachment.
    pub(super) canvas: Option<wgpu::TextureView>,
}

impl ViewBuffers {
    pub(super) fn new(gpu: &Gpu) -> Self {
        let indirect = BufferUsages::STORAGE | BufferUsages::INDIRECT;
        let empty = || gpu.buffer("empty view", 0, STORAGE);
        Self {
            uniform: gpu.uniform::<ViewUniform>("view"),
            draws: gpu.buffer("draws", raster::DRAWS_BYTES, indirect),
            visibility: empty(),
            work: empty(),
            overdraw: empty(),
            hiz: empty(),
            canvas: None,
        }
    }

    pub(super) fn fit(&mut self, gpu: &Gpu, sizes: Sizes) -> Result<(), OutOfMemory> {
        // The lists change a little with every instance, so they get slack. The others are cleared
        // whole, so they are exact.
        let (held, most) = (self.work.size(), gpu.capabilities.binding_bytes & !15);
        let keeps = (sizes.work..=4 * sizes.work).contains(&held);
        let work = if keeps { held } else { (sizes.work + sizes.work / 8).min(most) };
        for (held, label, bytes) in [
            (&mut self.visibility, "visibility", sizes.visibility),
            (&mut self.work, "work lists", work.max(sizes.work)),
            (&mut self.hiz, "hi-z", sizes.hiz),
            (&mut self.overdraw, "overdraw", sizes.overdraw),
        ] {
            if held.size() != Gpu::buffer_size(bytes) {
                *held = gpu.try_buffer(label, bytes, STORAGE)?;
            }
        }
        let held = self.canvas.as_ref().map(|it| it.texture().size());
        let held = held.map(|size| UVec2::new(size.width, size.height));
        if let Some(size) = sizes.canvas.filter(|&size| Some(size) != held) {
            let (format, usage) = (raster::CANVAS_FORMAT, wgpu::TextureUsages::RENDER_ATTACHMENT);
            let shape = TextureShape { format, size, layers: None, usage };
            self.canvas = Some(gpu.try_texture("canvas", shape)?);
        }
        Ok(())
    }
}

impl Bind for ViewBuffers {
    fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        Some(Resource::Buffer(match binding {
            Binding::View => &self.uniform,
            Binding::Visibility => &self.visibility,
            Binding::Work => &self.work,
            Binding::Draws => &self.draws,
            Binding::Hiz => &self.hiz,
            Binding::Overdraw => &self.overdraw,
            _ => return None,
        }))
    }
}
