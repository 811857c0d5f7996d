//! The WGSL of the vgeo runtime, and its composition.

pub mod shading;
pub mod streaming;
pub mod texturing;
