//! A scan specialist's tools for any viewer that is built on [`vgeo`]: camera controls, measuring,
//! sections, looks and a raking light. `vgeo-view` and the `<vgeo-viewer>` element both use them.
//!
//! A host turns its input into [`Command`]s for its [`Tools`], and has a [`Studio`] draw the result.
//!
//! ```no_run
//! use vgeo_tools::{Command, Look, Studio, Tools};
//! # fn frame(
//! #     vgeo: &mut vgeo::Renderer, view: &mut vgeo::View, studio: &mut Studio, tools: &mut Tools,
//! #     encoder: &mut vgeo::wgpu::CommandEncoder, target: &vgeo::wgpu::TextureView,
//! #     statue: vgeo::asset::AssetId,
//! # ) -> Result<(), Box<dyn std::error::Error>> {
//!
//! tools.apply(Command::Look(Look::Clay));
//! vgeo.prepare(encoder);
//! studio.draw(vgeo, encoder, view, &tools.shot, target)?;
//! tools.follow_picks(vgeo, encoder, (view, tools.shot), |_| Some(statue))?;
//! # Ok(()) }
//! ```

mod bounds;
mod controls;
mod link;
mod pose;
mod probe;
mod ruler;
mod setup;
mod shot;
mod studio;
mod texture;
mod tools;

pub use bounds::Bounds;
pub use controls::{Gesture, Mode};
pub use link::{Link, LinkError};
pub use pose::{Pose, clip_from_relative};
pub use probe::PickError;
pub use ruler::{Distance, Point, format_length};
pub use setup::{Cut, Light, Look, Section, Setup, is_textured_scan};
pub use shot::Shot;
pub use studio::Studio;
pub use texture::plain_texture;
pub use tools::{Command, Side, Tools};
