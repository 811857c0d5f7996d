//! The museum's stonework, with normals and vertex colours.

use std::f32::consts::PI;

use glam::{Vec2, Vec3, vec3};

use crate::noise::{fractal, noise};
use crate::shapes::{closed_cube, cube_cells, lathe, loft};
use crate::{Mesh, Random};

/// From one column to the next, and the side of a square of paving.
pub const BAY: f32 = 4.0;
pub const PEDESTAL_HEIGHT: f32 = 1.1;
const COLUMN_HEIGHT: f32 = 4.4;
const GALLERY_DEPTH: f32 = 4.0;
pub const LIMESTONE: Vec3 = vec3(0.86, 0.78, 0.65);
const TERRACOTTA: Vec3 = vec3(0.7, 0.38, 0.25);

/// Lays weathered blocks, each of a slightly different colour.
pub struct Mason {
    pub mesh: Mesh,
    random: Random,
    cells: u32,
}

impl Mason {
    pub fn new(triangles_per_block: usize) -> Self {
        let cells = cube_cells(triangles_per_block).max(3);
        Self { mesh: Mesh::default(), random: Random::new(1), cells }
    }

    pub fn block(&mut self, min: [f32; 3], max: [f32; 3], color: Vec3) {
        self.bent_block(min, max, color, |point| point);
    }

    /// A box with chamfered edges, moved by `bend`.
    fn bent_block(
        &mut self,
        min: [f32; 3],
        max: [f32; 3],
        color: Vec3,
        bend: impl Fn(Vec3) -> Vec3,
    ) {
        let (min, max) = (Vec3::from(min), Vec3::from(max));
        let chamfer = ((max - min).min_element() / 4.0).min(0.015);
        let inner = 1.0 - 2.0 / self.cells as f32;
        let mut block = closed_cube(self.cells, |point| point);
        let carve = |point: &Vec3| {
            let core = (*point / inner).clamp(Vec3::NEG_ONE, Vec3::ONE);
            let core = min.midpoint(max) + core * ((max - min) / 2.0 - chamfer);
            let outward = point.trunc().normalize();
            let at = core + outward * chamfer * (1.0 + 0.1 * fractal(core * 6.0, 4, 7));
            // Normals from the triangles would carry the chamfer's slope across the faces.
            let (x, y) = outward.any_orthonormal_pair();
            let [x, y] = [x, y].map(|axis| bend(at + axis * 0.01) - bend(at));
            (bend(at), x.cross(y).normalize_or(outward))
        };
        (block.positions, block.normals) = block.positions.iter().map(carve).unzip();
        self.paint(block, color);
    }

    fn add(&mut self, stone: Mesh, color: Vec3) {
        self.paint(stone.with_normals(), color);
    }

    fn paint(&mut self, stone: Mesh, color: Vec3) {
        let tint = color * self.random.range(0.92, 1.04);
        let paint = |point: Vec3| tint * (1.0 + 0.05 * fractal(point * vec3(2.0, 0.8, 2.0), 5, 9));
        self.mesh.append(&stone.with_colors(paint));
    }
}

/// A fluted column that stands on the origin.
pub fn column(triangles: usize) -> Mesh {
    let mut mason = Mason::new(triangles / 20);
    mason.block([-0.46, 0.0, -0.46], [0.46, 0.3, 0.46], LIMESTONE);
    mason.block([-0.46, COLUMN_HEIGHT - 0.16, -0.46], [0.46, COLUMN_HEIGHT, 0.46], LIMESTONE);
    let sides = 20 * ((triangles as f32 / 600.0).sqrt() as u32).max(4);
    let rings = (triangles as u32 / 4 / sides).max(4);
    let shaft = loft(rings, sides, |ring, around| {
        let along = ring as f32 / (rings - 1) as f32;
        let point = vec3(around.x, 0.0, -around.y);
        let flute = (around.to_angle() * 10.0).sin().abs();
        let wear = 0.002 * noise(point * 5.0 + Vec3::Y * along * 50.0, 2);
        point * (0.32 - 0.05 * along * along - 0.028 * flute + wear) + Vec3::Y * (0.5 + 3.4 * along)
    });
    mason.add(shaft, LIMESTONE);
    for [radius, height, thickness] in
        [[0.37, 0.37, 0.07], [0.33, 0.48, 0.045], [0.27, 3.88, 0.035]]
    {
        let bead = |step: u32| {
            let (sin, cos) = (step as f32 / 8.0 * PI).sin_cos();
            [radius + sin * thickness, height - cos * thickness]
        };
        mason.add(lathe(&(0..=8).map(bead).collect::<Vec<_>>(), sides), LIMESTONE);
    }
    let capital = loft(rings.max(12), sides, |ring, around| {
        let along = ring as f32 / (rings.max(12) - 1) as f32;
        let leaf = (around.to_angle() * 8.0).sin().abs() * (along * PI).sin();
        let radius = 0.27 + 0.16 * along * along + 0.05 * leaf;
        vec3(around.x * radius, 3.9 + 0.35 * along, -around.y * radius)
    });
    mason.add(capital, LIMESTONE);
    mason.mesh
}

