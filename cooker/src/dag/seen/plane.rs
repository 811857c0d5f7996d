//! Places on a projected triangle.

use glam::{Vec2, Vec3A, Vec3Swizzles};

/// The weights of a projected triangle's corners, across the picture.
pub(super) struct Plane {
    first: Vec2,
    per_column: Vec3A,
    per_row: Vec3A,
    pub doubled_area: f32,
}

impl Plane {
    #[inline(always)]
    pub fn new([a, b, c]: [Vec3A; 3]) -> Self {
        let doubled_area = (b - a).xy().perp_dot((c - a).xy());
        let per_column = Vec3A::new(b.y - c.y, c.y - a.y, a.y - b.y) / doubled_area;
        let per_row = Vec3A::new(c.x - b.x, a.x - c.x, b.x - a.x) / doubled_area;
        Self { first: a.xy(), per_column, per_row, doubled_area }
    }

    #[inline(always)]
    pub fn weights(&self, place: Vec2) -> Vec3A {
        let offset = place - self.first;
        Vec3A::X + self.per_column * offset.x + self.per_row * offset.y
    }

    /// How the weights grow with each column, and with each row.
    pub fn slopes(&self) -> [Vec3A; 2] {
        [self.per_column, self.per_row]
    }

    /// The area of a sample among these UVs.
    #[inline(always)]
    pub fn uv_area(&self, [a, b, c]: [Vec2; 3]) -> f32 {
        ((b - a).perp_dot(c - a) / self.doubled_area).abs()
    }
}

#[inline(always)]
pub(super) fn blend<T>([a, b, c]: [T; 3], weights: Vec3A) -> T
where
    T: std::ops::Mul<f32, Output = T> + std::ops::Add<Output = T>,
{
    a * weights.x + b * weights.y + c * weights.z
}
