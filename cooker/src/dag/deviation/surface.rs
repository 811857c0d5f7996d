//! Clusters as one surface that can be walked and searched.

use crate::dag::intern::Interner;
use crate::dag::triangle::{Frame, box_distance_squared};
use glam::{IVec3, Vec3A};
use std::ops::Range;
use vgeo_format::{Cluster, MAX_CLUSTER_VERTICES};

/// No triangle.
pub(super) const NONE: u32 = u32::MAX;

/// The part of a surface that one cluster makes.
pub(super) struct Section {
    pub triangles: Range<usize>,
    min: Vec3A,
    max: Vec3A,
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
    /// Empty until [`Self::prepare_frames`].
    frames: Vec<Frame>,
}

impl Surface {
    /// Joins clusters, each with its slack. Positions are measured from `origin`.
    pub fn new<'a>(
        clusters: impl Iterator<Item = (&'a Cluster, &'a Adjacency, f32)>,
        origin: IVec3,
    ) -> Self {
        let mut surface = Self::default();
        let mut open_edges = Vec::new();
        for (cluster, adjacency, slack) in clusters {
            let (first_vertex, first) = (surface.positions.len(), surface.triangles.len());
            surface.positions.extend(cluster.positions.iter().map(|&p| (p - origin).as_vec3a()));
            let vertices =
                |triangle: &[u8; 3]| triangle.map(|v| first_vertex as u32 + u32::from(v));
            surface.triangles.extend(cluster.triangles.iter().map(vertices));
            let across =
                |t: u8| if t == Adjacency::OPEN { NONE } else { first as u32 + u32::from(t) };
            surface.neighbours.extend(adjacency.neighbours.iter().map(|edges| edges.map(across)));
            open_edges.extend(adjacency.open.iter().map(|&(t, k)| {
                let ends =
                    [k, (k + 1) % 3].map(|k| cluster.triangles[usize::from(t)][usize::from(k)]);
                let [a, b] = ends.map(|v| cluster.positions[usize::from(v)]);
                ([a.min(b), a.max(b)], first + usize::from(t), usize::from(k))
            }));
            surface.slack.resize(surface.triangles.len(), slack);
            let own = surface.positions[first_vertex..].iter();
            let (min, max) =
                own.fold((Vec3A::MAX, Vec3A::MIN), |(min, max), &p| (min.min(p), max.max(p)));
            surface.sections.push(Section { triangles: first..surface.triangles.len(), min, max });
        }
        surface.stitch(open_edges);
        surface
    }

    /// Pairs up edges with the same box and the same ends.
    fn stitch(&mut self, open_edges: Vec<([IVec3; 2], usize, usize)>) {
        let mut boxes = Interner::new(open_edges.len());
        let mut waiting: Vec<Option<(usize, usize)>> = vec![None; open_edges.len()];
        for (corners, triangle, k) in open_edges {
            let slot = &mut waiting[boxes.insert(corners).0 as usize];
            let start = self.corners(triangle)[k];
            match slot.take() {
                Some((other, j))
                    if [j, (j + 1) % 3].iter().any(|&j| self.corners(other)[j] == start) =>
                {
                    self.neighbours[triangle][k] = other as u32;
                    self.neighbours[other][j] = triangle as u32;
                }
                _ => *slot = Some((triangle, k)),
            }
        }
    }

    /// Worth it where each triangle is measured against many times.
    pub fn prepare_frames(&mut self) {
        self.frames = (0..self.triangles.len()).map(|t| Frame::new(self.corners(t))).collect();
    }

    #[inline]
    pub fn corners(&self, triangle: usize) -> [Vec3A; 3] {
        let [a, b, c] = self.triangles[triangle];
        [self.positions[a as usize], self.positions[b as usize], self.positions[c as usize]]
    }

    #[inline]
    pub(super) fn frame(&self, triangle: usize) -> Frame {
        self.frames.get(triangle).copied().unwrap_or_else(|| Frame::new(self.corners(triangle)))
    }

    /// The distance to the nearest triangle, slack included, and that triangle.
    pub fn nearest(&self, point: Vec3A, guess: usize) -> (f32, usize) {
        let distance = |t: usize| self.frame(t).distance_squared(point).sqrt() + self.slack[t];
        let mut best = (distance(guess), guess);
        let to_box = |section: &Section| point.distance(point.max(section.min).min(section.max));
        let mut near: Vec<(f32, &Section)> = Vec::new();
        near.extend(
            self.sections.iter().map(|section| (to_box(section), section)).filter(|s| s.0 < best.0),
        );
        near.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (gap, section) in near {
            let slack = self.slack[section.triangles.start];
            if gap + slack >= best.0 {
                continue;
            }
            for triangle in section.triangles.clone() {
                let room = best.0 - slack;
                if box_distance_squared(point, self.corners(triangle)) < room * room {
                    let found = distance(triangle);
                    if found < best.0 {
                        best = (found, triangle);
                    }
                }
            }
        }
        best
    }
}

/// Which triangles of a cluster share edges.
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
