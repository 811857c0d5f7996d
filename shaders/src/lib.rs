//! The WGSL of the vgeo runtime.
//!
//! `wgsl/` holds [WESL](https://wesl-lang.dev) modules, which state their imports. The build script
//! links them, and turns what it finds into Rust, so that each thing is stated once:
//!
//! | In a module | In Rust |
//! | --- | --- |
//! | An entry point, `fn cull_nodes` in `cull/nodes.wesl` | the [`Shader`] [`wgsl::cull::nodes::CULL_NODES`] |
//! | A resource, `var<storage> batch_bounds`, with no group or number | [`Binding::BatchBounds`], and a [`Slot`] of each shader that uses it |
//! | `@if(ATOMIC64)` | [`Features::ATOMIC64`] |
//! | `const LISTS = 32u;` | [`wgsl::view::lists::LISTS`] |
//!
//! Linking starts every name with `vgeo_`, apart from the four that a host's material uses.

pub mod host;
pub mod rays;
mod shader;
pub mod shading;
pub mod shadows;
pub mod streaming;

use shader::Piece;
pub use shader::{Access, Features, Shader, Slot, SlotKind, Source, Texel};

include!(concat!(env!("OUT_DIR"), "/linked.rs"));
