//! Rays on the GPU, on a device with ray queries. No ray-tracing hardware has timed them.
//!
//! The renderer keeps acceleration structures of cuts that it chooses by their distance from an eye.
//! The host traces them in its own compute or fragment shaders, and views may [resolve dense tiles](TileTracing)
//! with them.
//!
//! ```no_run
//! # fn host(vgeo: &mut vgeo::Renderer, encoder: &mut vgeo::wgpu::CommandEncoder, camera: vgeo::Camera, mine: &str)
//! # -> Result<(), vgeo::Error> {
//! // Once.
//! vgeo.set_rays(Some(vgeo::rays::RaySettings::default()))?;
//! let source = vgeo::rays::wgsl(1) + mine;
//! let layout_of_group_1 = vgeo.rays().map(|rays| rays.layout().clone());
//!
//! // Each frame.
//! vgeo.prepare(encoder);
//! let group_1 = vgeo.update_rays(encoder, camera.eye())?;
//! # Ok(()) }
//! ```

pub use crate::pass::rays::{
    FEATURES, RayScene, RaySettings, RayStats, TileTracing, wanted_limits, wgsl,
};
