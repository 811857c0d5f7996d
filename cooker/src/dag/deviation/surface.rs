//! Clusters as one surface that can be walked and searched.

use super::slanted::SlantedBox;
use crate::dag::intern::Interner;
use crate::dag::triangle::{Frame, box_distance_squared};
use glam::{IVec3, Mat4, Vec3A, Vec4};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use vgeo_format::{Cluster, MAX_CLUSTER_VERTICES};

/// No triangle.
pub(super) const NONE: u32 = u32::MAX;

/// More would take each thread tens of megabytes.
const MOST_PREPARED_CELLS: usize = 40_000;
/// A search passes over this many triangles at a time.
const RUN: usize = 8;

/// The part of a surface that one cluster makes.
pub(super) struct Section {
    pub triangles: Range<usize>,
    min: Vec3A,
    max: Vec3A,
    /// Around all of it, and around each run. Made when a search first comes near.
    slanted: OnceLock<(SlantedBox, Vec<SlantedBox>)>,
}

/// A triangle, and the space that is nearer to it than to its neighbours.
#[derive(Clone)]
pub(super) struct Cell {
    pub frame: Frame,
    /// The four coefficients of a plane that faces outwards, in a lane for each edge.
    pub walls: [Vec4; 4],
    pub neighbours: [u32; 4],
    pub slack: f32,
}

#[derive(Default)]
pub(in crate::dag) struct Surface {
    pub(super) positions: Vec<Vec3A>,
    pub(super) triangles: Vec<[u32; 3]>,
    /// The triangle across the edge from each corner to the next. It always points back.
    pub(super) neighbours: Vec<[u32; 3]>,
    /// For each triangle, how far from the source it may lie.
    pub(super) slack: Vec<f32>,
    pub(super) sections: Vec<Section>,
    /// Made for all triangles once it has been worked out for half as many, one at a time.
    cells: OnceLock<Vec<Cell>>,
    cells_missed: AtomicUsize,
}

