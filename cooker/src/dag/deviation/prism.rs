//! The quick proof that a coarse triangle is near a finer surface.
//!
//! Look along the triangle's normal, and flood the surface across every edge that passes over the
//! triangle. If no such edge is open, the number of flooded triangles over a point has one parity
//! everywhere. If that is odd, every point has the surface straight above or below it, no farther
//! than the greatest height within the prism.

use super::cover::lane_of_greatest;
use super::surface::{NONE, Surface};
use super::witnesses::Witnesses;
use crate::dag::triangle::longest_edge;
use glam::{Mat4, Vec3, Vec3A, Vec4, Vec4Swizzles};

/// The prism is narrower by this share of the triangle, so that a shared border passes outside it.
const INSET: f32 = 2e-5;
/// Where the layers are counted: off centre, so that no edge of a regular grid passes through.
const PROBE: Vec3 = Vec3::new(0.319_7, 0.347_1, 0.333_2);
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
    corners: [Vec4; 3],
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
    fn shadow(&self, surface: &Surface, triangle: usize) -> Shadow {
        let [a, b, c] = surface.corners(triangle);
        let corners @ [a, b, c] = [self.map(a), self.map(b), self.map(c)];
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
            corners,
            heights,
            is_inside: u.min(v).min(w).cmpge(Vec4::ZERO).all(),
            sides: line[0] * PROBE.x + line[1] * PROBE.y + line[2] * PROBE.z,
            passing: !(beside | misses).bitmask(),
        }
    }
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
        let proven = tried && self.flood(corners, coarse, near, limit, witnesses);
        self.credit = (self.credit + if proven { 4 } else { -i32::from(tried) }).clamp(0, 64);
        proven
    }

    #[inline(always)]
    fn flood(
        &mut self,
        corners: [Vec3A; 3],
        coarse: usize,
        near: &mut u32,
        limit: f32,
        witnesses: &mut Witnesses,
    ) -> bool {
        let Some(prism) = Prism::over(corners) else { return false };
        let Some(seed) = self.over_probe(&prism, *near) else { return false };
        let limit = limit - 4.0 * INSET * longest_edge(corners);
        self.stamp += 1;
        let (surface, stamp, visited, queue) =
            (self.surface, self.stamp, &mut self.visited[..], &mut self.queue[..]);
        let outside = surface.triangles.len();
        (visited[seed as usize], queue[0]) = (stamp, seed);
        let (mut done, mut queued, mut odd) = (0, 1, false);
        while done < queued {
            let triangle = queue[done] as usize;
            done += 1;
            if triangle == outside {
                return false;
            }
            let (shadow, room) = (prism.shadow(surface, triangle), limit - surface.slack[triangle]);
            if shadow.heights.abs().cmpgt(Vec4::splat(room)).any()
                && greatest_height_inside(shadow.corners) > room
            {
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
            let sides = prism.shadow(self.surface, triangle as usize).sides;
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

/// Clips a mapped triangle to the prism.
#[inline(never)]
fn greatest_height_inside([a, b, c]: [Vec4; 3]) -> f32 {
    let (mut polygon, mut length) = ([a, b, c, c, c, c, c, c], 3);
    for _ in 0..3 {
        let (whole, count) = (polygon, std::mem::take(&mut length));
        let mut from = whole[(count + 7) % 8];
        for &to in &whole[..count.min(8)] {
            // The lanes turn, so that each round clips against the next side.
            polygon[length % 8] = (from + (to - from) * (from.x / (from.x - to.x))).yzxw();
            length += usize::from((from.x >= 0.0) != (to.x >= 0.0));
            polygon[length % 8] = to.yzxw();
            length += usize::from(to.x >= 0.0);
            from = to;
        }
        // Only rounding can make a polygon this long.
        if length >= 8 {
            return f32::MAX;
        }
    }
    polygon[..length].iter().fold(Vec4::ZERO, |most, corner| most.max(corner.abs())).w
}
