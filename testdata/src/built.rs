//! Made things whose look a distance does not capture: walls of bricks, close layers and bevels.

use glam::{Affine3A, Vec3};

use crate::shapes::{closed_cube, cube_cells};
use crate::{Material, Mesh, Model, Random, cuboid, sphere};

/// A square wall of separate, flat-shaded bricks with joints of 2 mm, which faces +Z.
pub fn brick_wall(triangles: usize, seed: u64) -> Model {
    let (pitch, mut random) = (Vec3::new(0.22, 0.075, 0.1), Random::new(seed));
    let brick = cuboid(pitch - 0.002, 1).flat_shaded();
    let columns = (triangles / 36).isqrt().max(1);
    let place = |index: usize| {
        let (column, row) = ((index % columns) as f32, index / columns);
        let at = Vec3::new(column + (row % 2) as f32 / 2.0, row as f32, random.range(-0.02, 0.02));
        brick.clone().transformed(Affine3A::from_translation(at * pitch))
    };
    let mesh = (0..3 * columns * columns).map(place).collect();
    Model {
        mesh,
        materials: vec![Material::matte("brick", [0.55, 0.25, 0.16])],
        images: Vec::new(),
    }
}

/// A red ball of radius 1 (material 0), and a blue belt (material 1) that lies 0.003 above it.
pub fn layers(triangles: usize) -> Model {
    let mut belt = sphere(triangles * 3 / 5).transformed(Affine3A::from_scale(Vec3::splat(1.003)));
    let height = |&vertex: &u32| belt.positions[vertex as usize].y.abs();
    belt.triangles.retain(|triangle| triangle.iter().all(|vertex| height(vertex) < 0.6));
    let parts = [sphere(triangles * 2 / 3), belt.with_material(1)];
    let mesh = parts.into_iter().map(Mesh::with_normals).collect();
    let materials = [("body", [0.8, 0.08, 0.05]), ("belt", [0.05, 0.15, 0.8])];
    Model {
        mesh,
        materials: materials.map(|(name, rgb)| Material::matte(name, rgb)).into(),
        images: Vec::new(),
    }
}

/// A stack of three glossy blocks with rounded edges and exact normals, as CAD exports them: nearly
/// all triangles are on the bevels, and a flat face has only a few.
pub fn bevelled_part(triangles: usize) -> Model {
    // An odd count leaves one row of cells to span each face.
    let cells = cube_cells(triangles / 3).max(5) | 1;
    let block = |(center, half, radius): (Vec3, Vec3, f32)| {
        let inner = 1.0 / cells as f32;
        let mut mesh = closed_cube(cells, |point| point);
        let outward = |point: &Vec3| (*point - point.signum() * inner).normalize();
        mesh.normals = mesh.positions.iter().map(outward).collect();
        for (point, normal) in mesh.positions.iter_mut().zip(&mesh.normals) {
            *point = center + point.signum() * (half - radius) + *normal * radius;
        }
        mesh
    };
    let blocks = [
        (Vec3::new(0.0, 0.15, 0.0), Vec3::new(1.0, 0.15, 0.7), 0.03),
        (Vec3::new(-0.35, 0.7, 0.0), Vec3::new(0.45, 0.42, 0.5), 0.05),
        (Vec3::new(0.55, 0.5, 0.1), Vec3::new(0.25, 0.22, 0.3), 0.02),
    ];
    let steel = Material { roughness: 0.4, ..Material::matte("paint", [0.6, 0.62, 0.66]) };
    Model {
        mesh: blocks.into_iter().map(block).collect(),
        materials: vec![steel],
        images: Vec::new(),
    }
}
