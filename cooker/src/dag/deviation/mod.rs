//! Bounds the Hausdorff distance between simplified clusters and the source, in both directions.
//! docs/proof.md explains how.

mod cover;
mod piece;
mod prism;
mod proof;
mod reference;
mod slanted;
mod surface;
mod witnesses;

pub(super) use reference::{Portion, Reference, percentile};
pub(super) use witnesses::PackedWitnesses;

use super::group::set_bits;
use super::triangle::longest_edge;
use super::vectors::with_wide_instructions;
use cover::{Covered, Prover};
use glam::{IVec3, Vec3A};
use piece::Piece;
use prism::{Flood, Overlap};
use proof::Proof;
use reference::Fragment;
use std::ops::Range;
use surface::{Adjacency, NONE, Surface};
use witnesses::Witnesses;

/// No bound is below this share of the longest edge, which covers the rounding of `f32`.
const LEAST_BOUND_PER_EDGE: f32 = 1.6e-4;
/// The rounding of positions, as a share of the farthest from the group's origin.
const ROUNDING: f32 = 8.0 * f32::EPSILON;

/// A task of its own is worth it for this many triangles of an original.
const TRIANGLES_A_TASK: usize = 2048;

/// The clusters that would replace a group's.
pub(super) struct Candidate {
    surface: Surface,
    cluster_of: Vec<u16>,
    least_bound: f32,
    rounding: f32,
}

/// The part of a reference that a group stands for.
pub(super) struct Original {
    surface: Surface,
    portion: Portion,
}

/// How a candidate compares with an original.
pub(super) struct Comparison {
    /// In lattice steps.
    pub bound: f32,
    /// The points of either surface that raised the bound, with their distances.
    pub peaks: Vec<(Vec3A, f32)>,
    /// What each of the candidate's clusters stands for.
    pub portions: Vec<Portion>,
    /// For each of its triangles, the points of the original that lie farthest above and below,
    /// or NaN.
    pub witnesses: Vec<[Vec3A; 2]>,
}

impl Original {
    /// `proven` are further clusters, each with its bound. A candidate may be near those instead,
    /// and does not stand for them.
    pub fn new(
        reference: &Reference,
        portion: Portion,
        proven: &[(&vgeo_format::Cluster, f32)],
        origin: IVec3,
    ) -> Self {
        let held = portion.whole.iter().map(|entry| &reference.clusters[entry.0 as usize]);
        let adjacencies: Vec<_> = proven.iter().map(|own| Adjacency::of(own.0)).collect();
        let proven = proven.iter().zip(&adjacencies).map(|(own, edges)| (own.0, edges, own.1));
        let clusters = held.map(|c| (&*c.cluster, &c.adjacency, c.slack)).chain(proven);
        Self { surface: Surface::new(clusters, origin), portion }
    }

    /// The distance from a point, or any distance that is near enough.
    pub fn distance(&self, point: Vec3A, near_enough: f32) -> f32 {
        self.surface.nearest(point, 0, near_enough).0
    }

    fn tasks(&self, most: usize) -> usize {
        (self.surface.triangles.len() / TRIANGLES_A_TASK).clamp(1, most)
    }

    /// A group stands for nothing where other groups' triangles were always as near.
    pub fn is_empty(&self) -> bool {
        self.surface.triangles.is_empty()
    }
}

impl Candidate {
    pub fn new(clusters: &[vgeo_format::Cluster], origin: IVec3) -> Self {
        let adjacencies: Vec<_> = clusters.iter().map(Adjacency::of).collect();
        let surface =
            Surface::new(clusters.iter().zip(&adjacencies).map(|(c, a)| (c, a, 0.0)), origin);
        surface.prepare_cells();
        let owners =
            clusters.iter().enumerate().map(|(index, c)| (index as u16, c.triangles.len()));
        let cluster_of =
            owners.flat_map(|(index, count)| std::iter::repeat_n(index, count)).collect();
        let longest =
            (0..surface.triangles.len()).map(|triangle| longest_edge(surface.corners(triangle)));
        let least_bound = LEAST_BOUND_PER_EDGE * longest.fold(0.0, f32::max);
        let reach = surface.positions.iter().fold(Vec3A::ZERO, |most, p| most.max(p.abs()));
        Self { surface, cluster_of, least_bound, rounding: ROUNDING * reach.length() }
    }

