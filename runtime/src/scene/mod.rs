//! The placed instances, on the CPU and on the GPU, and the cameras that look at them.

mod bvh;
mod camera;
mod instances;
mod matrix;
mod options;
mod rows;
mod slots;

pub(crate) use bvh::{BATCH_INSTANCES, Bvh};
pub use camera::{Camera, DepthOrder};
pub use instances::InstanceId;
pub(crate) use instances::Instances;
pub use matrix::affine;
pub(crate) use options::ShaderUse;
pub use options::{InstanceOptions, MaterialOverride, RasterizerLock, ShaderId};
pub(crate) use rows::{InstanceRow, split_position};
