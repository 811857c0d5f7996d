//! What the host sets, and what it needs of the device and for its shaders.

use super::choice::LEADING_BITS;
use crate::Error;
use crate::gpu::Gpu;
use crate::scene::Camera;

/// What a device needs for rays. wgpu calls it experimental, so the request for the device must allow that.
pub const FEATURES: wgpu::Features = wgpu::Features::EXPERIMENTAL_RAY_QUERY;

/// `limits`, with those on acceleration structures raised to what `adapter` has. By default they are zero.
pub fn wanted_limits(adapter: &wgpu::Adapter, limits: wgpu::Limits) -> wgpu::Limits {
    limits.using_acceleration_structure_values(adapter.limits())
}

/// The text to begin a shader with, for the rays' bind group at `group`. It takes five storage buffers,
/// and only names that start with `vgeo_`. Positions are relative to the eye, and directions have unit length.
///
/// | Function | Returns |
/// | --- | --- |
/// | `vgeo_trace(origin, direction, max_distance)` | the nearest hit, with `is_hit`, `distance` and `position` |
/// | `vgeo_is_blocked(origin, direction, max_distance)` | whether there is any |
/// | `vgeo_hit_surface(hit)` | the `Surface` of the asset's material there |
/// | `vgeo_hit_fragment(hit)` | the `Fragment` that a [material shader](crate::shade::ShaderDescriptor) would get |
/// | `vgeo_ray_start(position, normal)` | where a ray can leave a drawn surface without hitting it |
/// | `vgeo_ray_error(position)` | how far the cuts may lie from the source there |
pub fn wgsl(group: u32) -> String {
    vgeo_shaders::rays::library(group).wgsl
}

/// How fine the cuts that rays hit are, and what they may cost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RaySettings {
    /// The error that a cut may have, as a share of its distance from the eye. The default, 1/256, is
    /// about four pixels at 1080p. An instance whose radius is less than that error is left out.
    pub error_angle: f32,
    /// Within this distance of the eye, in world units, cuts get no finer. They are chosen again each
    /// time that the eye has moved a quarter of it.
    pub near: f32,
    /// Rays hit the instances whose [`mask`](crate::InstanceOptions::mask) shares a bit with this.
    pub mask: u32,
    /// The memory for the cuts' clusters, up to 256 MiB and the device's largest binding. Cuts that would
    /// need more become coarser. The driver's own structures come on top of it.
    pub geometry_bytes: u64,
}

impl Default for RaySettings {
    fn default() -> Self {
        Self { error_angle: 1.0 / 256.0, near: 2.0, mask: u32::MAX, geometry_bytes: 64 << 20 }
    }
}

impl RaySettings {
    /// These, with cuts that meet the threshold of a view, so that it can [trace its dense tiles](super::TileTracing).
    /// The error is rounded, so that small changes of the camera give the same settings.
    #[must_use]
    pub fn fine_enough_for(self, camera: &Camera, tau: f32) -> Self {
        let angle = f32::from_bits((tau / camera.pixel_scale()).to_bits() & LEADING_BITS);
        Self { error_angle: self.error_angle.min(angle.max(2e-9)), ..self }
    }

    pub(super) fn check(&self, gpu: &Gpu) -> Result<(), Error> {
        let cause = if !gpu.device.features().contains(FEATURES) {
            "the device was requested without `vgeo::rays::FEATURES`"
        } else if gpu.limits.max_tlas_instance_count == 0 || gpu.limits.max_blas_geometry_count < 2
        {
            "the device was requested without `vgeo::rays::wanted_limits`"
        } else if ![self.error_angle, self.near].iter().all(|it| (1e-9..1e9).contains(it)) {
            "`error_angle` and `near` must be finite and above zero"
        } else {
            return Ok(());
        };
        Err(Error::InvalidRays(cause))
    }
}
