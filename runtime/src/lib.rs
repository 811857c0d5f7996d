//! Virtual geometry for any wgpu application.

pub mod asset;
mod camera;
mod device;
mod error;
mod pass;
mod readback;
mod renderer;
mod scene;
pub mod shade;
pub mod stream;
mod texture;
mod timing;
mod view;

pub use camera::{Camera, DepthOrder};
pub use device::{wanted_features, wanted_limits};
pub use error::Error;
pub use pass::hiz::Occluder;
pub use pass::lists::{BinCounts, Counters, Culled};
pub use renderer::{Renderer, RendererDescriptor};
pub use scene::{InstanceId, InstanceOptions, MaterialOverride, RasterizerLock};
pub use texture::TextureStats;
pub use timing::{FrameTimes, PassTime, Timestamps};
pub use view::{DrawnCluster, Snapshot, Visibility};
pub use view::{Raster, View, ViewDescriptor, ViewKind, ViewSettings, ViewStats};

pub use glam;
pub use vgeo_format as format;
pub use wgpu;
