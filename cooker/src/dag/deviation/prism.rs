//! The quick proof that a coarse triangle is near a finer surface.
//!
//! Look along the triangle's normal, and flood the surface across every edge that passes over the
//! triangle. If no such edge is open, the number of flooded triangles over a point has one parity
//! everywhere. If that is odd, every point has the surface straight above or below it, no farther
//! than the greatest height within the prism.
//!
//! A triangle that ends at a crease or a border has a wall or an open edge just inside its outline.
//! So where the proof fails, it is tried on the triangle's *core*, whose corners are drawn in by a
//! share of the limit. No point of the triangle is farther than that from the core.

use super::cover::lane_of_greatest;
use super::surface::{NONE, Surface};
use super::witnesses::Witnesses;
use crate::dag::triangle::longest_edge;
use glam::{Mat4, Vec3, Vec3A, Vec4, Vec4Swizzles};

/// The prism is narrower by this share of the triangle, so that a shared border passes outside it.
const INSET: f32 = 2e-5;
/// Where the layers are counted: off centre, so that no edge of a regular grid passes through.
const PROBE: Vec3 = Vec3::new(0.319_7, 0.347_1, 0.333_2);
/// The corners of a core move by this share of the limit, which leaves 0.8 of it for the height.
const CORE_SHIFT: f32 = 0.6;
const MAX_STEPS_TO_PROBE: usize = 40;
/// The lanes that hold a triangle's corners or edges.
const THREE: u32 = 0b111;

/// Maps a point to its three barycentric coordinates, less the inset, and its height.
struct Prism {
    origin: Vec3A,
    columns: [Vec4; 3],
}

/// A triangle as seen along a prism.
struct Shadow {
    /// Each barycentric coordinate, with a lane for each corner.
    coordinates: [Vec4; 3],
    /// For each corner of the prism, which side of each edge it is on.
    lines: [Vec4; 3],
    heights: Vec4,
    /// Whether all of it is over the prism's triangle.
    is_inside: bool,
    /// For each edge, which side of it the probe is on. Reversing an edge negates this exactly.
    sides: Vec4,
    /// A bit for each edge that passes over the prism's triangle.
    passing: u32,
}

impl Prism {
    fn over([a, b, c]: [Vec3A; 3]) -> Option<Self> {
        let normal = (b - a).as_dvec3().cross((c - a).as_dvec3()).as_vec3a();
        let area = normal.length();
        // Across a thinner sliver, the coordinates would be mostly rounding.
        if area <= 1e-4 * (b - a).length_squared().max((c - a).length_squared()) {
            return None;
        }
        let normal = normal / area;
        let (to_b, to_c) = ((c - a).cross(normal) / area, normal.cross(b - a) / area);
        let [first, to_b, to_c, normal] =
            [-to_b - to_c, to_b, to_c, normal].map(|row| row.extend(0.0));
        let columns = Mat4::from_cols(first, to_b, to_c, normal).transpose();
        Some(Self { origin: a, columns: [columns.x_axis, columns.y_axis, columns.z_axis] })
    }

    #[inline(always)]
    fn map(&self, point: Vec3A) -> Vec4 {
        let offset = point - self.origin;
        let [x, y, z] = self.columns;
        x * offset.x + y * offset.y + z * offset.z + Vec4::new(1.0 - INSET, -INSET, -INSET, 0.0)
    }

    #[inline(always)]
    fn shadow(&self, [a, b, c]: [Vec3A; 3]) -> Shadow {
        let [a, b, c] = [self.map(a), self.map(b), self.map(c)];
        // From here a lane is an edge, which runs from one corner to the next.
        let Mat4 { x_axis: u, y_axis: v, z_axis: w, w_axis: heights } =
            Mat4::from_cols(a, b, c, a).transpose();
        let (to_u, to_v, to_w) = (u.yzxy(), v.yzxy(), w.yzxy());
        // The coefficients of an edge's line are its values at the prism's corners.
        let line = [v * to_w - w * to_v, w * to_u - u * to_w, u * to_v - v * to_u];
        let beside = u.max(to_u).min(v.max(to_v)).min(w.max(to_w)).cmplt(Vec4::ZERO);
        let misses = line[0].min(line[1]).min(line[2]).cmpgt(Vec4::ZERO)
            | line[0].max(line[1]).max(line[2]).cmplt(Vec4::ZERO);
        Shadow {
            coordinates: [u, v, w],
            lines: line,
            heights,
            is_inside: u.min(v).min(w).cmpge(Vec4::ZERO).all(),
            sides: line[0] * PROBE.x + line[1] * PROBE.y + line[2] * PROBE.z,
            passing: !(beside | misses).bitmask(),
        }
    }
}

