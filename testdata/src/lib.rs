//! Seeded generators of meshes and scenes for vgeo's tests, benchmarks and demo.
//!
//! The same arguments give the same output on any number of threads. Y is up, triangles are
//! counter-clockwise, and a requested triangle count is met as nearly as the shape allows.
//!
//! ```
//! let scan = vgeo_testdata::sculpt(5_000, 1);
//! assert_eq!(scan.open_edges(), 0);
//! let mut ply = Vec::new();
//! vgeo_testdata::write_ply(&scan, &mut ply)?;
//! # Ok::<(), std::io::Error>(())
//! ```

mod built;
mod flawed;
mod isosurface;
mod machine;
mod mesh;
mod model;
mod museum;
mod noise;
mod painted;
mod photogrammetry;
mod plants;
mod random;
mod scene;
mod sculpt;
mod shapes;
mod showroom;
mod statue;
mod terrain;
#[cfg(test)]
mod tests;
mod write;

pub use built::{bevelled_part, brick_wall, layers};
pub use flawed::{fan, patchwork, soup};
pub use machine::machine_part;
pub use mesh::Mesh;
pub use model::{Kit, Material, Model, Spot};
pub use museum::save_museum;
pub use painted::{normal_mapped, painted_wall};
pub use photogrammetry::{photogrammetry, photogrammetry_color};
pub use plants::{broadleaf, fence, instanced_tree, pine};
pub use random::Random;
pub use scene::{save_forest, save_world};
pub use sculpt::{colored_sculpt, sculpt, sculpt_with_uvs};
pub use shapes::{cuboid, plane, sphere};
pub use showroom::save_showroom;
pub use statue::{Pose, statue};
pub use terrain::{terrain, terrain_tile};
pub use write::{save_glb, save_kit, save_ply, write_glb, write_ply};

/// The folder of files that vgeo 0.1.0 cooked and drew. Its README describes them.
pub fn version1_folder() -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("version1")
}
