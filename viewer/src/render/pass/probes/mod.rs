//! Light from a lattice of probes, which [`GlobalIllumination`] computes and [`Baked`] is given.
//!
//! Either writes `probed diffuse` and `probed mirrored`, which `lighting` takes in place of the sky.

mod baked;
mod global_illumination;
mod tracing;

use vgeo::wgpu;

pub use self::baked::Baked;
pub use self::global_illumination::GlobalIllumination;
pub use self::tracing::Tracing;
use super::sky;
use crate::render::kernel::Kernel;

/// The uniform `lattice`.
pub const LATTICE: &str = include_str!("lattice.wgsl");
/// `cube_light` and `light_in_air`. Needs [`sky::WGSL`].
pub const CUBES: &str = concat!(include_str!("lattice.wgsl"), include_str!("cube.wgsl"));
/// `probed`. Needs [`CUBES`] and [`sky::LOOKUP`].
pub const LOOKUP: &str = include_str!("lookup.wgsl");

/// The kernel that reads the probes for each pixel.
fn gather(device: &wgpu::Device) -> Kernel {
    #[rustfmt::skip]
    let names = [
        "frame", "lattice", "probe walls", "probe faces", "probe cubes",
        "sky table", "bilinear", "sky light", "depth", "normal", "orm",
        "probed diffuse", "probed mirrored",
    ];
    Kernel::new(
        device,
        "probes",
        &[sky::LOOKUP, CUBES, LOOKUP, include_str!("gather.wgsl")],
        &names,
    )
}
