//! Virtual geometry for any wgpu application.

pub mod asset;
pub mod shade;
pub mod stream;
pub mod texture;

pub use glam;
pub use vgeo_format as format;
pub use wgpu;