impl Shadow {
    /// Whether some point within the prism is higher or lower than `room`.
    ///
    /// The extremes are at the ends of the edges once those are clipped to the prism (Liang and
    /// Barsky 1984), or where the prism's corners pierce the triangle.
    #[inline(always)]
    fn exceeds_inside(&self, room: f32) -> bool {
        /// An edge that grazes a corner of the prism counts, whichever way that was rounded.
        const GRAZING: f32 = 1e-4;
        let (mut enters, mut leaves, mut lowest) = (Vec4::ZERO, Vec4::ONE, Vec4::MAX);
        for from in self.coordinates {
            let to = from.yzxy();
            let crossing = from / (from - to);
            enters = Vec4::select(from.cmplt(Vec4::ZERO), enters.max(crossing), enters);
            leaves = Vec4::select(to.cmplt(Vec4::ZERO), leaves.min(crossing), leaves);
            lowest = lowest.min(from.max(to));
        }
        let rise = self.heights.yzxy() - self.heights;
        let ends = (self.heights + rise * enters).abs().max((self.heights + rise * leaves).abs());
        let passes = lowest.cmpge(Vec4::ZERO) & enters.cmple(leaves + GRAZING);

        // From here a lane is a corner of the prism, and an edge weighs the corner across from it.
        let [first, second, third] = self.lines;
        let Mat4 { x_axis: of_c, y_axis: of_a, z_axis: of_b, .. } =
            Mat4::from_cols(first, second, third, first).transpose();
        let pierces =
            of_a.min(of_b).min(of_c).cmpge(Vec4::ZERO) | of_a.max(of_b).max(of_c).cmple(Vec4::ZERO);
        let weighted = of_a * self.heights.x + of_b * self.heights.y + of_c * self.heights.z;
        let is_far = weighted.abs().cmpgt((of_a + of_b + of_c).abs() * room);
        (passes & ends.cmpgt(Vec4::splat(room)) | pierces & is_far).any()
    }
}

/// The triangle with each corner moved towards its incentre, by `shift` or by half of the way.
#[cold]
fn core_of(corners @ [a, b, c]: [Vec3A; 3], shift: f32) -> [Vec3A; 3] {
    let sides = Vec3A::new(b.distance(c), c.distance(a), a.distance(b));
    let incentre = a + ((b - a) * sides.y + (c - a) * sides.z) / sides.element_sum().max(1e-6);
    corners.map(|corner| corner + ((incentre - corner) / 2.0).clamp_length_max(shift))
}

/// A coarse triangle that a triangle of the surface lies over, and in the lowest bit whether it
/// lies wholly over it within the limit, which proves the other direction for it as well.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Overlap(u32);

impl Overlap {
    pub const NONE: Self = Self(u32::MAX - 1);

    #[inline]
    pub fn wholly_over(self) -> Option<usize> {
        (self.0 & 1 == 1).then_some(self.0 as usize >> 1)
    }

    /// The one that says more.
    #[inline]
    pub fn or(self, other: Self) -> Self {
        if self == Self::NONE || other.0 & 1 > self.0 & 1 { other } else { self }
    }

    #[inline]
    pub fn partly_over(self) -> Option<u32> {
        (self != Self::NONE).then_some(self.0 >> 1)
    }
}

pub(super) struct Flood<'a> {
    /// One for each triangle of the surface.
    pub overlaps: Vec<Overlap>,
    /// Rises with each success and falls with each failure. On thin wires the proof seldom works.
    credit: i32,
    surface: &'a Surface,
    /// Has a last entry that stands for the outside of open edges.
    visited: Vec<u32>,
    stamp: u32,
    queue: Vec<u32>,
}

impl<'a> Flood<'a> {
    pub fn new(surface: &'a Surface) -> Self {
        let count = surface.triangles.len();
        Self {
            overlaps: vec![Overlap::NONE; count],
            credit: 64,
            surface,
            visited: vec![0; count + 1],
            stamp: 0,
            queue: vec![0; count + 2],
        }
    }

    /// Whether this proof shows that a coarse triangle is within `limit`. `near` is a triangle of
    /// the surface to start from, and is moved nearer.
    #[inline(always)]
    pub fn proves(
        &mut self,
        corners: [Vec3A; 3],
        coarse: usize,
        near: &mut u32,
        limit: f32,
        witnesses: &mut Witnesses,
    ) -> bool {
        let tried = self.credit > 0 || coarse.is_multiple_of(16);
        let mut proven = false;
        for shift in [0.0, CORE_SHIFT * limit] {
            if tried && !proven {
                proven = self.flood((corners, shift), coarse, near, limit, witnesses);
            }
        }
        self.credit = (self.credit + if proven { 4 } else { -i32::from(tried) }).clamp(0, 64);
        proven
    }

