//! Closed surfaces with detail at every scale, like a scan's.

use glam::{Vec2, Vec3};
use rayon::prelude::*;

use crate::Mesh;
use crate::noise::{fractal, noise, octaves_for};
use crate::shapes::{centred, closed_cube, cube_cells, face_point, grid, grid_points, to_sphere};

/// A closed, welded, manifold rock of radius about 1 around the origin, with positions only.
///
/// It has 12 n² triangles. The origin is inside it, and no vertex is nearer to it than 0.3.
pub fn sculpt(triangles: usize, seed: u64) -> Mesh {
    let cells = cube_cells(triangles);
    closed_cube(cells, |point| surface(point, cells, seed))
}

/// [`sculpt`] with normals and vertex colours.
pub fn colored_sculpt(triangles: usize, seed: u64) -> Mesh {
    sculpt(triangles, seed).with_normals().with_colors(|point| {
        let vein = (point.y * 9.0 + 4.0 * fractal(point * 2.0, 4, !seed)).sin() * 0.5 + 0.5;
        Vec3::new(0.85, 0.78, 0.66).lerp(Vec3::new(0.55, 0.27, 0.16), vein * vein)
    })
}

/// [`sculpt`] with normals and six UV charts, whose seams repeat positions and normals exactly.
pub fn sculpt_with_uvs(triangles: usize, seed: u64) -> Mesh {
    let cells = cube_cells(triangles);
    let chart = |face: u32| {
        let mut mesh = patch(face, [0, 0], cells, cells, seed);
        let corner = Vec2::new((face % 3) as f32, (face / 3) as f32);
        let atlas = Vec2::new(3.0, 2.0);
        mesh.uvs = grid_points(cells, cells, |at| (corner + 0.02 + at * 0.96) / atlas);
        mesh
    };
    (0..6).into_par_iter().map(chart).collect::<Vec<_>>().into_iter().collect()
}

/// A square of `side` cells on one face of the sculpt, with normals.
pub(crate) fn patch(face: u32, [u, v]: [u32; 2], side: u32, cells: u32, seed: u64) -> Mesh {
    let on_cube = |at: Vec2| {
        let step = (at * side as f32).round().as_uvec2();
        centred(face_point(face, u + step.x, v + step.y, cells), cells)
    };
    let mut mesh = grid(side, side, |at| surface(on_cube(at), cells, seed));
    mesh.normals = grid_points(side, side, |at| normal(on_cube(at), cells, seed));
    mesh
}

/// Where a point of the cube from -1 to 1 lies on the sculpt.
pub(crate) fn surface(point: Vec3, cells: u32, seed: u64) -> Vec3 {
    along(to_sphere(point), cells, seed)
}

fn along(direction: Vec3, cells: u32, seed: u64) -> Vec3 {
    let lumps = noise(direction * 1.3 + 5.2, seed);
    // Scans mix smooth regions with rough ones, and have creases.
    let roughness = (0.6 + 1.2 * noise(direction * 1.7 - 3.1, seed ^ 1)).clamp(0.15, 1.0);
    let crease = noise(direction * 2.5, seed ^ 2).abs().min(0.15);
    let detail = fractal(direction * 4.0, octaves_for(6.0 / cells as f32), seed ^ 3);
    direction * (0.95 + 0.3 * lumps + 0.35 * crease + 0.07 * roughness * detail).max(0.3)
}

fn normal(point: Vec3, cells: u32, seed: u64) -> Vec3 {
    let direction = to_sphere(point);
    let (x, y) = direction.any_orthonormal_pair();
    let slope = |axis: Vec3| {
        let at = |step: f32| along((direction + axis * step).normalize(), cells, seed);
        at(1.0 / cells as f32) - at(-1.0 / cells as f32)
    };
    slope(x).cross(slope(y)).normalize_or(direction)
}
