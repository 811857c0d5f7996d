//! Where the eye is, and the boxes that it frames.

pub use vgeo_tools::{Bounds, Pose, clip_from_relative};
