//! Inspects and verifies cooked files.
//!
//! ```
//! use vgeo_cook::format::Reader;
//! use vgeo_cook::{Mesh, Scene, Settings, audit, cook_to_vec, glam::Vec3};
//!
//! let scene = Scene::from(Mesh {
//!     positions: vec![Vec3::ZERO, Vec3::X, Vec3::Y],
//!     triangles: vec![[0, 1, 2]],
//!     ..Default::default()
//! });
//! let reader = Reader::new(cook_to_vec(scene.clone(), &Settings::default(), &())?)?;
//! assert_eq!(audit::inspect(&reader).source_triangles, 1);
//! assert!(audit::verify(&reader, Some(scene)).problems.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod costs;
mod inspect;
mod verify;

pub use costs::{GeometryCost, MaterialCost, TextureCost};
pub use inspect::{Bounds, ErrorKind, Inspection, Level, MeshSummary, StandInSummary, inspect};
pub use verify::{Coverage, Measurement, Verification, verify};
