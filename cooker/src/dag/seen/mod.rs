//! Measures what is seen, which a distance cannot: coverage, which surface is in front, and light.
//!
//! Triangles are drawn into small pictures from several sides, with their own materials, and the
//! pictures are compared. A [`Portrait`] does this for one group alone, to choose its replacement.
//! The [`review`] does it for the whole asset, where parts hide and show through each other.

mod bake;
mod blocks;
mod film;
mod holes;
mod model;
mod palette;
mod picture;
mod plane;
mod portrait;
mod raster;
mod review;
mod view;

pub(crate) use bake::baked_materials;
pub(super) use bake::{Goal, Subject};
pub(super) use model::Model;
pub(crate) use palette::Palette;
pub(super) use palette::{gamma, linear};
pub(super) use portrait::{Debt, Portrait, Verdict};
pub(crate) use review::MOST_REVIEWED_TRIANGLES;
pub(super) use review::review;
