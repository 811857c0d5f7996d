//! The triangles of the ordinary meshes. Each fits the cube of side 1 about the origin.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3};

use crate::scene::Shape;

/// A position and a normal.
pub type Vertex = [Vec3; 2];

const SIDES: u32 = 32;

/// Unindexed, counter-clockwise triangles.
pub fn triangles(shape: Shape) -> Vec<Vertex> {
    let around = |u: f32| Vec3::new((u * TAU).sin(), 0.0, (u * TAU).cos());
    let square = |normal: Vec3, height: f32| {
        let x = Vec3::new(normal.y, normal.z, normal.x);
        sheet(1, 1, move |at| {
            [normal * height + x * (at.x - 0.5) + normal.cross(x) * (at.y - 0.5), normal]
        })
    };
    match shape {
        Shape::Plane => square(Vec3::Y, 0.0),
        Shape::Box => Vec3::AXES
            .into_iter()
            .flat_map(|axis| [axis, -axis])
            .flat_map(|n| square(n, 0.5))
            .collect(),
        Shape::Sphere => sheet(SIDES, SIDES / 2, |at| {
            let normal = around(at.x) * (at.y * PI).sin() - Vec3::Y * (at.y * PI).cos();
            [normal / 2.0, normal]
        }),
        Shape::Cylinder => [
            sheet(SIDES, 1, |at| [(around(at.x) * at.y - Vec3::Y) / 2.0, Vec3::NEG_Y]),
            sheet(SIDES, 1, |at| [around(at.x) / 2.0 + Vec3::Y * (at.y - 0.5), around(at.x)]),
            sheet(SIDES, 1, |at| [(around(at.x) * (1.0 - at.y) + Vec3::Y) / 2.0, Vec3::Y]),
        ]
        .concat(),
    }
}

fn sheet(columns: u32, rows: u32, vertex: impl Fn(Vec2) -> Vertex) -> Vec<Vertex> {
    let corners = (0..columns * rows).flat_map(|cell| {
        [(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)].map(|(x, y)| {
            Vec2::new(
                (cell % columns + x) as f32 / columns as f32,
                (cell / columns + y) as f32 / rows as f32,
            )
        })
    });
    corners.map(vertex).collect()
}
