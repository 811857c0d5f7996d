//! The placed instances, on the CPU and on the GPU, and the cameras that look at them.

mod bvh;
mod camera;
mod cut;
mod edits;
mod instances;
mod matrix;
mod model;
mod node;
mod opener;
mod options;
mod placement;
mod reaches;
mod rows;
mod sights;
mod slots;
mod totals;

pub(crate) use bvh::{BATCH_INSTANCES, Bvh};
pub use camera::{Camera, DepthOrder};
pub use instances::InstanceId;
pub(crate) use instances::Instances;
pub use matrix::affine;
pub use node::{NodeRef, PlacedNode};
pub(crate) use options::ShaderUse;
pub use options::{InstanceOptions, MaterialOverride, RasterizerLock, ShaderId};
pub(crate) use rows::{InstanceRow, split_position};
pub(crate) use sights::{Presence, Sight};
