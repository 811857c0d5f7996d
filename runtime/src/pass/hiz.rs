//! The pyramid of farthest depths that occlusion culling reads.

use crate::Error;
use crate::gpu::wgsl::cull::hiz::{HIZ_ROUND_LEVELS, REDUCE_DEPTH};
use crate::gpu::{Bind, Binding, Features, Gpu, Kernel, Recorder, Resource, Stage};
use glam::UVec2;

/// Level 0 is the depth itself; a texel of the last covers 1,024 pixels each way.
pub(crate) const LEVELS: usize = 11;

/// Depth that the host has already drawn in this frame, with the view's camera.
#[derive(Clone, Copy, Debug)]
pub struct Occluder<'a> {
    /// The depth aspect of one mip and layer of a texture with `TEXTURE_BINDING` usage; it may be multisampled.
    pub depth: &'a wgpu::TextureView,
    /// Where the view's viewport starts in it.
    pub origin: UVec2,
}

impl Occluder<'_> {
    pub(crate) fn check(&self, size: UVec2) -> Result<(), Error> {
        let texture = self.depth.texture();
        let end = self.origin.saturating_add(size);
        if !texture.format().has_depth_aspect() {
            Err(Error::InvalidOccluder("its format has no depth"))
        } else if !texture.usage().contains(wgpu::TextureUsages::TEXTURE_BINDING) {
            Err(Error::InvalidOccluder("its texture lacks TEXTURE_BINDING usage"))
        } else if end.x > texture.width() || end.y > texture.height() {
            Err(Error::InvalidOccluder("the viewport reaches outside it"))
        } else {
            Ok(())
        }
    }
}

impl Bind for Option<&Occluder<'_>> {
    fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        self.filter(|_| binding == Binding::Occluder).map(|occluder| occluder.depth.into())
    }

    fn features(&self) -> Features {
        match self.map(|occluder| occluder.depth.texture().sample_count()) {
            None => Features::NONE,
            Some(1) => Features::OCCLUDER,
            Some(_) => Features::OCCLUDER_MULTISAMPLED,
        }
    }
}

fn shrunk(size: UVec2, level: u32) -> UVec2 {
    size.map(|side| side.div_ceil(1 << level))
}

/// Each level's first texel, width and height; and the texels of all levels.
pub(crate) fn levels(size: UVec2) -> ([[u32; 4]; LEVELS], u32) {
    let mut texels = 0;
    let levels = std::array::from_fn(|level| {
        let size = shrunk(size, level as u32);
        texels += size.element_product();
        [texels - size.element_product(), size.x, size.y, 0]
    });
    (levels, texels)
}

/// Whether `reader` can bind the recorder's occluder. A view does not say what it shows of its texture.
pub(super) fn check_occluder(recorder: &Recorder, reader: &Kernel) -> Result<(), Error> {
    let bind = |rehearsal: &mut Recorder| {
        rehearsal.bind(reader.variant(rehearsal.features).get(), &());
    };
    let cause = "its view must show the depth aspect of one mip and one layer";
    recorder.rehearse(bind).map_err(|_| Error::InvalidOccluder(cause))
}

pub(crate) struct HiZ {
    reduce: Kernel,
}

impl HiZ {
    pub fn new(gpu: &Gpu) -> Self {
        Self { reduce: gpu.lean_kernel(&REDUCE_DEPTH) }
    }

    pub fn check_occluder(&self, recorder: &Recorder) -> Result<(), Error> {
        check_occluder(recorder, &self.reduce)
    }

    pub fn build(&self, recorder: &mut Recorder, size: UVec2) {
        for round in 0..2 {
            recorder.stage = Stage::FIRST.round(round);
            recorder.dispatch_2d(&self.reduce, shrunk(size, (round + 1) * HIZ_ROUND_LEVELS));
        }
    }
}
