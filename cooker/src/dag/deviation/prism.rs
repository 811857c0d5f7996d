//! The quick proof that a coarse triangle is near a finer surface.
//!
//! Look along the triangle's normal, and flood the surface across every edge that passes over the
//! triangle. If no such edge is open, the number of flooded triangles over a point has one parity
//! everywhere. If that is odd, every point has the surface straight above or below it, no farther
//! than the greatest height within the prism.

use super::surface::{NONE, Surface};
use glam::{Vec3, Vec3A, Vec4, Vec4Swizzles};

/// The prism is narrower by this share of the triangle, so that a shared border passes outside it.
const INSET: f32 = 2e-5;
/// Where the layers are counted: off centre, so that no edge of a regular grid passes through.
const PROBE: Vec3 = Vec3::new(0.319_7, 0.347_1, 0.333_2);
const MAX_STEPS_TO_PROBE: usize = 24;

/// Maps a point to its three barycentric coordinates, less the inset, and its height.
struct Prism {
    origin: Vec3A,
    columns: [Vec4; 3],
}

impl Prism {
    fn over([a, b, c]: [Vec3A; 3]) -> Option<Self> {
        let normal = (b - a).cross(c - a);
        let area = normal.as_dvec3().length() as f32;
        // The normal of a sliver is mostly rounding.
        if area < 1e-3 * (b - a).length_squared().max((c - a).length_squared()) || area == 0.0 {
            return None;
        }
        let normal = normal / area;
        let (to_b, to_c) = ((c - a).cross(normal) / area, normal.cross(b - a) / area);
        let columns = [0, 1, 2].map(|k| Vec4::new(-to_b[k] - to_c[k], to_b[k], to_c[k], normal[k]));
        Some(Self { origin: a, columns })
    }

    #[inline]
    fn map(&self, point: Vec3A) -> Vec4 {
        let offset = point - self.origin;
        let [x, y, z] = self.columns;
        x * offset.x + y * offset.y + z * offset.z + Vec4::new(1.0 - INSET, -INSET, -INSET, 0.0)
    }

    #[inline]
    fn map_triangle(&self, surface: &Surface, triangle: usize) -> [Vec4; 3] {
        let [a, b, c] = surface.corners(triangle);
        [self.map(a), self.map(b), self.map(c)]
    }
}

pub(super) struct Flood<'a> {
    surface: &'a Surface,
    visited: Vec<u32>,
    stamp: u32,
    pending: Vec<u32>,
}

impl<'a> Flood<'a> {
    pub fn new(surface: &'a Surface) -> Self {
        Self { surface, visited: vec![0; surface.triangles.len()], stamp: 0, pending: Vec::new() }
    }

    /// Whether this proof shows that the triangle is within `limit`. `near` is a triangle of the
    /// surface to start from.
    pub fn proves(&mut self, corners: [Vec3A; 3], near: u32, limit: f32) -> bool {
        let Some(prism) = Prism::over(corners) else { return false };
        let Some(seed) = self.over_probe(&prism, near) else { return false };
        let [a, b, c] = corners;
        let rim = 4.0 * INSET * a.distance(b).max(b.distance(c)).max(c.distance(a));
        self.stamp += 1;
        self.visited[seed as usize] = self.stamp;
        self.pending.clear();
        self.pending.push(seed);
        let mut odd = false;
        while let Some(triangle) = self.pending.pop() {
            let triangle = triangle as usize;
            let [a, b, c] = prism.map_triangle(self.surface, triangle);
            let room = limit - rim - self.surface.slack[triangle];
            if a.abs().max(b.abs()).max(c.abs()).w > room
                && greatest_height_inside([a, b, c]) > room
            {
                return false;
            }
            let edges = [Edge::new(a, b), Edge::new(b, c), Edge::new(c, a)];
            odd ^= (edges[0].side > 0.0) == (edges[1].side > 0.0)
                && (edges[1].side > 0.0) == (edges[2].side > 0.0);
            for (edge, neighbour) in edges.iter().zip(self.surface.neighbours[triangle]) {
                if !edge.passes_over {
                    continue;
                }
                let Some(visited) = self.visited.get_mut(neighbour as usize) else { return false };
                if std::mem::replace(visited, self.stamp) != self.stamp {
                    self.pending.push(neighbour);
                }
            }
        }
        odd
    }

    /// Walks to a triangle that lies over the probe.
    fn over_probe(&self, prism: &Prism, mut triangle: u32) -> Option<u32> {
        for _ in 0..MAX_STEPS_TO_PROBE {
            let [a, b, c] = prism.map_triangle(self.surface, triangle as usize);
            let sides = Vec3::new(Edge::new(a, b).side, Edge::new(b, c).side, Edge::new(c, a).side);
            let sides = sides * sides.element_sum().signum();
            if sides.min_element() >= 0.0 {
                return Some(triangle);
            }
            triangle = self.surface.neighbours[triangle as usize][sides.min_position()];
            if triangle == NONE {
                break;
            }
        }
        None
    }
}

/// An edge as seen along the prism.
struct Edge {
    /// Which side of it the probe is on. Reversing the edge negates this exactly.
    side: f32,
    passes_over: bool,
}

impl Edge {
    #[inline]
    fn new(from: Vec4, to: Vec4) -> Self {
        // The line's coefficients are its values at the prism's corners.
        let line = Vec3A::from_vec4(from).cross(Vec3A::from_vec4(to));
        let beside = from.max(to).cmplt(Vec4::ZERO).bitmask() & 7 != 0;
        let misses = line.cmpgt(Vec3A::ZERO).all() | line.cmplt(Vec3A::ZERO).all();
        Self { side: line.dot(PROBE.into()), passes_over: !(beside | misses) }
    }
}

/// Clips a mapped triangle to the prism.
fn greatest_height_inside([a, b, c]: [Vec4; 3]) -> f32 {
    let (mut polygon, mut length) = ([a, b, c, c, c, c, c, c], 3);
    for _ in 0..3 {
        let (whole, count) = (polygon, std::mem::take(&mut length));
        let mut from = whole[count.max(1) - 1];
        for &to in &whole[..count] {
            // The lanes turn, so that each round clips against the next side.
            if (from.x >= 0.0) != (to.x >= 0.0) && length < 8 {
                polygon[length] = (from + (to - from) * (from.x / (from.x - to.x))).yzxw();
                length += 1;
            }
            if to.x >= 0.0 && length < 8 {
                polygon[length] = to.yzxw();
                length += 1;
            }
            from = to;
        }
    }
    polygon[..length].iter().fold(0.0, |most, corner| most.max(corner.w.abs()))
}
