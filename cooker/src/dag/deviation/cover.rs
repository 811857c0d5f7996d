//! Proves that every point of a triangle is near a surface.
//!
//! The distance to one triangle is convex, so a convex piece is within a limit of it as soon as its
//! corners are. A triangle is cut along the surface's edges until that holds for each piece. The
//! limit rises only to just above a distance that some point really has. Where the cuts fall
//! decides the speed, but never the truth of the result.

use super::piece::Piece;
use super::surface::{Cell, NONE, Surface};
use glam::{Vec3A, Vec4};

/// How far the limit may exceed the greatest distance found.
const TOLERANCE: f32 = 1.03;
/// After this many steps across edges, a piece asks for the nearest triangle of all.
const MAX_HOPS: u8 = 96;
/// Each time that one triangle has spent this many searches, the limit is raised by [`TOLERANCE`].
/// This bounds the work on soups of overlapping triangles.
const SEARCHES_PER_RAISE: u32 = 256;

/// The pieces of one triangle, and of the next, come back to the same few cells.
const RECENT_CELLS: usize = 256;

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
    /// The triangle that it came from.
    behind: u32,
    hops: u8,
    searched: bool,
}

pub(super) struct Prover<'a> {
    target: &'a Surface,
    /// Every piece so far is within this of the target, with the slack of both counted.
    pub limit: f32,
    /// The points that raised the limit, with their distances.
    pub peaks: Vec<(Vec3A, f32)>,
    searches: u32,
    tasks: Vec<Task>,
    /// Cells that the target has not prepared, each with its triangle.
    recent: Vec<(usize, Cell)>,
}

impl<'a> Prover<'a> {
    pub fn new(target: &'a Surface, limit: f32) -> Self {
        Self {
            target,
            limit,
            peaks: Vec::new(),
            searches: 0,
            tasks: Vec::new(),
            recent: Vec::new(),
        }
    }

    /// Covers a piece of a triangle, starting the search at the target's triangle `start`.
    #[inline(always)]
    pub fn cover(
        &mut self,
        corners: [Vec3A; 3],
        piece: Piece,
        slack: f32,
        start: u32,
        mut visit: impl FnMut(Covered),
    ) {
        let mut task = Task { piece, triangle: start, behind: NONE, hops: 0, searched: false };
        let mut recent = std::mem::take(&mut self.recent);
        self.searches = 0;
        loop {
            let (triangle, target) = (task.triangle as usize, self.target);
            let cell = match target.prepared_cell(triangle) {
                Some(cell) => cell,
                None => recent_cell(&mut recent, target, triangle),
            };
            let coordinates = task.piece.coordinates(corners);
            if task.hops >= MAX_HOPS || !self.cut_at_once(task, cell, coordinates) {
                let (squared, heights) = cell.frame.measure(coordinates);
                let room = self.limit - slack - cell.slack;
                if squared.cmple(Vec4::splat(room * room.abs())).all() {
                    visit(Covered { piece: task.piece, triangle, coordinates, heights });
                } else {
                    let ([x, y, z], far) = (coordinates, lane_of_greatest(squared));
                    let point = Vec3A::new(x[far], y[far], z[far]);
                    if task.hops >= MAX_HOPS || !self.cross_an_edge(task, cell, coordinates, point)
                    {
                        self.search(task, coordinates, point, slack);
                    }
                }
            }
            let Some(next) = self.tasks.pop() else { break };
            task = next;
        }
        self.recent = recent;
    }

    /// Cuts a piece that reaches farther past an edge than the limit, which need not be measured.
    #[inline(always)]
    fn cut_at_once(&mut self, task: Task, cell: &Cell, [x, y, z]: [Vec4; 3]) -> bool {
        let [a, b, c, d] = cell.walls;
        let past = |corner: usize| a * x[corner] + b * y[corner] + c * z[corner] + d;
        let pasts = past(0).max(past(1)).max(past(2).max(past(3)));
        let is_past = pasts.cmpgt(Vec4::splat(self.limit)).any();
        if is_past {
            self.cut_along(lane_of_greatest(pasts), task, cell, [x, y, z]);
        }
        is_past
    }