impl Surface {
    /// Joins clusters, each with its slack. Positions are measured from `origin`.
    pub fn new<'a>(
        clusters: impl Iterator<Item = (&'a Cluster, &'a Adjacency, f32)>,
        origin: IVec3,
    ) -> Self {
        let clusters: Vec<_> = clusters.collect();
        let triangles = clusters.iter().map(|c| c.0.triangles.len()).sum();
        let mut surface = Self {
            positions: Vec::with_capacity(clusters.iter().map(|c| c.0.positions.len()).sum()),
            triangles: Vec::with_capacity(triangles),
            neighbours: Vec::with_capacity(triangles),
            slack: Vec::with_capacity(triangles),
            ..Self::default()
        };
        let open_edges = clusters.iter().map(|c| c.1.open.len()).sum();
        // For each box, four times the triangle plus the corner of an edge that has no partner yet.
        let (mut boxes, mut waiting) = (Interner::new(open_edges), Vec::new());
        for (cluster, adjacency, slack) in clusters {
            let (first_vertex, first) = (surface.positions.len(), surface.triangles.len());
            surface.positions.extend(cluster.positions.iter().map(|&p| (p - origin).as_vec3a()));
            let vertices =
                |triangle: &[u8; 3]| triangle.map(|v| first_vertex as u32 + u32::from(v));
            surface.triangles.extend(cluster.triangles.iter().map(vertices));
            let across =
                |t: u8| if t == Adjacency::OPEN { NONE } else { first as u32 + u32::from(t) };
            surface.neighbours.extend(adjacency.neighbours.iter().map(|edges| edges.map(across)));
            for &(triangle, k) in &adjacency.open {
                let (triangle, k) = (usize::from(triangle), usize::from(k));
                let [a, b] = [k, (k + 1) % 3].map(|k| cluster.triangles[triangle][k]);
                let [a, b] = [a, b].map(|vertex| cluster.positions[usize::from(vertex)]);
                let (id, is_new) = boxes.insert([a.min(b), a.max(b)]);
                waiting.extend(is_new.then_some(NONE));
                surface.stitch(first + triangle, k, &mut waiting[id as usize]);
            }
            surface.slack.resize(surface.triangles.len(), slack);
            let own = surface.positions[first_vertex..].iter();
            let (min, max) =
                own.fold((Vec3A::MAX, Vec3A::MIN), |(min, max), &p| (min.min(p), max.max(p)));
            let (triangles, slanted) = (first..surface.triangles.len(), OnceLock::new());
            surface.sections.push(Section { triangles, min, max, slanted });
        }
        surface
    }

    /// Pairs an edge with the one that waits in its box, if they have the same ends.
    #[inline]
    fn stitch(&mut self, triangle: usize, k: usize, waiting: &mut u32) {
        let edge = std::mem::replace(waiting, (4 * triangle + k) as u32);
        let (other, j, start) = (edge as usize / 4, edge as usize % 4, self.corners(triangle)[k]);
        if edge != NONE && [j, (j + 1) % 3].iter().any(|&j| self.corners(other)[j] == start) {
            self.neighbours[triangle][k] = other as u32;
            self.neighbours[other][j] = triangle as u32;
            *waiting = NONE;
        }
    }

    /// Worth it where each triangle is measured against many times.
    pub(super) fn prepare_cells(&self) -> &[Cell] {
        self.cells.get_or_init(|| {
            let normals: Vec<Vec3A> =
                (0..self.triangles.len()).map(|triangle| self.normal(triangle)).collect();
            (0..normals.len()).map(|triangle| self.cell_with(triangle, |t| normals[t])).collect()
        })
    }

    #[inline(always)]
    pub(super) fn prepared_cell(&self, triangle: usize) -> Option<&Cell> {
        self.cells.get().map(|cells| &cells[triangle])
    }

    #[inline(never)]
    pub(super) fn make_cell(&self, triangle: usize) -> Cell {
        if self.triangles.len() <= MOST_PREPARED_CELLS
            && self.cells_missed.fetch_add(1, Relaxed) == self.triangles.len() / 2
        {
            self.prepare_cells();
        }
        self.cell_with(triangle, |triangle| self.normal(triangle))
    }

    #[inline(always)]
    fn cell_with(&self, triangle: usize, normal_of: impl Fn(usize) -> Vec3A) -> Cell {
        let corners @ [a, b, c] = self.corners(triangle);
        let (frame, [first, second, third]) = (Frame::new(corners), self.neighbours[triangle]);
        let wall = |from: Vec3A, to: Vec3A, neighbour: u32| {
            let beyond =
                if neighbour == NONE { Vec3A::ZERO } else { normal_of(neighbour as usize) };
            // Both triangles take the plane that halves their angle, so they agree.
            let up =
                frame.normal + if beyond.dot(frame.normal) > -0.9 { beyond } else { Vec3A::ZERO };
            let outward = (to - from).cross(up);
            let outward = outward / outward.length().max(f32::MIN_POSITIVE);
            outward.extend(-outward.dot(from))
        };
        let walls =
            Mat4::from_cols(wall(a, b, first), wall(b, c, second), wall(c, a, third), Vec4::ZERO)
                .transpose();
        Cell {
            frame,
            walls: [walls.x_axis, walls.y_axis, walls.z_axis, walls.w_axis],
            neighbours: [first, second, third, NONE],
            slack: self.slack[triangle],
        }
    }

    #[inline]
    fn normal(&self, triangle: usize) -> Vec3A {
        let [a, b, c] = self.corners(triangle);
        (b - a).cross(c - a).normalize_or_zero()
    }

    #[inline]
    pub fn corners(&self, triangle: usize) -> [Vec3A; 3] {
        let [a, b, c] = self.triangles[triangle];
        [self.positions[a as usize], self.positions[b as usize], self.positions[c as usize]]
    }

    /// The distance to the nearest triangle, slack included, and that triangle; or to the first
    /// that is found to be near enough.
    pub fn nearest(&self, point: Vec3A, guess: usize, near_enough: f32) -> (f32, usize) {
        let distance = |triangle: usize| {
            let squared = match self.prepared_cell(triangle) {
                Some(cell) => cell.frame.distance_squared(point),
                None => Frame::new(self.corners(triangle)).distance_squared(point),
            };
            squared.sqrt() + self.slack[triangle]
        };
        let mut best = (distance(guess), guess);
        // The section that the point is deepest in most likely has the nearest triangle.
        let outside = |section: &Section| (section.min - point).max(point - section.max);
        let depths = self.sections.iter().map(|section| (outside(section).max_element(), section));
        let deepest = depths.reduce(|a, b| if b.0 < a.0 { b } else { a }).map(|deepest| deepest.1);
        let others = self
            .sections
            .iter()
            .filter(|&section| deepest.is_some_and(|d| !std::ptr::eq(d, section)));
        for section in deepest.into_iter().chain(others) {
            let slack = self.slack[section.triangles.start];
            let mut room = (best.0 - slack).max(0.0).powi(2);
            if outside(section).max(Vec3A::ZERO).length_squared() >= room {
                continue;
            }
            let (whole, runs) = section.slanted.get_or_init(|| self.slanted_boxes(section));
            if whole.distance_squared(point) >= room {
                continue;
            }
            for (run, first) in runs.iter().zip(section.triangles.clone().step_by(RUN)) {
                if run.distance_squared(point) >= room {
                    continue;
                }
                for triangle in first..section.triangles.end.min(first + RUN) {
                    if box_distance_squared(point, self.corners(triangle)) < room {
                        let found = distance(triangle);
                        if found <= near_enough {
                            return (found, triangle);
                        }
                        if found < best.0 {
                            (best, room) = ((found, triangle), (found - slack).powi(2));
                        }
                    }
                }
            }
        }
        best
    }

    fn slanted_boxes(&self, section: &Section) -> (SlantedBox, Vec<SlantedBox>) {
        let around = |triangles| SlantedBox::around(triangles, &self.positions);
        let triangles = &self.triangles[section.triangles.clone()];
        (around(triangles), triangles.chunks(RUN).map(around).collect())
    }
}

