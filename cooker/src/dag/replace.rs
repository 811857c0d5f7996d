//! Makes the coarser clusters that replace one group's, and measures them.

use super::deviation::{Candidate, Charge, Comparison, Original, PackedWitnesses, Reference};
use super::families::Families;
use super::group::set_bits;
use super::patch::{Attributes, Patch, box_around};
use super::simplify::{self, Query, Simplified, Task};
use super::sphere::Ball;
use super::split;
use super::{canopy, wires};
use glam::{IVec3, Vec3A};
use std::sync::Arc;
use vgeo_format::{Cluster, MAX_CLUSTER_TRIANGLES};

/// A group that keeps more than this share of its triangles waits for other neighbours.
pub(super) const MOST_KEPT: f64 = 0.97;
/// The file promises that a group's error is above its children's by this factor.
const ERROR_GROWTH: f32 = 1.002;

/// A bound this many times the simplifier's estimate is worth another attempt.
const OUTLIER: f32 = 1.35;
/// The first levels are most of the work, and the next level's error overtakes a lesser outlier.
const EARLY_OUTLIER: f32 = 2.2;
/// Past this, a triangle has most likely lost the source beside it to another group's, as on the
/// two sides of a twig that has gone flat.
const ORPHANED: f32 = 1.8;
const RETRIES: usize = 2;

/// How far a cluster is from the leaves, in lattice steps.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Errors {
    pub deviation: f32,
    /// The change of its attributes, as a length.
    pub look: f32,
    /// In a canopy, the root mean square of its distance to the source.
    pub strayed: f32,
    /// What decides whether it is drawn; this one counts the leaves' own error too.
    pub lod: f32,
}

/// What a cluster hands on to those that replace it.
#[derive(Default)]
pub(super) struct Legacy {
    /// Its part of each of the references.
    pub charges: Vec<Charge>,
    pub witnesses: PackedWitnesses,
    /// In a canopy, points of the source that are nearest to it.
    pub samples: Vec<canopy::Sample>,
    /// In a canopy, the share by which it should cover more.
    pub coverage_owed: f32,
}

/// A cluster that is in no group yet.
pub(super) struct Loose {
    pub cluster: Arc<Cluster>,
    pub ball: Ball,
    pub errors: Errors,
    /// How many times its triangles have been simplified.
    pub level: u16,
    pub legacy: Legacy,
}

pub(super) struct Replacement {
    pub clusters: Vec<(Cluster, Legacy)>,
    pub errors: Errors,
}

/// What is the same for all groups of a level.
pub(super) struct Level<'a> {
    /// The first is measured against; the second is kept up to take its place.
    pub references: &'a [Reference],
    pub attributes: Attributes,
    pub families: &'a Families,
    /// Whether each material has an alpha mask.
    pub masked: &'a [bool],
    /// The share of the triangles to keep.
    pub kept_share: f64,
    /// How many tasks may share the measuring of one group.
    pub tasks: usize,
    /// How far the leaves are from the source.
    pub snap_error: f32,
}

/// A group's clusters, welded.
pub(super) struct Welded {
    pub patch: Patch,
    pub origin: IVec3,
    pub locked: Vec<bool>,
    /// The greatest of the members'.
    pub inherited: Errors,
}

impl Welded {
    /// `locks` has a bit for each vertex of each member that must stay.
    pub fn new(members: &[Loose], locks: &[u128]) -> Self {
        let (patch, wedge_of_vertex) =
            Patch::from_clusters(members.iter().map(|member| &*member.cluster));
        let (mut locked, mut first) = (vec![false; patch.points.len()], 0);
        let mut inherited = Errors::default();
        for (member, &mask) in members.iter().zip(locks) {
            for vertex in set_bits(mask) {
                let wedge = wedge_of_vertex[first + usize::from(vertex)];
                locked[patch.wedges[wedge as usize].point as usize] = true;
            }
            first += member.cluster.positions.len();
            inherited.deviation = inherited.deviation.max(member.errors.deviation);
            inherited.look = inherited.look.max(member.errors.look);
            inherited.strayed = inherited.strayed.max(member.errors.strayed);
            inherited.lod = inherited.lod.max(member.errors.lod);
        }
        let (min, max) = box_around(patch.points.iter().copied());
        Self { patch, origin: (min + max) / 2, locked, inherited }
    }

