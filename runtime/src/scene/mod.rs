//! The placed instances, on the CPU and on the GPU.

mod bvh;
mod instances;
mod options;
mod rows;

pub(crate) use bvh::{BATCH_INSTANCES, Bvh};
pub use instances::InstanceId;
pub(crate) use instances::Instances;
pub use options::{InstanceOptions, MaterialOverride, RasterizerLock};
pub(crate) use rows::split_position;
