//! The passes from instances to a visibility buffer, and from that to the host's targets. Each owns
//! its pipelines, and borrows a frame: a [`Recorder`](crate::gpu::Recorder).

pub(crate) mod crossover;
mod cull;
pub(crate) mod hiz;
pub(crate) mod hosted;
pub(crate) mod lists;
mod picture;
pub(crate) mod precision;
pub(crate) mod raster;
pub(crate) mod rays;
pub(crate) mod shade;
pub(crate) mod shadow;
pub(crate) mod unshaded;
mod visibility;

pub(crate) use picture::Picture;
pub(crate) use visibility::{Plan, VisibilityPasses};