    /// A whole number of clusters, unless there are so few that this would be far off the share.
    pub fn target_triangles(&self, kept_share: f64) -> usize {
        let wanted = (self.patch.triangles.len() as f64 * kept_share).ceil() as usize;
        match wanted < 4 * MAX_CLUSTER_TRIANGLES {
            true => wanted,
            false => (wanted - MAX_CLUSTER_TRIANGLES / 4).next_multiple_of(MAX_CLUSTER_TRIANGLES),
        }
    }

    pub fn is_reduced_by(&self, patch: &Patch) -> bool {
        let kept = patch.triangles.len();
        kept > 0 && kept as f64 <= MOST_KEPT * self.patch.triangles.len() as f64
    }

    /// Each vertex that may move, with one of its triangles.
    pub fn vertex_samples(&self) -> Vec<(u32, Vec3A)> {
        let mut samples = Vec::with_capacity(3 * self.patch.triangles.len());
        let mut sampled = self.locked.clone();
        for triangle in 0..self.patch.triangles.len() {
            for point in self.patch.points_of(triangle) {
                if !std::mem::replace(&mut sampled[point as usize], true) {
                    samples.push((
                        triangle as u32,
                        (self.patch.points[point as usize] - self.origin).as_vec3a(),
                    ));
                }
            }
        }
        samples
    }

    /// The vertices, and the members' witnesses. A leaf has none, and gives its edges' middles.
    fn samples(&self, members: &[Loose]) -> Vec<(u32, Vec3A)> {
        let (mut samples, mut first) = (self.vertex_samples(), 0);
        for Loose { cluster, legacy, level, .. } in members {
            let position =
                |vertex: u8| (cluster.positions[usize::from(vertex)] - self.origin).as_vec3a();
            samples.extend(
                legacy
                    .witnesses
                    .unpack(position(0))
                    .map(|(triangle, point)| (first + triangle, point)),
            );
            for (&[a, b, c], triangle) in
                cluster.triangles.iter().zip(first..).filter(|_| *level == 0)
            {
                let edges = [(a, b), (b, c), (c, a)].into_iter().filter(|edge| edge.0 < edge.1);
                samples.extend(
                    edges.map(|(from, to)| (triangle, (position(from) + position(to)) / 2.0)),
                );
            }
            first += cluster.triangles.len() as u32;
        }
        samples
    }

    /// Locks the corners of the triangle that is nearest to a point.
    fn pin_near(&mut self, point: Vec3A) {
        let mut query = Query::new();
        query.push(point);
        query.farthest_from(&self.patch.corners_from(self.origin));
        self.patch
            .points_of(query.nearest(0))
            .iter()
            .for_each(|&point| self.locked[point as usize] = true);
    }

    pub fn errors(&self, deviation: f32, added_look_error: f32, level: &Level) -> Errors {
        let deviation = deviation.max(self.inherited.deviation);
        // Changes at different levels are mostly unrelated, so they add as noise does.
        let look = glam::Vec2::new(self.inherited.look, added_look_error).length();
        Errors {
            deviation,
            look,
            strayed: 0.0,
            lod: (deviation + level.snap_error).max(look).max(self.inherited.lod * ERROR_GROWTH),
        }
    }
}

pub(super) fn clusters_of(patch: &Patch, level: &Level) -> Vec<Cluster> {
    let mut slots = Vec::new();
    let clusters = split::into_clusters(patch, level.families);
    clusters
        .iter()
        .map(|triangles| patch.to_cluster(triangles, level.attributes, &mut slots))
        .collect()
}

