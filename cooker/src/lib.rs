//! Cooks scans, sculpts, CAD and trees into .vgeo virtual geometry.
//!
//! | To | Call |
//! | --- | --- |
//! | keep a cache folder up to date, as from a build script | [`batch::build`] |
//! | read a model file into a [`Scene`] | [`import::load`] |
//! | cook a scene in memory, with progress and cancellation through a [`Monitor`] | [`cook()`] |
//! | summarize or check a cooked file | [`audit`] |
//! | write a cut of a cooked file as an ordinary model | [`export`] |

pub mod audit;
pub mod batch;
mod box_tree;
mod build_error;
mod clean;
mod cook;
pub mod dag;
mod error;
pub mod export;
pub mod import;
mod instances;
mod journal;
mod monitor;
mod pack;
mod paging;
mod scene;
mod settings;
mod swatch;
mod tangents;
pub mod texture;
mod warning;

pub use cook::{BUILDER_VERSION, Cooked, cook, cook_to_vec};
pub use error::CookError;
pub use glam;
pub use journal::Journal;
pub use monitor::{Monitor, Stage};
pub use paging::PagingAllocator;
pub use scene::{Image, ImageData, Material, Mesh, Node, Scene};
pub use settings::{MaterialMaps, Settings, TextureQuality, UpAxis};
pub use tangents::generate_tangents;
pub use vgeo_format as format;
pub use warning::WarningCode;
