//! Height fields.

use glam::{Vec2, Vec3};

use crate::Mesh;
use crate::noise::{fractal, octaves_for};
use crate::shapes::{grid, square_cells};

const TILE_SIDE: f32 = 100.0;

/// Open hills, 100 units square and about 20 high, with positions only.
pub fn terrain(triangles: usize, seed: u64) -> Mesh {
    terrain_tile(triangles, [0, 0], seed)
}

/// The tile of an endless terrain that starts at 100 × `tile` in X and Z.
///
/// Neighbours of the same triangle count and seed share their border vertices bit for bit.
pub fn terrain_tile(triangles: usize, tile: [i32; 2], seed: u64) -> Mesh {
    let cells = square_cells(triangles);
    let octaves = octaves_for(2.0 / cells as f32);
    grid(cells, cells, |at| {
        let at = Vec2::new(tile[0] as f32 + at.y, tile[1] as f32 + at.x);
        let height = 12.0 * fractal((at * 2.0).extend(0.5), octaves, seed);
        Vec3::new(at.x * TILE_SIDE, height, at.y * TILE_SIDE)
    })
}
