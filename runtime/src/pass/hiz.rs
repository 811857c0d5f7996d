//! The pyramid of farthest depths that occlusion culling reads.

use super::{Recorder, Stage};
use crate::Error;
use glam::UVec2;
use vgeo_shaders::visibility::{Kernel, OccluderKind};

/// Level 0 is the depth itself; a texel of the last covers 1,024 pixels each way.
pub(crate) const LEVELS: usize = 11;
const LEVELS_A_ROUND: u32 = 5;

/// Depth that the host has already drawn in this frame, with the view's camera.
#[derive(Clone, Copy, Debug)]
pub struct Occluder<'a> {
    /// The depth aspect of a texture with `TEXTURE_BINDING` usage; it may be multisampled.
    pub depth: &'a wgpu::TextureView,
    /// Where the view's viewport starts in it.
    pub origin: UVec2,
}

impl Occluder<'_> {
    pub(crate) fn kind(&self, size: UVec2) -> Result<OccluderKind, Error> {
        let texture = self.depth.texture();
        let end = self.origin.saturating_add(size);
        if !texture.format().has_depth_aspect() {
            Err(Error::InvalidOccluder("its format has no depth"))
        } else if !texture.usage().contains(wgpu::TextureUsages::TEXTURE_BINDING) {
            Err(Error::InvalidOccluder("its texture lacks TEXTURE_BINDING usage"))
        } else if end.x > texture.width() || end.y > texture.height() {
            Err(Error::InvalidOccluder("the viewport reaches outside it"))
        } else if texture.sample_count() > 1 {
            Ok(OccluderKind::Multisampled)
        } else {
            Ok(OccluderKind::Single)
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

pub(crate) fn build(recorder: &mut Recorder, size: UVec2, occluder: OccluderKind) {
    for round in 0..2 {
        let groups = shrunk(size, (round + 1) * LEVELS_A_ROUND);
        recorder.dispatch_2d(Kernel::ReduceDepth(occluder), Stage::FIRST.round(round), groups);
    }
}
