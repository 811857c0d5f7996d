//! Surfaces with the flaws that exporters leave.

use glam::{Vec2, Vec3};

use crate::shapes::{grid, to_sphere};
use crate::{Mesh, Random};

/// The same surface with three vertices of its own for each triangle, each moved by up to `jitter`
/// along each axis. Only positions are kept.
pub fn soup(mesh: &Mesh, jitter: f32, seed: u64) -> Mesh {
    let (Mesh { mut positions, triangles, .. }, mut random) =
        (mesh.flat_shaded(), Random::new(seed));
    for position in &mut positions {
        *position += Vec3::from([(); 3].map(|()| random.range(-jitter, jitter)));
    }
    Mesh { positions, triangles, ..Mesh::default() }
}

/// A cube from -1 to 1, or if `round` a sphere, of 24 patches with `cells` to twice as many cells a
/// side, so that they meet in T-junctions.
pub fn patchwork(cells: u32, round: bool, seed: u64) -> Mesh {
    let mut random = Random::new(seed);
    let patch = |index: u32| {
        let (face, corner) = (index / 4, Vec2::new((index % 2) as f32, (index / 2 % 2) as f32));
        let [columns, rows] = [(); 2].map(|()| cells + random.bits() as u32 % (cells + 1));
        grid(columns, rows, |at| {
            let Vec2 { x: u, y: v } = corner + at - 1.0;
            let mut point = if face < 3 { [1.0, u, v] } else { [-1.0, v, u] };
            point.rotate_right(face as usize % 3);
            if round { to_sphere(point.into()) } else { point.into() }
        })
    };
    (0..24).map(patch).collect()
}

/// A shallow, open cone whose tip has every triangle.
pub fn fan(triangles: usize) -> Mesh {
    let count = triangles as u32;
    let rim = (0..count).map(|at| {
        let (sin, cos) = (f64::from(at) / f64::from(count) * std::f64::consts::TAU).sin_cos();
        Vec3::new(cos as f32, 0.0, sin as f32)
    });
    let triangles = (0..count).map(|at| [count, (at + 1) % count, at]).collect();
    Mesh { positions: rim.chain([Vec3::Y * 0.3]).collect(), triangles, ..Mesh::default() }
}
