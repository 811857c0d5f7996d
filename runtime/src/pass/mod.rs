//! The passes from instances to a visibility buffer.

pub(crate) mod bindings;
pub(crate) mod crossover;
pub(crate) mod cull;
pub(crate) mod hiz;
pub(crate) mod lists;
pub(crate) mod raster;
mod recorder;

pub(crate) use recorder::{Gpu, Recorder, Stage};

/// The names under which the passes are timed.
pub(crate) mod section {
    pub const INSTANCES: &str = "instances";
    pub const PREFETCH: &str = "prefetch";
    pub const CULL: &str = "cull";
    pub const RASTER: &str = "raster";
    pub const HARDWARE: &str = "hardware raster";
    pub const HIZ: &str = "hi-z";
    pub const RETEST: &str = "retest";
    pub const RASTER_RETESTED: &str = "raster retested";
    pub const RASTER_IDS: &str = "raster ids";
    pub const VISIBILITY: [&str; 7] =
        [CULL, RASTER, HARDWARE, HIZ, RETEST, RASTER_RETESTED, RASTER_IDS];
}

pub(crate) fn buffer(
    device: &wgpu::Device,
    label: &str,
    bytes: u64,
    usage: wgpu::BufferUsages,
) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: Some(&format!("vgeo {label}")),
        size: bytes.max(1).next_multiple_of(16),
        usage,
        mapped_at_creation: false,
    })
}