/// One bay of the gallery, which faces +Z: an arch between columns at X = ±2, a cornice, a tiled
/// roof and the back wall.
pub fn bay(triangles: usize) -> Mesh {
    const VOUSSOIRS: u32 = 13;
    const TOP: f32 = 6.7;
    let mut mason = Mason::new(triangles / 130);
    let half = BAY / 2.0;
    for index in 0..VOUSSOIRS {
        let [from, to] = [index, index + 1].map(|end| end as f32 / VOUSSOIRS as f32 * PI * 1.8);
        let proud = if index == VOUSSOIRS / 2 { 0.1 } else { 0.0 };
        let (min, max) = ([from, 1.6 - proud, -0.38], [to, half + proud * 2.0, 0.38 + proud]);
        mason.bent_block(min, max, LIMESTONE, |point| {
            let at = Vec2::from_angle(PI - point.x / 1.8) * point.y;
            vec3(at.x, at.y + COLUMN_HEIGHT, point.z)
        });
    }
    for course in 0..5 {
        let [low, high] = [course, course + 1].map(|end| end as f32 * (TOP - COLUMN_HEIGHT) / 5.0);
        // Each course of the spandrel ends inside the arch's ring.
        let reach = |height: f32| (1.8f32.powi(2) - height * height).max(0.0).sqrt();
        for side in [-1.0f32, 1.0] {
            let (min, max) = ([side.min(0.0), low, -0.3], [side.max(0.0), high, 0.3]);
            mason.bent_block(min, max, LIMESTONE * 0.96, |point| {
                let inner = reach(point.y);
                vec3(side * inner + point.x * (half - inner), point.y + COLUMN_HEIGHT, point.z)
            });
        }
    }
    for [low, high, out] in
        [[0.0, 0.22, 0.42], [0.22, 0.62, 0.34], [0.62, 0.78, 0.66], [0.78, 0.9, 0.76]]
    {
        mason.block([-half, TOP + low, -GALLERY_DEPTH], [half, TOP + high, out], LIMESTONE);
    }
    for index in 0..12 {
        let x = (index as f32 + 0.5) / 12.0 * BAY - half;
        mason.block([x - 0.09, TOP + 0.42, 0.3], [x + 0.09, TOP + 0.62, 0.54], LIMESTONE);
        let (min, max) = ([x - 0.16, 0.0, -GALLERY_DEPTH], [x + 0.16, 0.14, 0.85]);
        mason.bent_block(min, max, TERRACOTTA, |point| {
            let ridge = 0.08 - 4.0 * (point.x - x).powi(2);
            point + Vec3::Y * (TOP + 0.88 + ridge + (0.85 - point.z) * 0.3)
        });
    }
    let back = -GALLERY_DEPTH;
    mason.block([-half, 0.0, back - 0.4], [half, TOP + 2.3, back], vec3(0.6, 0.3, 0.24));
    mason.block([-half, 0.0, back], [half, 1.2, back + 0.08], LIMESTONE * 0.9);
    mason.block([half - 0.3, 0.0, back], [half + 0.3, TOP, back + 0.16], LIMESTONE);
    mason.mesh
}

/// A square of flagstones about the origin, whose top is at height 0.
pub fn paving(triangles: usize) -> Mesh {
    let mut mason = Mason::new(triangles / 25);
    let edges = [-2.0, -1.65, -0.55, 0.55, 1.65, 2.0];
    for (x, z) in (0..25).map(|index| (index % 5, index / 5)) {
        let color = match (x % 4, z % 4) {
            (0, 0) => vec3(0.56, 0.33, 0.26),
            (0, _) | (_, 0) => vec3(0.52, 0.5, 0.48),
            _ => vec3(0.74, 0.69, 0.61),
        };
        mason.block([edges[x], -0.2, edges[z]], [edges[x + 1], 0.0, edges[z + 1]], color);
    }
    mason.mesh
}

/// A moulded pedestal that stands on the origin.
pub fn pedestal(triangles: usize) -> Mesh {
    let mut mason = Mason::new(triangles / 5);
    let courses = [
        [0.0, 0.16, 0.6],
        [0.16, 0.24, 0.53],
        [0.24, 0.92, 0.44],
        [0.92, 1.0, 0.49],
        [1.0, PEDESTAL_HEIGHT, 0.55],
    ];
    for [low, high, half] in courses {
        mason.block([-half, low, -half], [half, high, half], vec3(0.7, 0.66, 0.6));
    }
    mason.mesh
}
