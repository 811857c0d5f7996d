//! `View` of the shaders.

use super::{ClipPlane, ViewSettings};
use crate::gpu::wgsl::view::camera as flag;
use crate::pass::hiz;
use crate::pass::hosted::Hosted;
use crate::pass::lists::LISTS;
use crate::scene::{Camera, DepthOrder, split_position};
use bytemuck::{Pod, Zeroable};
use glam::{DMat4, UVec2};

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct ViewUniform {
    clip_from_world: [f32; 16],
    world_from_clip: [f32; 16],
    previous_clip_from_world: [f32; 16],
    cull_clip_from_world: [f32; 16],
    cull_eye: [f32; 4],
    eye_cell: [i32; 3],
    flags: u32,
    eye_offset: [f32; 3],
    pub pixel_words: u32,
    lod_eye: [f32; 3],
    lod_scale: f32,
    size: UVec2,
    lod_near: f32,
    tau: f32,
    pub ideal_tau: f32,
    pixel_scale: f32,
    pub crossover_px: f32,
    pub instance_count: u32,
    pub sorted_instances: u32,
    pub moved_instances: u32,
    pub fallback_share: u32,
    zero: u32,
    pub occluder_origin: UVec2,
    pub hardware_margin: UVec2,
    reach_per_error: f32,
    grid_step: f32,
    snap_slack: f32,
    pub layers: u32,
    pub depth_slack: [f32; 2],
    mask: u32,
    clip_plane_count: u32,
    clip_planes: [[f32; 4]; ClipPlane::MOST],
    discarding_shaders: [u32; 8],
    moving_shaders: [u32; 8],
    default_shader: [u32; 4],
    hiz_levels: [[u32; 4]; hiz::LEVELS],
    pub lists: [[u32; 4]; LISTS],
}

impl ViewUniform {
    /// Fills in what depends on the cameras alone.
    pub fn new(camera: &Camera, previous: &Camera, settings: &ViewSettings) -> Self {
        let eye = camera.eye();
        let cull = settings.cull_camera.as_ref().unwrap_or(camera);
        let lod = settings.lod_camera.as_ref().unwrap_or(cull);
        let narrow = |matrix: DMat4| matrix.as_mat4().to_cols_array();
        let clip_from_world = camera.clip_from_world(eye);
        let (eye_cell, eye_offset) = split_position(eye);
        let mut uniform = Self {
            clip_from_world: narrow(clip_from_world),
            world_from_clip: narrow(clip_from_world.inverse()),
            previous_clip_from_world: narrow(previous.clip_from_world(eye)),
            cull_clip_from_world: narrow(cull.clip_from_world(eye)),
            cull_eye: cull.homogeneous_eye(eye).as_vec4().into(),
            eye_cell: eye_cell.into(),
            eye_offset: eye_offset.into(),
            lod_eye: (lod.eye() - eye).as_vec3().into(),
            lod_scale: lod.pixel_scale(),
            size: camera.size,
            lod_near: lod.near(),
            pixel_scale: camera.pixel_scale(),
            hiz_levels: hiz::levels(camera.size).0,
            mask: settings.mask,
            ..Self::zeroed()
        };
        for plane in settings.clip_planes.iter().flatten() {
            uniform.clip_planes[uniform.clip_plane_count as usize] = plane.equation(eye);
            uniform.clip_plane_count += 1;
        }
        uniform.set(flag::VIEW_BACK_FACES, settings.back_faces);
        uniform.set(flag::VIEW_ORTHOGRAPHIC, camera.is_orthographic());
        uniform.set(flag::VIEW_MIRRORED, clip_from_world.determinant() < 0.0);
        uniform.set(flag::VIEW_FORWARD_DEPTH, camera.depth == DepthOrder::Forward);
        uniform.set(flag::VIEW_LOD_ORTHOGRAPHIC, lod.is_orthographic());
        uniform
    }

    pub fn set_hosted(&mut self, hosted: &Hosted) {
        (self.discarding_shaders, self.moving_shaders) = (hosted.discarding, hosted.moving);
        self.default_shader[0] = hosted.default_shader.into();
    }

    pub fn set_tau(&mut self, tau: f32) {
        (self.tau, self.reach_per_error) = (tau, (self.lod_scale / tau).min(1e18));
    }

    pub fn tau(&self) -> f32 {
        self.tau
    }

    /// Has compute snap to a grid that a hardware rasterizer with so many sub-pixel bits can follow.
    pub fn set_subpixel_bits(&mut self, bits: u32) {
        /// Steps from a grid point within which rounding errors cannot lead to another.
        const SURE_TO_SNAP: f32 = 0.35;
        let hardware_step = 256.0 / (1u32 << bits) as f32;
        self.grid_step = hardware_step.max(1.0);
        self.snap_slack = SURE_TO_SNAP * hardware_step.min(1.0);
    }

    pub fn set(&mut self, flag: u32, on: bool) {
        self.flags |= flag * u32::from(on);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::{Features, wgsl};

    #[test]
    fn rust_and_wgsl_agree_on_the_layout_of_a_view() {
        let source = wgsl::cull::nodes::CULL_NODES.source(Features::NONE).wgsl;
        let module = naga::front::wgsl::parse_str(&source).unwrap();
        let (_, view) =
            module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some("vgeo_View")).unwrap();
        let naga::TypeInner::Struct { members, span } = &view.inner else { panic!("not a struct") };
        let wgsl: Vec<_> =
            members.iter().map(|it| (it.name.as_deref().unwrap(), it.offset as usize)).collect();

        macro_rules! offsets {
            ($($field:ident)+) => { [$((stringify!($field), std::mem::offset_of!(ViewUniform, $field))),+] };
        }
        let rust = offsets!(
            clip_from_world world_from_clip previous_clip_from_world cull_clip_from_world cull_eye
            eye_cell flags eye_offset pixel_words lod_eye lod_scale size lod_near tau ideal_tau
            pixel_scale crossover_px instance_count sorted_instances moved_instances fallback_share
            zero occluder_origin hardware_margin reach_per_error grid_step snap_slack layers
            depth_slack mask clip_plane_count clip_planes discarding_shaders moving_shaders
            default_shader hiz_levels lists
        );
        assert_eq!(wgsl, rust);
        assert_eq!(*span as usize, size_of::<ViewUniform>());
    }
}
