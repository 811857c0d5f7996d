//! From the visibility buffer to the host's targets.

mod blended;
mod conventions;
mod debug;
mod examples;
mod gbuffer;
mod hooks;
mod host_shaders;
mod ids;
mod shadow_maps;
mod shadows;
pub mod stage;
mod textured;
