//! Turns a view's visibility buffer into what the host asks for.
//!
//! | The host wants | It calls |
//! | --- | --- |
//! | Lit colour among its own meshes | [`Renderer::draw_lit`], or [`Renderer::shade_lit`] |
//! | Its G-buffer filled | [`Renderer::write_gbuffer`] |
//! | Glass and decals over its own lighting | [`Renderer::shade_blended`] |
//! | A material of its own, in either | [`Renderer::create_shader`] |
//! | Its own forward lighting | [`Renderer::set_default_shader`], with [`Lighting::NONE`] |
//! | Depth, or a shadow map | [`Renderer::write_depth`], [`Renderer::write_shadow`] |
//! | What is under the cursor | [`Renderer::pick`] |
//! | The instance and node at every pixel | [`Renderer::write_ids`] |
//! | To see what is wrong | [`Renderer::shade_debug`] |
//!
//! All but `draw_lit` follow a [`Renderer::rasterize`] of the same view in the same frame, and any
//! number of them may. Shading runs in compute. It writes a target directly if that has
//! `STORAGE_BINDING`; otherwise a full-screen pass copies the result.

#[cfg(doc)]
use crate::Renderer;
pub use crate::pass::shade::{
    DebugView, DepthTarget, GBuffer, Hit, IdTarget, LegendEntry, Lighting, NormalEncoding, Pick,
    ShadeError, ShaderDescriptor, Target, Targets, UnknownDebugView, WarmUp,
};
pub use crate::scene::ShaderId;