    #[inline(always)]
    fn flood(
        &mut self,
        (corners, shift): ([Vec3A; 3], f32),
        coarse: usize,
        near: &mut u32,
        limit: f32,
        witnesses: &mut Witnesses,
    ) -> bool {
        let core = if shift > 0.0 { core_of(corners, shift) } else { corners };
        let Some(prism) = Prism::over(core) else { return false };
        let Some(seed) = self.over_probe(&prism, *near) else { return false };
        let limit = limit - 4.0 * INSET * longest_edge(corners);
        self.stamp += 1;
        let (surface, stamp, visited, queue) =
            (self.surface, self.stamp, &mut self.visited[..], &mut self.queue[..]);
        let outside = surface.triangles.len();
        (visited[seed as usize], queue[0]) = (stamp, seed);
        let (mut done, mut queued, mut odd) = (0, 1, false);
        let (mut slack, mut room) = (f32::NAN, 0.0);
        while done < queued {
            let triangle = queue[done] as usize;
            done += 1;
            if triangle == outside {
                return false;
            }
            if surface.slack[triangle] != slack {
                slack = surface.slack[triangle];
                if limit - slack < shift {
                    return false;
                }
                room = ((limit - slack).powi(2) - shift * shift).sqrt();
            }
            let shadow = prism.shadow(surface.corners(triangle));
            if shadow.heights.abs().cmpgt(Vec4::splat(room)).any() && shadow.exceeds_inside(room) {
                return false;
            }
            self.overlaps[triangle] = Overlap((coarse as u32) << 1 | u32::from(shadow.is_inside));
            if shadow.is_inside {
                witnesses.consider(coarse, shadow.heights, |corner| {
                    surface.corners(triangle)[corner % 3]
                });
            }
            let positive = shadow.sides.cmpgt(Vec4::ZERO).bitmask() & THREE;
            odd ^= (positive == 0) | (positive == THREE);
            // Written without branches, which no processor could predict.
            for (edge, &neighbour) in surface.neighbours[triangle].iter().enumerate() {
                let neighbour = outside.min(neighbour as usize);
                let enters = (shadow.passing >> edge & 1 == 1) & (visited[neighbour] != stamp);
                visited[neighbour] =
                    std::hint::select_unpredictable(enters, stamp, visited[neighbour]);
                queue[queued] = neighbour as u32;
                queued += usize::from(enters);
            }
        }
        *near = seed;
        odd
    }

    /// Walks to a triangle that lies over the probe.
    #[inline(always)]
    fn over_probe(&self, prism: &Prism, mut triangle: u32) -> Option<u32> {
        let mut behind = NONE;
        for _ in 0..MAX_STEPS_TO_PROBE {
            let sides = prism.shadow(self.surface.corners(triangle as usize)).sides;
            let sides = sides * sides.truncate().element_sum().signum();
            if sides.cmpge(Vec4::ZERO).all() {
                return Some(triangle);
            }
            let next = self.surface.neighbours[triangle as usize][lane_of_greatest(-sides) % 3];
            if next == NONE || next == behind {
                break;
            }
            (behind, triangle) = (triangle, next);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_greatest_height_in_a_prism_is_what_dense_sampling_finds() {
        let prism = Prism::over([Vec3A::ZERO, Vec3A::X, Vec3A::Y]).unwrap();
        let (mut random, mut overlapping) = (vgeo_testdata::Random::new(1), 0);
        for _ in 0..300 {
            let size = random.range(0.2, 4.0);
            let corners @ [a, b, c] =
                [(); 3].map(|()| Vec3A::from(random.direction()) * size + 0.3);
            let grid = (0..=200).flat_map(|u| (0..=200 - u).map(move |v| (u as f32, v as f32)));
            let points = grid.map(|(u, v)| a + ((b - a) * u + (c - a) * v) / 200.0);
            let within = |margin: f32| {
                let inside = points.clone().filter(|p| p.x.min(p.y).min(1.0 - p.x - p.y) > margin);
                inside.map(|point| point.z.abs()).fold(0.0, f32::max)
            };
            let (least, most) = (within(1e-3), within(-0.02 * size) + 0.02 * size);
            let shadow = prism.shadow(corners);
            assert!(least == 0.0 || shadow.exceeds_inside(0.999 * least), "{corners:?}");
            assert!(!shadow.exceeds_inside(most), "{corners:?}");
            overlapping += usize::from(least > 0.0);
        }
        assert!(overlapping > 150);
    }
}