    /// Bounds both directions, with a result no less than `at_least`, in up to `tasks` tasks.
    pub fn compare(&self, original: &Original, at_least: f32, tasks: usize) -> Comparison {
        let start = self.no_proof(at_least.max(self.least_bound + self.rounding));
        let (outward, overlaps) = start.extended(
            (&original.surface, self.surface.sections.len(), original.tasks(tasks)),
            |sections, prover, witnesses| {
                with_wide_instructions(
                    #[inline(always)]
                    || self.reach(original, sections, prover, witnesses),
                )
            },
            |first, second| first.iter_mut().zip(second).for_each(|(a, b)| *a = a.or(b)),
        );
        let (both, portions) = self.share_all_out(original, &overlaps, outward, tasks);
        Comparison {
            bound: both.limit + self.rounding,
            peaks: both.peaks,
            portions,
            witnesses: both.witnesses.points,
        }
    }

    /// What each cluster stands for, of an original that is only kept up and not measured against,
    /// and the distance within which all of that was handed on.
    pub fn take_over(
        &self,
        original: &Original,
        expected: f32,
        tasks: usize,
    ) -> (Vec<Portion>, f32) {
        let (proof, portions) = self.share_all_out(original, &[], self.no_proof(expected), tasks);
        (portions, proof.limit + self.rounding)
    }

    fn no_proof(&self, limit: f32) -> Proof {
        Proof { limit, peaks: Vec::new(), witnesses: Witnesses::new(self.surface.triangles.len()) }
    }

    fn share_all_out(
        &self,
        original: &Original,
        overlaps: &[Overlap],
        proof: Proof,
        tasks: usize,
    ) -> (Proof, Vec<Portion>) {
        let (proof, portions) = proof.extended(
            (&self.surface, original.portion.whole.len(), original.tasks(tasks)),
            |sections, prover, witnesses| {
                self.share_out(original, sections, overlaps, prover, witnesses)
            },
            |first, second| first.iter_mut().zip(second).for_each(|(a, b)| a.append(b)),
        );
        // Copies, since shrinking in place would leave the heap full of holes.
        (proof, portions.iter().map(Portion::clone).collect())
    }

    /// Proves each triangle of some sections near the original, and notes what lies over it.
    #[inline(always)]
    fn reach(
        &self,
        original: &Original,
        sections: Range<usize>,
        prover: &mut Prover,
        witnesses: &mut Witnesses,
    ) -> Vec<Overlap> {
        let mut flood = Flood::new(&original.surface);
        // Going from neighbour to neighbour, each search starts where a near one ended.
        let (mut reached, mut pending) = (vec![true; self.surface.triangles.len()], Vec::new());
        for section in &self.surface.sections[sections] {
            reached[section.triangles.clone()].fill(false);
        }
        for first in 0..reached.len() {
            if !std::mem::replace(&mut reached[first], true) {
                let [a, b, c] = self.surface.corners(first);
                pending.push((
                    first,
                    original.surface.nearest((a + b + c) / 3.0, 0, prover.limit).1 as u32,
                ));
            }
            while let Some((triangle, mut near)) = pending.pop() {
                let corners = self.surface.corners(triangle);
                if !flood.proves(corners, triangle, &mut near, prover.limit, witnesses) {
                    prover.cover(corners, Piece::WHOLE, 0.0, near, |covered| {
                        near = covered.triangle as u32
                    });
                }
                for neighbour in
                    self.surface.neighbours[triangle].map(|neighbour| neighbour as usize)
                {
                    if reached
                        .get_mut(neighbour)
                        .is_some_and(|reached| !std::mem::replace(reached, true))
                    {
                        pending.push((neighbour, near));
                    }
                }
            }
        }
        flood.overlaps
    }

