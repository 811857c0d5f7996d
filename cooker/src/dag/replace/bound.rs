//! Collapses a group within a proven distance of the source.

use super::welded::Welded;
use super::{Draft, Handover, Judge, Level, Loose, Replacement};
use crate::dag::deviation::{Candidate, Comparison, Original, PackedWitnesses, Portion};
use crate::dag::simplify::Task;
use glam::{IVec3, Vec3A};
use vgeo_format::Cluster;

/// A bound this many times the simplifier's estimate is worth another attempt.
const OUTLIER: f32 = 1.35;
/// The first levels are most of the work, and the next level's error overtakes a lesser outlier.
const EARLY_OUTLIER: f32 = 2.2;
/// Past this, a triangle has most likely lost the source beside it to another group's, as on the
/// two sides of a twig that has gone flat.
const ORPHANED: f32 = 1.8;
const RETRIES: usize = 2;

/// The part of the source that a group stands for.
pub(super) struct Claim<'a> {
    members: &'a [Loose],
    original: Original,
    /// Points of the source that steer the collapses.
    samples: Vec<(u32, Vec3A)>,
}

/// A draft, and its distance from the source.
struct Attempt {
    draft: Draft,
    clusters: Vec<Cluster>,
    candidate: Candidate,
    comparison: Comparison,
    /// The bound that the simplifier's own measure led it to expect.
    expected: f32,
}

impl Attempt {
    fn new(draft: Draft, original: &Original, judge: &Judge) -> Self {
        let clusters = judge.clusters_of(&draft.patch);
        let candidate = Candidate::new(&clusters, judge.group.origin);
        let expected = judge.group.inherited.deviation.max(draft.shape_error);
        let at_least = judge.group.inherited.deviation.max(draft.shape_error * 0.9);
        let comparison = candidate.compare(original, at_least, judge.level.tasks);
        Self { draft, clusters, candidate, comparison, expected }
    }

    fn lod_error(&self, judge: &Judge) -> f32 {
        judge.errors(&self.draft, self.comparison.bound).lod
    }
}

/// What the members stand for in one of the level's references.
fn original(
    members: &[Loose],
    (level, reference): (&Level, usize),
    proven: &[(&Cluster, f32)],
    origin: IVec3,
) -> Original {
    let portion = Portion::join(members.iter().map(|member| &member.handover.portions[reference]));
    Original::new(&level.references[reference], portion, proven, origin)
}

impl<'a> Claim<'a> {
    /// `None` where other groups stand for all of the source.
    pub fn new(members: &'a [Loose], group: &Welded, level: &Level<'a>) -> Option<Self> {
        let original = original(members, (level, 0), &[], group.origin);
        // Where most vertices go, they are samples enough.
        let samples = group.samples(members, !level.may_skip);
        (!original.is_empty()).then_some(Self { members, original, samples })
    }

    pub fn collapse(&self, group: &Welded, judge: &Judge) -> Option<Draft> {
        let distance = |point, near_enough| self.original.distance(point, near_enough);
        let mut task =
            Task { source_distance: Some(&distance), ..group.task(&self.samples, judge.level) };
        task.rounds_coarsely = judge.level.is_large && judge.level.fences.is_empty();
        if judge.level.may_skip {
            task.least_triangles = group.target_triangles(judge.level.kept_share.powi(2));
            task.free_error = judge.error_while_cheap();
        }
        judge.collapse(&task)
    }

    pub fn prove(mut self, draft: Draft, judge: &Judge<'a>) -> Replacement {
        let (members, level, origin) = (self.members, judge.level, judge.group.origin);
        let mut best = Attempt::new(draft, &self.original, judge);
        if best.comparison.bound > ORPHANED * best.expected {
            let proven = members.iter().map(|member| (&*member.cluster, member.errors.deviation));
            self.original = original(members, (level, 0), &proven.collect::<Vec<_>>(), origin);
            best.comparison = best.candidate.compare(&self.original, best.expected, level.tasks);
        }
        let best = self.without_outliers(best, judge);

        let errors = judge.errors(&best.draft, best.comparison.bound);
        let Comparison { bound, portions, witnesses, .. } = best.comparison;
        let (mut witnesses, debt) = (witnesses.as_slice(), best.draft.verdict.debt);
        let handover_of = |(cluster, portion): (Cluster, Portion)| {
            let own;
            (own, witnesses) = witnesses.split_at(cluster.triangles.len());
            let witnesses = PackedWitnesses::new(&cluster, own, origin);
            (cluster, Handover { portions: vec![portion], witnesses, debt, ..Handover::default() })
        };
        let mut clusters: Vec<_> =
            best.clusters.into_iter().zip(portions).map(handover_of).collect();
        let mut reach = 0.0;
        if level.references.len() > 1 {
            let next = original(members, (level, 1), &[], origin);
            let portions;
            (portions, reach) = best.candidate.take_over(&next, bound, level.tasks);
            for ((_, handover), portion) in clusters.iter_mut().zip(portions) {
                handover.portions.push(portion);
            }
        }
        Replacement { clusters, errors, reach }
    }

    /// Every coarser level would inherit an outlier, so this collapses again with the places that
    /// raised the bound pinned.
    fn without_outliers(&self, mut best: Attempt, judge: &Judge) -> Attempt {
        let outlier = if self.members[0].level < 2 { EARLY_OUTLIER } else { OUTLIER };
        let (mut peaks, mut pinned) = (best.comparison.peaks.clone(), None);
        for _ in 0..RETRIES {
            let usual = (outlier * best.expected).max(best.draft.verdict.error);
            if best.comparison.bound <= usual || peaks.is_empty() {
                break;
            }
            let pinned: &mut Welded = pinned.get_or_insert_with(|| judge.group.clone());
            let worst = peaks.iter().filter(|peak| peak.1 > 1.1 * best.expected);
            worst.for_each(|peak| pinned.pin_near(peak.0));
            let Some(draft) = self.collapse(pinned, judge) else { break };
            let next = Attempt::new(draft, &self.original, judge);
            peaks.clone_from(&next.comparison.peaks);
            let sum = |attempt: &Attempt| attempt.comparison.bound + attempt.lod_error(judge);
            if sum(&next) < sum(&best) {
                best = next;
            }
        }
        best
    }
}
