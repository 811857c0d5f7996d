//! Tests that draw. They need a Vulkan, Metal or DX12 adapter, and fail without one.

mod assets;
mod layers;
mod mistakes;
mod plain;
mod rays;
mod rays_in_tiles;
mod rig;
mod shading;
mod sources;
mod streaming;
mod visibility;
mod warm_up;