    /// Proves all that the group stands for in some sections near some cluster, and hands it to
    /// that one.
    fn share_out(
        &self,
        original: &Original,
        sections: Range<usize>,
        overlaps: &[Overlap],
        prover: &mut Prover,
        witnesses: &mut Witnesses,
    ) -> Vec<Portion> {
        let source = &original.surface;
        let mut portions = vec![Portion::default(); self.surface.sections.len()];
        // With no overlap, a search starts where one for a triangle with a common vertex ended.
        let mut ended_at = vec![NONE; source.positions.len()];
        let (mut latest, mut parts, mut pieces) = (0, Vec::new(), Vec::new());
        let entries = &original.portion.whole[sections.clone()];
        let is_earlier = |fragment: &&Fragment| fragment.cluster < entries[0].0;
        let mut fragments = original.portion.fragments.iter().skip_while(is_earlier).peekable();
        for (&(cluster, whole), section) in entries.iter().zip(&source.sections[sections]) {
            let overlap_of = |index: u8| {
                overlaps
                    .get(section.triangles.start + usize::from(index))
                    .copied()
                    .unwrap_or(Overlap::NONE)
            };
            pieces.clear();
            for index in set_bits(whole) {
                match overlap_of(index).wholly_over() {
                    Some(by) => {
                        portions[usize::from(self.cluster_of[by])].add_whole(cluster, 1 << index)
                    }
                    None => pieces.push((index, Piece::WHOLE)),
                }
            }
            let own =
                std::iter::from_fn(|| fragments.next_if(|fragment| fragment.cluster == cluster));
            pieces.extend(own.map(|fragment| (fragment.triangle as u8, fragment.piece())));

            with_wide_instructions(
                #[inline(always)]
                || {
                    for &(index, piece) in &pieces {
                        let triangle = section.triangles.start + usize::from(index);
                        let [a, b, c] = source.triangles[triangle].map(|vertex| vertex as usize);
                        let start = overlap_of(index).partly_over().unwrap_or_else(|| {
                            let near =
                                if ended_at[b] == ended_at[c] { ended_at[b] } else { ended_at[a] };
                            [near, ended_at[a], ended_at[b], ended_at[c]]
                                .into_iter()
                                .find(|&t| t != NONE)
                                .unwrap_or(latest)
                        });
                        let (corners, mut slack) =
                            (source.corners(triangle), source.slack[triangle]);
                        if piece != Piece::WHOLE {
                            slack += Fragment::ROUNDING * longest_edge(corners);
                        }
                        parts.clear();
                        prover.cover(
                            corners,
                            piece,
                            slack,
                            start,
                            #[inline(always)]
                            |covered: Covered| {
                                witnesses.consider(covered.triangle, covered.heights, |corner| {
                                    let [x, y, z] = &covered.coordinates;
                                    Vec3A::new(x[corner], y[corner], z[corner])
                                });
                                latest = covered.triangle as u32;
                                parts.push((self.cluster_of[covered.triangle], covered.piece));
                            },
                        );
                        (ended_at[a], ended_at[b], ended_at[c]) = (latest, latest, latest);

                        if parts.iter().all(|part| part.0 == parts[0].0) {
                            parts.truncate(1);
                            parts[0].1 = piece;
                        }
                        for &(owner, piece) in &parts {
                            let portion = &mut portions[usize::from(owner)];
                            match piece == Piece::WHOLE {
                                true => portion.add_whole(cluster, 1 << index),
                                false => {
                                    portion.fragments.push(Fragment::new(cluster, index, piece))
                                }
                            }
                        }
                    }
                },
            );
        }
        portions
    }
}
