//! A view's GPU memory, which follows its size and its lists.

use super::uniform::ViewUniform;
use crate::gpu::{Bind, Binding, Features, Gpu, OutOfMemory, Resource, STORAGE, TextureShape};
use crate::pass::raster;
use glam::UVec2;
use wgpu::{Buffer, BufferUsages, TextureView};

/// What each of a view's buffers needs, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Sizes {
    pub visibility: u64,
    pub work: u64,
    pub hiz: u64,
    pub overdraw: u64,
    pub layer_keys: u64,
    pub layer_tails: u64,
    pub layer_ids: Option<TextureShape>,
    pub traced_pixels: Option<TextureShape>,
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
    layer_keys: Buffer,
    layer_tails: Buffer,
    layer_ids: Option<(TextureShape, TextureView)>,
    traced_pixels: Option<(TextureShape, TextureView)>,
    /// The hardware rasterizer's attachment.
    pub(super) canvas: Option<(TextureShape, TextureView)>,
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
            layer_keys: empty(),
            layer_tails: empty(),
            layer_ids: None,
            traced_pixels: None,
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
            (&mut self.layer_keys, "layer keys", sizes.layer_keys),
            (&mut self.layer_tails, "layer tails", sizes.layer_tails),
        ] {
            if held.size() != Gpu::buffer_size(bytes) {
                *held = gpu.try_buffer(label, bytes, STORAGE)?;
            }
        }
        // The canvas stays through frames that do not need it, as while the crossover is measured.
        let canvas = sizes.canvas.map(raster::canvas_shape).or(self.canvas.as_ref().map(|it| it.0));
        for (held, label, shape) in [
            (&mut self.canvas, "canvas", canvas),
            (&mut self.layer_ids, "layer ids", sizes.layer_ids),
            (&mut self.traced_pixels, "traced pixels", sizes.traced_pixels),
        ] {
            if held.as_ref().map(|held| held.0) != shape {
                *held = None;
                *held = shape.map(|it| Ok((it, gpu.try_texture(label, it)?))).transpose()?;
            }
        }
        Ok(())
    }
}

impl Bind for ViewBuffers {
    fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        Some(Resource::Buffer(match binding {
            Binding::View | Binding::PageDefaults => &self.uniform,
            Binding::Visibility => &self.visibility,
            Binding::Work => &self.work,
            Binding::Draws => &self.draws,
            Binding::Hiz => &self.hiz,
            Binding::Overdraw => &self.overdraw,
            Binding::LayerKeys => &self.layer_keys,
            Binding::LayerTails => &self.layer_tails,
            Binding::LayerIds => return self.layer_ids.as_ref().map(|ids| (&ids.1).into()),
            Binding::TracedPixels => return self.traced_pixels.as_ref().map(|it| (&it.1).into()),
            _ => return None,
        }))
    }

    fn features(&self) -> Features {
        Features::LAYERED.when(self.layer_ids.is_some())
    }
}
