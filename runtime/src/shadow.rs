//! Virtual shadow maps for the sun, spot lights and point lights.
//!
//! A view's pixels ask for the pages of 128×128 texels that they will read, at their own resolution.
//! Those are drawn from the cluster hierarchy into one pool, and kept until their light, a caster or
//! its streamed detail changes.
//!
//! | The host | It |
//! | --- | --- |
//! | uses [`Renderer::draw_lit`] | sets [`View::shadows`] |
//! | has lights or casters of its own | also calls [`Renderer::draw_shadows`] |
//! | has lighting of its own | also binds [`View::shadow_buffer`], and imports [`wgsl`] |
//!
//! ```no_run
//! use vgeo::glam::{DVec3, Vec3};
//! use vgeo::shadow::{ShadowLight, ShadowSettings, Shadows};
//! # fn host(vgeo: &mut vgeo::Renderer, view: &mut vgeo::View, camera: vgeo::Camera,
//! #     encoder: &mut vgeo::wgpu::CommandEncoder) -> Result<(), Box<dyn std::error::Error>> {
//!
//! // Once.
//! view.shadows = Some(ShadowSettings::default());
//! let lighting_wgsl = vgeo::shadow::wgsl(1, 0) + "/* the host's own text */";
//!
//! // Each frame.
//! let lights = [ShadowLight::point(DVec3::new(0.0, 3.0, 0.0), 10.0)];
//! let shadows = Shadows { to_sun: Some(Vec3::ONE), lights: &lights, ..Default::default() };
//! vgeo.rasterize(encoder, view, &camera)?;
//! vgeo.draw_shadows(encoder, view, &shadows)?;
//! let at_group_1_binding_0 = view.shadow_buffer();
//! # Ok(()) }
//! ```

pub use crate::pass::shadow::{HostCaster, ShadowLight, ShadowSettings, ShadowStats, Shadows};
#[cfg(doc)]
use crate::renderer::Renderer;
#[cfg(doc)]
use crate::view::View;
pub use vgeo_shaders::shadows::wgsl;
