//! Guesses normals from the triangles around each vertex.
//!
//! A reader must reach the very same guesses, so each operation here is part of the format.

use super::channel::{Lanes, Values};
use super::unfolding::difference;
use glam::{Mat4, Vec3A, Vec4};

/// Adding this leaves the nearest integer in the low bits of an `f32`.
const ROUNDER: f32 = 12_582_912.0;

/// Room to work in, by vertex. Any byte is an index, which spares the checks.
pub struct Guesser {
    points: [Vec3A; 256],
    sums: [Vec3A; 256],
}

impl Default for Guesser {
    fn default() -> Self {
        Self { points: [Vec3A::ZERO; _], sums: [Vec3A::ZERO; _] }
    }
}

impl Guesser {
    /// Fills in the octahedral coordinates, from −1024 to 1024, of each vertex's sum of face normals.
    #[inline(always)]
    pub fn guess(&mut self, positions: &[Lanes], triangles: &[[u8; 3]], guesses: &mut Values) {
        let Self { points, sums } = self;
        let origin = positions.first().copied().unwrap_or_default();
        for ((point, sum), position) in points.iter_mut().zip(&mut *sums).zip(positions) {
            let offset = difference(*position, origin);
            (*point, *sum) = (Vec3A::from_vec4(Vec4::from_array(offset)), Vec3A::ZERO);
        }
        for triangle in triangles {
            let [a, b, c] = triangle.map(usize::from);
            let normal = (points[b] - points[a]).cross(points[c] - points[a]);
            sums[a] += normal;
            sums[b] += normal;
            sums[c] += normal;
        }
        let fours = guesses.as_chunks_mut::<4>().0.iter_mut().zip(sums.as_chunks::<4>().0);
        for (guesses, sums) in fours.take(positions.len().div_ceil(4)) {
            *guesses = octahedral(sums);
        }
    }
}

/// Four at a time.
#[inline(always)]
fn octahedral(sums: &[Vec3A; 4]) -> [Lanes; 4] {
    let [a, b, c, d] = sums.map(|sum| sum.extend(0.0));
    let Mat4 { x_axis: x, y_axis: y, z_axis: z, .. } = Mat4::from_cols(a, b, c, d).transpose();
    let scale = 1024.0 / (x.abs() + y.abs() + z.abs() + 1.0);
    let (x, y) = (x * scale, y * scale);
    let fold = |own: Vec4, other: Vec4| {
        let folded = 1024.0 - other.abs();
        let folded = Vec4::select(own.cmplt(Vec4::ZERO), -folded, folded);
        Vec4::select(z.cmplt(Vec4::ZERO), folded, own) + ROUNDER
    };
    let zero = Vec4::splat(ROUNDER);
    let pairs = Mat4::from_cols(fold(x, y), fold(y, x), zero, zero).transpose().to_cols_array_2d();
    pairs.map(|pair| pair.map(|it| it.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32))
}