    /// Cuts a piece whose farthest corner lies beyond an edge.
    #[inline(always)]
    fn cross_an_edge(&mut self, task: Task, cell: &Cell, corners: [Vec4; 3], far: Vec3A) -> bool {
        let [a, b, c, d] = cell.walls;
        let pasts = a * far.x + b * far.y + c * far.z + d;
        let wall = lane_of_greatest(pasts);
        let is_past = pasts[wall] > self.margin();
        if is_past {
            self.cut_along(wall, task, cell, corners);
        }
        is_past
    }

    /// What lies no farther past a wall than this is not worth a cut.
    #[inline(always)]
    fn margin(&self) -> f32 {
        self.limit * (TOLERANCE - 1.0)
    }

    /// Hands what lies beyond a wall to the neighbour there.
    #[inline(always)]
    fn cut_along(&mut self, wall: usize, task: Task, cell: &Cell, [x, y, z]: [Vec4; 3]) {
        let [a, b, c, d] = cell.walls;
        let sides = x * a[wall] + y * b[wall] + z * c[wall] + d[wall];
        let stay = Task { hops: task.hops + 1, ..task };
        let leave = match cell.neighbours[wall] {
            NONE => Task { hops: MAX_HOPS, ..task },
            // Two triangles that each send it to the other are folded.
            back if back == task.behind => Task { hops: MAX_HOPS, ..task },
            neighbour => Task { triangle: neighbour, behind: task.triangle, ..stay },
        };
        if sides.cmpge(Vec4::splat(-self.margin())).all() {
            self.tasks.push(leave);
        } else {
            task.piece.cut(sides, |piece, beyond| {
                self.tasks.push(Task { piece, ..if beyond { leave } else { stay } })
            });
        }
    }

    /// Finds a triangle near the farthest corner, or else that corner's true distance. A piece that
    /// is here for the second time is halved, and a small enough one always passes.
    #[cold]
    fn search(&mut self, task: Task, [x, y, z]: [Vec4; 3], far: Vec3A, slack: f32) {
        let near_enough = 0.5 * self.limit - slack;
        let (distance, nearest) = self.target.nearest(far, task.triangle as usize, near_enough);
        if (distance + slack) * TOLERANCE.sqrt() > self.limit {
            self.limit = (distance + slack) * TOLERANCE;
            self.peaks.push((far, distance + slack));
        }
        self.searches += 1;
        if self.searches.is_multiple_of(SEARCHES_PER_RAISE) {
            self.limit *= TOLERANCE;
        }
        let again = Task {
            triangle: nearest as u32,
            behind: NONE,
            hops: 0,
            searched: !task.searched,
            ..task
        };
        let (x, y, z) = (x - far.x, y - far.y, z - far.z);
        let spans = x * x + y * y + z * z;
        let other = lane_of_greatest(spans);
        if !task.searched || spans[other] <= 0.0 {
            return self.tasks.push(again);
        }
        let sides = x * x[other] + y * y[other] + z * z[other] - spans[other] / 2.0;
        task.piece.cut(sides, |piece, _| self.tasks.push(Task { piece, ..again }));
    }
}

fn recent_cell<'a>(
    recent: &'a mut Vec<(usize, Cell)>,
    target: &Surface,
    triangle: usize,
) -> &'a Cell {
    if recent.is_empty() {
        recent.resize(RECENT_CELLS, (triangle, target.make_cell(triangle)));
    }
    let held = &mut recent[triangle % RECENT_CELLS];
    if held.0 != triangle {
        *held = (triangle, target.make_cell(triangle));
    }
    &held.1
}

/// Without the branches of [`Vec4::max_position`].
#[inline(always)]
pub(super) fn lane_of_greatest(values: Vec4) -> usize {
    values.cmpeq(Vec4::splat(values.max_element())).bitmask().trailing_zeros() as usize % 4
}
