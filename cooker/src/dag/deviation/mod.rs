//! Bounds the Hausdorff distance between simplified clusters and the source, in both directions.

mod cover;
mod prism;
mod reference;
mod surface;

pub(super) use reference::{Charge, Reference, median};

use super::group::set_bits;
use cover::{Covered, Piece, Prover};
use glam::{IVec3, Vec3A};
use prism::Flood;
use reference::Fragment;
use surface::{Adjacency, NONE, Surface};

/// No bound is below this share of the longest edge, which covers the rounding of `f32`.
const LEAST_BOUND_PER_EDGE: f32 = 1.2e-4;
/// The rounding of positions, as a share of the farthest from the group's origin.
const ROUNDING: f32 = 8.0 * f32::EPSILON;

/// The clusters that would replace a group's.
pub(super) struct Candidate {
    surface: Surface,
    cluster_of: Vec<u16>,
    least_bound: f32,
    rounding: f32,
}

/// The part of a reference that a group answers for.
pub(super) struct Original {
    surface: Surface,
    charge: Charge,
}

/// How a candidate compares with an original.
pub(super) struct Comparison {
    /// In lattice steps.
    pub bound: f32,
    /// Where the bound is reached, unless it is the one that was given.
    pub worst: Option<Vec3A>,
    /// What each of the candidate's clusters answers for.
    pub charges: Vec<Charge>,
    /// For each of its triangles, the points of the original that lie farthest above and below,
    /// or NaN.
    pub witnesses: Vec<[Vec3A; 2]>,
    /// For each of its triangles, one of the original's that is near.
    near: Vec<u32>,
}

impl Original {
    pub fn new(reference: &Reference, charge: Charge, origin: IVec3) -> Self {
        let clusters = charge.whole.iter().map(|entry| &reference.clusters[entry.0 as usize]);
        let surface = Surface::new(clusters.map(|c| (&*c.cluster, &c.adjacency, c.slack)), origin);
        Self { surface, charge }
    }

    /// A group answers for nothing where other groups' triangles were always as near.
    pub fn is_empty(&self) -> bool {
        self.surface.triangles.is_empty()
    }
}

impl Candidate {
    pub fn new(clusters: &[vgeo_format::Cluster], origin: IVec3) -> Self {
        let adjacencies: Vec<_> = clusters.iter().map(Adjacency::of).collect();
        let mut surface =
            Surface::new(clusters.iter().zip(&adjacencies).map(|(c, a)| (c, a, 0.0)), origin);
        surface.prepare_frames();
        let owners =
            clusters.iter().enumerate().map(|(index, c)| (index as u16, c.triangles.len()));
        let cluster_of =
            owners.flat_map(|(index, count)| std::iter::repeat_n(index, count)).collect();
        let longest = (0..surface.triangles.len()).map(|triangle| {
            let [a, b, c] = surface.corners(triangle);
            a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a))
        });
        let least_bound = LEAST_BOUND_PER_EDGE * longest.fold(0.0, f32::max).sqrt();
        let reach = surface.positions.iter().fold(Vec3A::ZERO, |most, p| most.max(p.abs()));
        Self { surface, cluster_of, least_bound, rounding: ROUNDING * reach.length() }
    }

    /// Bounds both directions, with a result no less than `at_least`.
    pub fn compare(&self, original: &Original, at_least: f32) -> Comparison {
        let mut comparison = self.take_over(original, at_least);
        let mut prover = Prover::new(&original.surface, comparison.bound);
        let mut flood = Flood::new(&original.surface);
        let mut start = 0;
        for triangle in 0..self.surface.triangles.len() {
            let around = std::iter::once(triangle as u32).chain(self.surface.neighbours[triangle]);
            let mut starts = around.filter_map(|t| comparison.near.get(t as usize).copied());
            start = starts.find(|&near| near != NONE).unwrap_or(start);
            let corners = self.surface.corners(triangle);
            if !flood.proves(corners, start, prover.limit) {
                prover.cover(corners, Piece::WHOLE, 0.0, start, |_| {});
            }
        }
        comparison.bound = prover.limit + self.rounding;
        comparison.worst = prover.worst.or(comparison.worst);
        comparison
    }

    /// Bounds the distance from the original, and shares it out among the clusters.
    pub fn take_over(&self, original: &Original, at_least: f32) -> Comparison {
        let (source, count) = (&original.surface, self.surface.triangles.len());
        let mut prover = Prover::new(&self.surface, at_least.max(self.least_bound + self.rounding));
        let mut charges = vec![Charge::default(); self.surface.sections.len()];
        let mut witnesses = vec![[Vec3A::NAN; 2]; count];
        let mut extremes = vec![[f32::MIN; 2]; count];
        let mut near = vec![NONE; count];
        // Where the search for a triangle starts: where one that shares a vertex with it ended.
        let mut ended_at = vec![NONE; source.positions.len()];
        let (mut latest, mut parts) = (0, Vec::new());

        let mut fragments = original.charge.fragments.iter().peekable();
        for (&(cluster, whole), section) in original.charge.whole.iter().zip(&source.sections) {
            let own =
                std::iter::from_fn(|| fragments.next_if(|fragment| fragment.cluster == cluster));
            let pieces = set_bits(whole).map(|triangle| (triangle, Piece::WHOLE));
            for (index, piece) in
                pieces.chain(own.map(|fragment| (fragment.triangle, fragment.piece())))
            {
                let triangle = section.triangles.start + usize::from(index);
                let (vertices, corners) = (source.triangles[triangle], source.corners(triangle));
                let start = vertices.map(|v| ended_at[v as usize]).into_iter().fold(NONE, u32::min);
                let start = if start == NONE { latest } else { start };
                parts.clear();
                prover.cover(corners, piece, source.slack[triangle], start, |covered: Covered| {
                    let by = covered.triangle;
                    for (side, heights) in
                        [covered.heights, -covered.heights].into_iter().enumerate()
                    {
                        if heights.max_element() > extremes[by][side] {
                            let corner = heights.max_position();
                            extremes[by][side] = heights[corner];
                            witnesses[by][side] =
                                covered.coordinates.map(|axis| axis[corner]).into();
                        }
                    }
                    (near[by], latest) = (triangle as u32, by as u32);
                    parts.push((self.cluster_of[by], covered.piece));
                });
                vertices.iter().for_each(|&vertex| ended_at[vertex as usize] = latest);

                if parts.iter().all(|part| part.0 == parts[0].0) {
                    parts.truncate(1);
                    parts[0].1 = piece;
                }
                for &(owner, piece) in &parts {
                    let charge = &mut charges[usize::from(owner)];
                    match piece == Piece::WHOLE {
                        true => charge.add_whole(cluster, 1 << index),
                        false => charge.fragments.push(Fragment::new(cluster, index, piece)),
                    }
                }
            }
        }
        charges.iter_mut().for_each(|charge| charge.fragments.shrink_to_fit());
        Comparison { bound: prover.limit, worst: prover.worst, charges, witnesses, near }
    }
}
