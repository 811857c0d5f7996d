//! Proves that every point of a triangle is near a surface.
//!
//! The distance to one triangle is convex, so a convex piece is within a limit of it as soon as its
//! corners are. A triangle is cut along the surface's edges until that holds for each piece. The
//! limit rises only to just above a distance that some point really has. Where the cuts fall
//! decides the speed, but never the truth of the result.

use super::surface::{NONE, Surface};
use glam::{Vec3A, Vec4, Vec4Swizzles};

/// How far the limit may exceed the greatest distance found.
const TOLERANCE: f32 = 1.04;
/// After this many steps across edges, a piece asks for the nearest triangle of all.
const MAX_HOPS: u8 = 20;
/// Each time that this many searches have been spent, the limit is raised by [`TOLERANCE`]. This
/// bounds the work on soups of overlapping triangles.
const SEARCHES_PER_RAISE: u32 = 512;

/// A convex part of a triangle `a b c`, with corners at `a + u (b - a) + v (c - a)`. One with three
/// corners repeats the last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Piece {
    pub u: Vec4,
    pub v: Vec4,
}

impl Piece {
    pub const WHOLE: Self =
        Self { u: Vec4::new(0.0, 1.0, 0.0, 0.0), v: Vec4::new(0.0, 0.0, 1.0, 1.0) };

    /// Its share of the triangle's area.
    pub fn share(&self) -> f32 {
        (self.u * self.v.yzwx() - self.v * self.u.yzwx()).element_sum().abs()
    }

    #[inline]
    fn coordinates(&self, [a, b, c]: [Vec3A; 3]) -> [Vec4; 3] {
        let (b, c) = (b - a, c - a);
        let axis = |a: f32, b: f32, c: f32| self.u * b + self.v * c + a;
        [axis(a.x, b.x, c.x), axis(a.y, b.y, c.y), axis(a.z, b.z, c.z)]
    }

    /// Emits the parts on each side of where a linear function, given at the corners, is zero.
    #[inline]
    fn cut(&self, sides: Vec4, mut emit: impl FnMut(Self, bool)) {
        let (u, v, sides) = (self.u.to_array(), self.v.to_array(), sides.to_array());
        let count = if (u[2], v[2]) == (u[3], v[3]) { 3 } else { 4 };
        let (mut parts, mut lengths) = ([[(0.0, 0.0); 8]; 2], [0, 0]);
        let mut push = |side: bool, corner: (f32, f32)| {
            let side = usize::from(side);
            parts[side][lengths[side] & 7] = corner;
            lengths[side] += 1;
        };
        for from in 0..count {
            let to = if from + 1 == count { 0 } else { from + 1 };
            push(sides[from] > 0.0, (u[from], v[from]));
            if (sides[from] > 0.0) != (sides[to] > 0.0) {
                let share = sides[from] / (sides[from] - sides[to]);
                let crossing =
                    (u[from] + (u[to] - u[from]) * share, v[from] + (v[to] - v[from]) * share);
                push(false, crossing);
                push(true, crossing);
            }
        }
        for side in [1, 0] {
            let (corners, length) = (&parts[side], lengths[side]);
            for second in (1..length.max(1) - 1).step_by(2) {
                let [a, b, c, d] =
                    [0, second, second + 1, (second + 2).min(length - 1)].map(|k| corners[k]);
                emit(
                    Self { u: Vec4::new(a.0, b.0, c.0, d.0), v: Vec4::new(a.1, b.1, c.1, d.1) },
                    side == 1,
                );
            }
        }
    }
}

/// A piece that lies within the limit of one triangle.
pub(super) struct Covered {
    pub piece: Piece,
    pub triangle: usize,
    /// The x, y and z of its corners.
    pub coordinates: [Vec4; 3],
    /// Their signed heights above the triangle.
    pub heights: Vec4,
}

#[derive(Clone, Copy)]
struct Task {
    piece: Piece,
    triangle: u32,
    hops: u8,
    searched: bool,
}

pub(super) struct Prover<'a> {
    target: &'a Surface,
    /// Every piece so far is within this of the target, with the slack of both counted.
    pub limit: f32,
    /// The point that last raised the limit.
    pub worst: Option<Vec3A>,
    searches: u32,
    tasks: Vec<Task>,
}

