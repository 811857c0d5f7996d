//! Distances from several points at once to one triangle.
//!
//! Every lane takes the same IEEE operations, with none fused, so the results do not depend on the
//! width of the processor's vectors.

use fearless_simd::{Simd, f32x16, prelude::*};
use glam::{Vec3A, Vec4};
use std::ops::{Add, Mul, Sub};

/// Several numbers that are worked on together.
pub(super) trait Lanes:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Sub<f32, Output = Self>
    + Mul<f32, Output = Self>
{
    fn least(self, other: Self) -> Self;
    fn between_zero_and_one(self) -> Self;
    fn zero_where_positive(self, test: Self) -> Self;
}

impl Lanes for Vec4 {
    #[inline(always)]
    fn least(self, other: Self) -> Self {
        self.min(other)
    }

    #[inline(always)]
    fn between_zero_and_one(self) -> Self {
        self.max(Self::ZERO).min(Self::ONE)
    }

    #[inline(always)]
    fn zero_where_positive(self, test: Self) -> Self {
        Self::select(test.cmpgt(Self::ZERO), Self::ZERO, self)
    }
}

impl<S: Simd> Lanes for f32x16<S> {
    #[inline(always)]
    fn least(self, other: Self) -> Self {
        self.min(other)
    }

    #[inline(always)]
    fn between_zero_and_one(self) -> Self {
        self.max(0.0).min(1.0)
    }

    #[inline(always)]
    fn zero_where_positive(self, test: Self) -> Self {
        test.simd_gt(0.0).select(Self::splat(self.simd, 0.0), self)
    }
}

/// A triangle in an orthonormal frame of its own, where its corners are (0, 0), (`base`, 0) and
/// `apex`. Slivers lose no precision this way.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    origin: Vec3A,
    along: Vec3A,
    across: Vec3A,
    pub normal: Vec3A,
    base: f32,
    apex: [f32; 2],
    /// One over the length of the base, and over the squared lengths of the other two edges.
    reciprocals: [f32; 3],
}

impl Frame {
    #[inline(always)]
    pub fn new([a, b, c]: [Vec3A; 3]) -> Self {
        // Corners are lattice points, so this is far below any length but zero.
        const TINY: f32 = 1e-12;
        let (to_b, to_c) = (b - a, c - a);
        let base = to_b.length();
        let along = if base > TINY { to_b / base } else { Vec3A::X };
        let across = along.cross(to_c).cross(along);
        let height = across.length();
        let across = if height > TINY { across / height } else { along.any_orthonormal_vector() };
        let apex = [along.dot(to_c), height];
        let lengths = Vec3A::new(base, (c - b).length_squared(), to_c.length_squared());
        let reciprocals = (Vec3A::ONE / lengths.max(Vec3A::splat(TINY))).to_array();
        Self { origin: a, along, across, normal: along.cross(across), base, apex, reciprocals }
    }

    /// Squared distances to the triangle, and signed heights above its plane.
    #[inline(always)]
    pub fn measure<L: Lanes>(&self, [x, y, z]: [L; 3]) -> (L, L) {
        let (x, y, z) = (x - self.origin.x, y - self.origin.y, z - self.origin.z);
        let u = x * self.along.x + y * self.along.y + z * self.along.z;
        let v = x * self.across.x + y * self.across.y + z * self.across.z;
        let height = x * self.normal.x + y * self.normal.y + z * self.normal.z;

        let [apex_u, apex_v] = self.apex;
        let (from_b, lean) = (u - self.base, apex_u - self.base);
        let past_base = u - (u * self.reciprocals[0]).between_zero_and_one() * self.base;
        let to_edges = (past_base * past_base + v * v)
            .least(to_segment(from_b, v, [lean, apex_v], self.reciprocals[1]))
            .least(to_segment(u, v, self.apex, self.reciprocals[2]));
        let inside = v.least(v * lean - from_b * apex_v).least(u * apex_v - v * apex_u);
        (to_edges.zero_where_positive(inside) + height * height, height)
    }

    pub fn distance_squared(&self, point: Vec3A) -> f32 {
        self.measure(point.to_array().map(Vec4::splat)).0.x
    }

    /// The weights of the corners at the triangle's nearest point.
    pub fn nearest_weights(&self, point: Vec3A) -> [f32; 3] {
        let offset = point - self.origin;
        let at = glam::Vec2::new(offset.dot(self.along), offset.dot(self.across));
        let corners = [glam::Vec2::ZERO, glam::Vec2::new(self.base, 0.0), self.apex.into()];
        let areas =
            [0, 1, 2].map(|k| (corners[(k + 1) % 3] - at).perp_dot(corners[(k + 2) % 3] - at));
        if areas.iter().all(|&area| area > 0.0) {
            let total: f32 = areas.iter().sum();
            return areas.map(|area| area / total);
        }
        let mut best = (f32::MAX, [1.0, 0.0, 0.0]);
        for k in 0..3 {
            let (from, edge) = (at - corners[k], corners[(k + 1) % 3] - corners[k]);
            let share =
                (from.dot(edge) / edge.length_squared().max(f32::MIN_POSITIVE)).clamp(0.0, 1.0);
            let distance = from.distance_squared(edge * share);
            if distance < best.0 {
                best = (distance, [0.0; 3]);
                (best.1[k], best.1[(k + 1) % 3]) = (1.0 - share, share);
            }
        }
        best.1
    }
}

/// Squared distances in the plane to the segment from the origin to `end`.
#[inline(always)]
fn to_segment<L: Lanes>(u: L, v: L, end: [f32; 2], reciprocal: f32) -> L {
    let share = ((u * end[0] + v * end[1]) * reciprocal).between_zero_and_one();
    let (u, v) = (u - share * end[0], v - share * end[1]);
    u * u + v * v
}

/// The squared distance from a point to the box around a triangle.
#[inline]
pub(super) fn box_distance_squared(point: Vec3A, [a, b, c]: [Vec3A; 3]) -> f32 {
    point.distance_squared(point.max(a.min(b).min(c)).min(a.max(b).max(c)))
}

#[inline]
pub(super) fn area([a, b, c]: [Vec3A; 3]) -> f32 {
    (b - a).cross(c - a).length() / 2.0
}

#[inline]
pub(super) fn longest_edge([a, b, c]: [Vec3A; 3]) -> f32 {
    a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a)).sqrt()
}
