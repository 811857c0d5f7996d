//! Assets whose look is not in their shape.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3};

use crate::mesh::opaque;
use crate::model::picture;
use crate::noise::fractal;
use crate::shapes::square_cells;
use crate::{Material, Mesh, Model, plane, sculpt_with_uvs};

/// A flat [`plane`] with a mural in its vertex colours: hard edges, thin lines and gradients.
pub fn painted_wall(triangles: usize, seed: u64) -> Mesh {
    let wall = Mesh { uvs: Vec::new(), ..plane(square_cells(triangles)) };
    wall.with_colors(|point| {
        let from_sun = point.truncate() - Vec2::new(0.3, 0.4);
        let ridge = 0.4 * fractal(Vec3::X * point.x * 1.5, 5, seed) - 0.2;
        if point.abs().max_element() > 0.88 {
            let square = (point * 16.0).floor().element_sum().rem_euclid(2.0);
            Vec3::new(0.1, 0.1, 0.15).lerp(Vec3::new(0.95, 0.9, 0.8), square)
        } else if point.y < ridge {
            let band = ((point.y - ridge) * 30.0).sin().signum() * 0.08;
            Vec3::new(0.15, 0.45 + band, 0.25)
        } else if from_sun.length() < 0.2 || (from_sun.to_angle() * 14.0).sin() > 0.93 {
            Vec3::new(0.95, 0.3, 0.1)
        } else {
            Vec3::new(0.98, 0.85, 0.55).lerp(Vec3::new(0.2, 0.4, 0.8), point.y * 0.5 + 0.5)
        }
    })
}

/// [`sculpt_with_uvs`] with a checked base colour and a normal map of studs, `side` texels square.
pub fn normal_mapped(triangles: usize, side: u32, seed: u64) -> Model {
    let cell = |uv: Vec2| uv * Vec2::new(24.0, 16.0);
    let color = picture(side, |uv| {
        let square = (cell(uv) / 2.0).floor().element_sum() % 2.0;
        opaque(Vec3::new(0.8, 0.7, 0.55).lerp(Vec3::new(0.35, 0.5, 0.6), square))
    });
    let normals = picture(side, |uv| {
        let slope = (cell(uv) * TAU).map(f32::sin) * 0.7;
        opaque(Vec3::new(-slope.x, slope.y, 1.0).normalize() * 0.5 + 0.5)
    });
    let material = Material {
        base_color_image: Some(0),
        normal_image: Some(1),
        roughness: 0.4,
        ..Material::matte("studs", [1.0; 3])
    };
    let mesh = sculpt_with_uvs(triangles, seed);
    Model { mesh, materials: vec![material], images: vec![color, normals] }
}
