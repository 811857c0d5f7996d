//! The area that triangles cover when they are seen from outside, overlap counted once.

use glam::{Vec2, Vec3, Vec3A};

/// A row of a picture is one word.
const SIDE: usize = u64::BITS as usize;
/// The axes of an icosahedron, turned a little so that none lies in a plane of the lattice.
const VIEWS: [Vec3; 6] = [
    Vec3::new(0.12, 0.43, 0.89),
    Vec3::new(-0.04, -0.61, 0.79),
    Vec3::new(0.65, 0.76, 0.03),
    Vec3::new(-0.39, 0.91, 0.13),
    Vec3::new(0.88, -0.18, 0.43),
    Vec3::new(-0.80, 0.07, 0.60),
];

/// The same few pictures of one region, for comparing what is drawn in them.
pub(super) struct Views {
    /// For each view, pixels from a position, as two rows and an offset.
    projections: [([Vec3A; 2], Vec2); VIEWS.len()],
}

impl Views {
    /// With a margin for what grows.
    pub fn around(triangles: &[[Vec3A; 3]]) -> Self {
        let projection = |view: Vec3| {
            let (x, y) = Vec3A::from(view).normalize().any_orthonormal_pair();
            let seen = triangles.as_flattened().iter().map(|p| Vec2::new(p.dot(x), p.dot(y)));
            let (min, max) =
                seen.fold((Vec2::MAX, Vec2::MIN), |(min, max), p| (min.min(p), max.max(p)));
            let scale = SIDE as f32 / (1.3 * (max - min)).max(Vec2::ONE);
            ([x * scale.x, y * scale.y], SIDE as f32 / 2.0 - (min + max) / 2.0 * scale)
        };
        Self { projections: VIEWS.map(projection) }
    }

    /// Summed over the views. A triangle that `masked` marks is taken to be five eighths holes.
    ///
    /// Only the share that overlap hides is sampled. It multiplies the triangles' exact projected
    /// area, so that needles far thinner than a pixel add no noise.
    pub fn covered_area(&self, triangles: &[[Vec3A; 3]], masked: &[bool]) -> f32 {
        let mut covered = 0.0;
        for ([x, y], offset) in self.projections {
            let (mut rows, mut drawn, mut area, mut noise) =
                ([0u64; SIDE], 0, 0.0, 0x2545_f491_4f6c_dd1du64);
            for (triangle, &masked) in
                triangles.iter().zip(masked.iter().chain(std::iter::repeat(&false)))
            {
                let [a, b, c] = triangle.map(|p| Vec2::new(p.dot(x), p.dot(y)) + offset);
                area += (b - a).perp_dot(c - a).abs() * if masked { 0.5 * 0.375 } else { 0.5 };
                for_each_span([a, b, c], |row, mut span| {
                    if masked {
                        noise = noise.wrapping_mul(0x5851_f42d_4c95_7f2d).rotate_left(29) ^ 0x9e37;
                        span &= noise & (noise.rotate_left(21) | noise.rotate_left(43));
                    }
                    drawn += span.count_ones();
                    rows[row] |= span;
                });
            }
            let seen: u32 = rows.iter().map(|row| row.count_ones()).sum();
            covered += area / (x.length() * y.length()) * (seen + 1) as f32 / (drawn + 1) as f32;
        }
        covered
    }
}

/// Visits the rows of a triangle, each with a bit for every whole point inside.
#[inline]
fn for_each_span(mut corners: [Vec2; 3], mut visit: impl FnMut(usize, u64)) {
    for (i, j) in [(0, 1), (1, 2), (0, 1)] {
        if corners[j].y < corners[i].y {
            corners.swap(i, j);
        }
    }
    let [top, middle, bottom] = corners;
    let next_whole = |value: f32| ((value + 1.0) as usize).min(SIDE);
    let across =
        |from: Vec2, to: Vec2, y: f32| from.x + (to.x - from.x) * (y - from.y) / (to.y - from.y);
    let before = |x: f32| ((1u128 << next_whole(x)) - 1) as u64;
    for row in next_whole(top.y)..next_whole(bottom.y) {
        let y = row as f32;
        let short = if y <= middle.y { across(top, middle, y) } else { across(middle, bottom, y) };
        visit(row, before(short) ^ before(across(top, bottom, y)));
    }
}
