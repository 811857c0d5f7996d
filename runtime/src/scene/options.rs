//! What the host can set on an instance.

use crate::asset::AssetId;
use crate::gpu::RendererId;
use glam::Vec4;

/// How an instance is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InstanceOptions {
    /// False hides it in every view.
    pub enabled: bool,
    /// Multiplies its errors: above 1 it is drawn finer, below 1 coarser. Kept to 8 bits.
    pub error_scale: f32,
    /// Draws only its coarsest level.
    pub force_root: bool,
    /// Keeps it on one rasterizer in views whose [`Raster`](crate::Raster) is `Auto`.
    pub rasterizer: Option<RasterizerLock>,
    /// False hides it in shadow views.
    pub casts_shadow: bool,
    /// A view draws it if its own [`mask`](crate::ViewSettings::mask) shares a bit with this. The
    /// default is 1.
    pub mask: u32,
    /// Replaces all its materials, from when that material's asset is ready.
    pub material: Option<MaterialOverride>,
    /// The shader that shades it.
    pub shader: ShaderId,
    /// How far, in world units, its shader's `vgeo_offset` may move a vertex. A longer offset is
    /// shortened to this, and at 0 that function is not called.
    pub max_offset: f32,
    /// The host's own numbers, which its material shader receives.
    pub data: Vec4,
}

impl Default for InstanceOptions {
    fn default() -> Self {
        Self {
            enabled: true,
            error_scale: 1.0,
            force_root: false,
            rasterizer: None,
            casts_shadow: true,
            mask: 1,
            material: None,
            shader: ShaderId::default(),
            max_offset: 0.0,
            data: Vec4::ZERO,
        }
    }
}

impl InstanceOptions {
    /// [`Self::max_offset`], finite and not negative.
    pub(crate) fn offset_bound(&self) -> f32 {
        if self.max_offset > 0.0 { self.max_offset.min(1e15) } else { 0.0 }
    }
}

/// For each material shader, the enabled rows that name it, and those of them that it may move.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ShaderUse([[u32; 2]; 256]);

impl Default for ShaderUse {
    fn default() -> Self {
        Self([[0; 2]; 256])
    }
}

impl ShaderUse {
    /// Adds a row or, with a `sign` of -1, takes it away.
    pub fn count(&mut self, shader: u8, may_move: bool, sign: i32) {
        let [named, moved] = &mut self.0[usize::from(shader)];
        *named = named.wrapping_add_signed(sign);
        *moved = moved.wrapping_add_signed(sign * i32::from(may_move));
    }

    pub fn is_named(&self, shader: u8) -> bool {
        self.0[usize::from(shader)][0] > 0
    }

    pub fn may_move(&self, shader: u8) -> bool {
        self.0[usize::from(shader)][1] > 0
    }
}

/// One of the two rasterizers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RasterizerLock {
    /// The GPU's own.
    Hardware,
    /// The one in compute shaders.
    Compute,
}

/// A material of any open asset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MaterialOverride {
    /// The asset that has it.
    pub asset: AssetId,
    /// Its index in that asset's materials. One past their end overrides nothing.
    pub material: u32,
}

/// A material shader, for [`InstanceOptions::shader`]. The default is the built-in one, which shows
/// an asset's own materials, unless the renderer has been
/// [given another](crate::Renderer::set_default_shader).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ShaderId {
    pub(crate) renderer: RendererId,
    pub(crate) number: u8,
}