/// Which triangles of a cluster share edges.
#[derive(Clone)]
pub(in crate::dag) struct Adjacency {
    neighbours: Box<[[u8; 3]]>,
    /// The triangle and first corner of each edge with no neighbour in the cluster.
    open: Box<[(u8, u8)]>,
}

impl Adjacency {
    const OPEN: u8 = u8::MAX;

    pub fn of(cluster: &Cluster) -> Self {
        let mut triangle_of_edge = [[Self::OPEN; MAX_CLUSTER_VERTICES]; MAX_CLUSTER_VERTICES];
        let edges = |&[a, b, c]: &[u8; 3]| {
            [(a, b), (b, c), (c, a)].map(|e| (usize::from(e.0), usize::from(e.1)))
        };
        for (index, triangle) in cluster.triangles.iter().enumerate() {
            edges(triangle).iter().for_each(|&(from, to)| triangle_of_edge[from][to] = index as u8);
        }
        let mut open = Vec::new();
        let neighbours_of = |(index, triangle): (usize, &[u8; 3])| {
            let edges = edges(triangle);
            [0, 1, 2].map(|k| {
                let (from, to) = edges[k];
                // Where more than two triangles meet, only the last in each direction pair up.
                let holds_edge = usize::from(triangle_of_edge[from][to]) == index;
                let across = if holds_edge { triangle_of_edge[to][from] } else { Self::OPEN };
                if across == Self::OPEN {
                    open.push((index as u8, k as u8));
                }
                across
            })
        };
        let neighbours = cluster.triangles.iter().enumerate().map(neighbours_of).collect();
        Self { neighbours, open: open.into() }
    }
}
