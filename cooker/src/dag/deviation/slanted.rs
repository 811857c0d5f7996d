//! Boxes that lie along their triangles. Upright ones around long slivers, as in a fan or a run of
//! pipes, all overlap, and a search would have to measure every triangle.

use glam::{Mat3A, Vec3A};

/// Room for the rounding of `f32`, as a share of the coordinates.
const ROUNDING: f32 = 4.0 * f32::EPSILON;

pub(super) struct SlantedBox {
    box_from_surface: Mat3A,
    min: Vec3A,
    max: Vec3A,
}

impl SlantedBox {
    /// Along the longest edge of the middle triangle, and flat on it.
    pub fn around(triangles: &[[u32; 3]], positions: &[Vec3A]) -> Self {
        let [a, b, c] = triangles[triangles.len() / 2].map(|vertex| positions[vertex as usize]);
        let longer =
            |a: Vec3A, b: Vec3A| if b.length_squared() > a.length_squared() { b } else { a };
        let along = longer(longer(b - a, c - b), a - c).normalize_or(Vec3A::X);
        let across = (b - a).cross(c - a).cross(along).try_normalize();
        let across = across.unwrap_or_else(|| along.any_orthonormal_vector());
        let box_from_surface = Mat3A::from_cols(along, across, along.cross(across)).transpose();
        let (mut min, mut max) = (Vec3A::MAX, Vec3A::MIN);
        for &vertex in triangles.as_flattened() {
            let point = box_from_surface * positions[vertex as usize];
            (min, max) = (min.min(point), max.max(point));
        }
        let margin = ROUNDING * min.abs().max(max.abs()).max_element();
        Self { box_from_surface, min: min - margin, max: max + margin }
    }

    #[inline]
    pub fn distance_squared(&self, point: Vec3A) -> f32 {
        let point = self.box_from_surface * point;
        point.distance_squared(point.clamp(self.min, self.max))
    }
}