/// One way to simplify a group.
struct Attempt {
    clusters: Vec<Cluster>,
    candidate: Candidate,
    comparison: Comparison,
    /// The bound that the simplifier's own measure led it to expect.
    expected: f32,
    look_error: f32,
}

impl Attempt {
    fn new(
        group: &Welded,
        samples: &[(u32, Vec3A)],
        original: &Original,
        level: &Level,
    ) -> Option<Self> {
        let Simplified { mut patch, shape_error, look_error } = simplify::simplify(&Task {
            patch: &group.patch,
            origin: group.origin,
            locked: &group.locked,
            samples,
            source_distance: Some(&|point, near_enough| original.distance(point, near_enough)),
            loose: None,
            attributes: level.attributes,
            target_triangles: group.target_triangles(level.kept_share),
            inherited_error: group.inherited.deviation,
        });
        if !group.is_reduced_by(&patch) {
            return None;
        }
        wires::restore_coverage(&group.patch, &mut patch, &group.locked, group.origin, shape_error);
        let clusters = clusters_of(&patch, level);
        let candidate = Candidate::new(&clusters, group.origin);
        let expected = group.inherited.deviation.max(shape_error);
        let at_least = group.inherited.deviation.max(shape_error * 0.9);
        let comparison = candidate.compare(original, at_least, level.tasks);
        Some(Self { clusters, candidate, comparison, expected, look_error })
    }
}

/// Simplifies a group under a proven bound. `None` if it hardly reduces.
pub(super) fn with_bound(members: &[Loose], locks: &[u128], level: &Level) -> Option<Replacement> {
    let mut group = Welded::new(members, locks);
    let origin = group.origin;
    let original = |index: usize, proven: &[(&Cluster, f32)]| {
        let charge = Charge::join(members.iter().map(|member| &member.legacy.charges[index]));
        Original::new(&level.references[index], charge, proven, origin)
    };
    let (mut measured, samples) = (original(0, &[]), group.samples(members));
    if measured.is_empty() {
        return None;
    }
    let mut best = Attempt::new(&group, &samples, &measured, level)?;
    if best.comparison.bound > ORPHANED * best.expected {
        let proven = members.iter().map(|member| (&*member.cluster, member.errors.deviation));
        measured = original(0, &proven.collect::<Vec<_>>());
        best.comparison = best.candidate.compare(&measured, best.expected, level.tasks);
    }
    // Every coarser level would inherit an outlier, so pin the places that raised the bound.
    let mut peaks = best.comparison.peaks.clone();
    let outlier = if members[0].level < 2 { EARLY_OUTLIER } else { OUTLIER };
    for _ in 0..RETRIES {
        if best.comparison.bound <= outlier * best.expected || peaks.is_empty() {
            break;
        }
        peaks
            .iter()
            .filter(|peak| peak.1 > 1.1 * best.expected)
            .for_each(|peak| group.pin_near(peak.0));
        let Some(next) = Attempt::new(&group, &samples, &measured, level) else { break };
        peaks.clone_from(&next.comparison.peaks);
        if next.comparison.bound < best.comparison.bound {
            best = next;
        }
    }

    let Attempt { clusters, candidate, comparison, look_error, .. } = best;
    let Comparison { bound, charges, witnesses, .. } = comparison;
    let mut witnesses = witnesses.as_slice();
    let legacy_of = |(cluster, charge): (Cluster, Charge)| {
        let own;
        (own, witnesses) = witnesses.split_at(cluster.triangles.len());
        let witnesses = PackedWitnesses::new(&cluster, own, group.origin);
        (cluster, Legacy { charges: vec![charge], witnesses, ..Legacy::default() })
    };
    let mut clusters: Vec<_> = clusters.into_iter().zip(charges).map(legacy_of).collect();
    for index in 1..level.references.len() {
        let charges = candidate.take_over(&original(index, &[]), bound, level.tasks);
        clusters
            .iter_mut()
            .zip(charges)
            .for_each(|(cluster, charge)| cluster.1.charges.push(charge));
    }
    Some(Replacement { clusters, errors: group.errors(bound, look_error, level) })
}
