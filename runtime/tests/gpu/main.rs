//! Tests that draw. They need a Vulkan, Metal or DX12 adapter, and fail without one.

mod assets;
mod layers;
mod mistakes;
mod plain;
mod rig;
mod shading;
mod streaming;
mod visibility;