impl<'a> Prover<'a> {
    pub fn new(target: &'a Surface, limit: f32) -> Self {
        Self { target, limit, worst: None, searches: 0, tasks: Vec::new() }
    }

    /// Covers a piece of a triangle, starting the search at the target's triangle `start`.
    #[inline]
    pub fn cover(
        &mut self,
        corners: [Vec3A; 3],
        piece: Piece,
        slack: f32,
        start: u32,
        mut visit: impl FnMut(Covered),
    ) {
        let mut task = Task { piece, triangle: start, hops: 0, searched: false };
        loop {
            let triangle = task.triangle as usize;
            let coordinates = task.piece.coordinates(corners);
            let (squared, heights) = self.target.frame(triangle).measure(coordinates);
            let room = self.limit - slack - self.target.slack[triangle];
            if room >= 0.0 && squared.cmple(Vec4::splat(room * room)).all() {
                visit(Covered { piece: task.piece, triangle, coordinates, heights });
            } else {
                let far = squared.max_position();
                if task.hops >= MAX_HOPS || !self.cross_an_edge(task, coordinates, far) {
                    self.search(task, coordinates, far, slack);
                }
            }
            let Some(next) = self.tasks.pop() else { return };
            task = next;
        }
    }

    /// Hands what lies beyond an edge to the neighbour there, if the farthest corner does.
    fn cross_an_edge(&mut self, task: Task, [x, y, z]: [Vec4; 3], far: usize) -> bool {
        let triangle = task.triangle as usize;
        let (corners, normal) = (self.target.corners(triangle), self.target.frame(triangle).normal);
        let point = Vec3A::new(x[far], y[far], z[far]);
        let mut best = (0.0, Vec4::ZERO, NONE);
        for (k, neighbour) in self.target.neighbours[triangle].into_iter().enumerate() {
            let mut up = normal;
            if neighbour != NONE {
                // Both triangles cut along the plane that halves their angle, so they agree.
                let beyond = self.target.frame(neighbour as usize).normal;
                up += if beyond.dot(normal) > -0.9 { beyond } else { Vec3A::ZERO };
            }
            let (from, outward) = (corners[k], (corners[(k + 1) % 3] - corners[k]).cross(up));
            let outward = outward / outward.length().max(f32::MIN_POSITIVE);
            let past = (point - from).dot(outward);
            if past > best.0 {
                let sides =
                    (x - from.x) * outward.x + (y - from.y) * outward.y + (z - from.z) * outward.z;
                best = (past, sides, neighbour);
            }
        }
        let (past, sides, neighbour) = best;
        let margin = self.limit * (TOLERANCE - 1.0);
        if past <= margin {
            return false;
        }
        let stay = Task { hops: task.hops + 1, ..task };
        let leave = match neighbour {
            NONE => Task { hops: MAX_HOPS, ..task },
            _ => Task { triangle: neighbour, ..stay },
        };
        if sides.min_element() >= -margin {
            self.tasks.push(leave);
        } else {
            let emit = |piece, beyond| {
                self.tasks.push(Task { piece, ..if beyond { leave } else { stay } })
            };
            task.piece.cut(sides, emit);
        }
        true
    }

    /// Finds the farthest corner's true distance. A piece that is here for the second time is
    /// halved, and a small enough one always passes.
    #[cold]
    fn search(&mut self, task: Task, [x, y, z]: [Vec4; 3], far: usize, slack: f32) {
        let point = Vec3A::new(x[far], y[far], z[far]);
        let (distance, nearest) = self.target.nearest(point, task.triangle as usize);
        if (distance + slack) * TOLERANCE.sqrt() > self.limit {
            self.limit = (distance + slack) * TOLERANCE;
            self.worst = Some(point);
        }
        self.searches += 1;
        if self.searches.is_multiple_of(SEARCHES_PER_RAISE) {
            self.limit *= TOLERANCE;
        }
        let again = Task { triangle: nearest as u32, hops: 0, searched: !task.searched, ..task };
        let (x, y, z) = (x - point.x, y - point.y, z - point.z);
        let spans = x * x + y * y + z * z;
        let other = spans.max_position();
        if !task.searched || spans[other] <= 0.0 {
            return self.tasks.push(again);
        }
        let sides = x * x[other] + y * y[other] + z * z[other] - spans[other] / 2.0;
        task.piece.cut(sides, |piece, _| self.tasks.push(Task { piece, ..again }));
    }
}
