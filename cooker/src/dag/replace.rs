//! Makes the coarser clusters that replace one group's, and measures them.

use super::deviation::{Candidate, Charge, Comparison, Original, Reference};
use super::group::set_bits;
use super::patch::{Attributes, Patch, box_around};
use super::simplify::{self, Task, knob};
use super::sphere::Ball;
use super::split;
use glam::{IVec3, Vec3, Vec3A};
use std::sync::Arc;
use vgeo_format::{Cluster, MAX_CLUSTER_TRIANGLES};

/// A group that keeps more than this share of its triangles waits for other neighbours.
pub(super) const MOST_KEPT: f64 = 0.97;
/// The file promises that a group's error is above its children's by this factor.
const ERROR_GROWTH: f32 = 1.002;

/// How far a cluster is from the leaves, in lattice steps.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Errors {
    pub deviation: f32,
    /// The change of its attributes, as a length.
    pub look: f32,
    /// What decides whether it is drawn; this one counts the leaves' own error too.
    pub lod: f32,
}

/// What a cluster hands on to those that replace it.
#[derive(Default)]
pub(super) struct Legacy {
    /// Its part of each of the references.
    pub charges: Vec<Charge>,
    /// Points of the source that are far from it, each with a triangle, from its first vertex.
    pub witnesses: Vec<(u8, Vec3)>,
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
    /// The share of the triangles to keep.
    pub kept_share: f64,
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

    /// The patch's own vertices, and the members' witnesses or else their triangles' centres.
    pub fn samples(&self, members: &[Loose]) -> Vec<(u32, Vec3A)> {
        let positions = self.patch.positions_from(self.origin);
        let mut samples = Vec::with_capacity(3 * self.patch.triangles.len());
        let mut sampled = self.locked.clone();
        let mut first = 0;
        for member in members {
            let (count, witnesses) =
                (member.cluster.triangles.len() as u32, &member.legacy.witnesses);
            for triangle in first..first + count {
                let points = self.patch.points_of(triangle as usize).map(|point| point as usize);
                for point in
                    points.into_iter().filter(|&p| !std::mem::replace(&mut sampled[p], true))
                {
                    samples.push((triangle, positions[point]));
                }
                if witnesses.is_empty() {
                    samples.push((
                        triangle,
                        points.map(|point| positions[point]).iter().sum::<Vec3A>() / 3.0,
                    ));
                }
            }
            let corner = (member.cluster.positions[0] - self.origin).as_vec3a();
            samples.extend(
                witnesses.iter().map(|&(t, at)| (first + u32::from(t), corner + Vec3A::from(at))),
            );
            first += count;
        }
        samples
    }

    pub fn errors(&self, deviation: f32, added_look_error: f32, level: &Level) -> Errors {
        let deviation = deviation.max(self.inherited.deviation);
        // Changes at different levels are mostly unrelated, so they add as noise does.
        let look = glam::Vec2::new(self.inherited.look, added_look_error).length();
        Errors {
            deviation,
            look,
            lod: (deviation + level.snap_error).max(look).max(self.inherited.lod * ERROR_GROWTH),
        }
    }
}

pub(super) fn clusters_of(patch: &Patch, attributes: Attributes) -> Vec<Cluster> {
    let mut slots = Vec::new();
    let clusters = split::into_clusters(patch);
    clusters.iter().map(|triangles| patch.to_cluster(triangles, attributes, &mut slots)).collect()
}

/// Simplifies a group under a proven bound. `None` if it hardly reduces.
pub(super) fn with_bound(members: &[Loose], locks: &[u128], level: &Level) -> Option<Replacement> {
    let group = Welded::new(members, locks);
    let simplified = simplify::simplify(&Task {
        patch: &group.patch,
        origin: group.origin,
        locked: &group.locked,
        samples: &group.samples(members),
        attributes: level.attributes,
        target_triangles: group.target_triangles(level.kept_share),
        inherited_error: group.inherited.deviation,
    });
    let kept = simplified.patch.triangles.len();
    if kept == 0 || kept as f64 > MOST_KEPT * group.patch.triangles.len() as f64 {
        return None;
    }
    let clusters = clusters_of(&simplified.patch, level.attributes);
    let candidate = Candidate::new(&clusters, group.origin);
    let original = |index: usize| {
        let charge = Charge::join(members.iter().map(|member| &member.legacy.charges[index]));
        Original::new(&level.references[index], charge, group.origin)
    };
    let at_least = group.inherited.deviation.max(simplified.shape_error * knob(6, 0.9));
    let measured = original(0);
    if measured.is_empty() {
        return None;
    }
    let Comparison { bound, charges, witnesses, worst, .. } =
        candidate.compare(&measured, at_least);
    if knob(31, 0.0) > 0.0 {
        eprintln!(
            "L{} {} -> {} inherited {:.0} estimate {:.0} bound {:.0} look {:.0} {}",
            members[0].level,
            group.patch.triangles.len(),
            kept,
            group.inherited.deviation,
            simplified.shape_error,
            bound,
            simplified.look_error,
            worst.is_some()
        );
    }

    let mut witnesses = witnesses.into_iter();
    let legacy_of = |(cluster, charge): (Cluster, Charge)| {
        let corner = (cluster.positions[0] - group.origin).as_vec3a();
        let own = (0..cluster.triangles.len() as u8).zip(&mut witnesses);
        let found = own.flat_map(|(t, pair)| pair.map(|at| (t, Vec3::from(at - corner))));
        let witnesses = found.filter(|witness| !witness.1.x.is_nan()).collect();
        (cluster, Legacy { charges: vec![charge], witnesses })
    };
    let mut clusters: Vec<_> = clusters.into_iter().zip(charges).map(legacy_of).collect();
    for index in 1..level.references.len() {
        let charges = candidate.take_over(&original(index), bound).charges;
        clusters
            .iter_mut()
            .zip(charges)
            .for_each(|(cluster, charge)| cluster.1.charges.push(charge));
    }
    Some(Replacement { clusters, errors: group.errors(bound, simplified.look_error, level) })
}
