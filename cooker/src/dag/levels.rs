//! Builds levels of groups on top of the leaves until a small root is left.

use super::BuildError;
use super::deviation::{Portion, Reference, percentile};
use super::families::Families;
use super::fences::Fences;
use super::group::{self, Load, TARGET_TRIANGLES};
use super::neighbours::Whereabouts;
use super::patch::Attributes;
use super::progress::Progress;
use super::replace::{self, Errors, Handover, Level, Loose, MOST_KEPT, Replacement};
use super::resume::Resume;
use super::seen::Palette;
use super::sphere::Ball;
use crate::paging::{keep_pace, page_out, paged};
use glam::IVec3;
use rayon::prelude::*;
use std::collections::HashSet;
use std::sync::Arc;
use vgeo_format::{Cluster, GroupId, MAX_GROUP_CLUSTERS};

/// Most instances of a large scene are a pixel or two across, so a root is about this small.
const ROOT_TRIANGLES_PER_MATERIAL: usize = 12;
/// With very many materials, the smallest of them go.
const MOST_ROOT_TRIANGLES: usize = 192;
/// Halving a group with more than this share of a level would leave a gap between the sizes of cuts.
const LARGE_SHARE: f64 = 0.36;
/// Below this size the gaps cost less than more levels would.
const FEW_TRIANGLES: usize = 160;
/// The leaves of a large surface, and its huge levels, are drawn only where it is thousands of pixels
/// across and its triangles are large. So they are quartered and not halved, which saves a level's
/// proof and a quarter of the file.
const LARGE_SURFACE: usize = 1 << 17;
const HUGE_LEVEL: usize = 1 << 20;
/// A level becomes the next reference once it is this much smaller than the present one, and takes
/// over once the work has shrunk as much again.
const REFERENCE_RATIO: usize = 7;
/// It also waits until its own bound is this much smaller than the errors, unless that takes long.
const ERROR_PER_SLACK: f32 = 4.0;
/// Measuring against this many triangles is cheap enough to go on with.
const SMALL_REFERENCE: usize = 16_384;
/// A level with fewer groups cuts their proofs up. It is fixed, since it shows in the bytes.
const TASKS_A_LEVEL: usize = 48;

/// A group, in lattice steps.
pub(super) struct Formed {
    pub clusters: Vec<Arc<Cluster>>,
    pub ball: Ball,
    /// `None` for a root.
    pub errors: Option<Errors>,
    pub level: u16,
}

pub(super) struct Builder<'a> {
    pub attributes: Attributes,
    pub families: Families,
    pub snap_error: f32,
    pub palette: &'a Palette,
    pub fences: Fences,
    /// No group may give the bound up.
    pub keeps_bound: bool,
    pub pinned: HashSet<IVec3>,
    pub progress: &'a Progress<'a>,
    pub groups: Vec<Formed>,
}

/// One turn of grouping and replacing a lot's frontier.
#[derive(Clone, Copy)]
struct Round<'a> {
    number: usize,
    /// The lot is a large surface.
    is_large: bool,
    resume: Option<Resume<'a>>,
}

impl Builder<'_> {
    /// Adds a hierarchy over the leaves of the large surfaces, one over the loose pieces', and one root over all.
    pub fn build(&mut self, lots: [Vec<Cluster>; 2]) -> Result<(), BuildError> {
        let has_both = lots.iter().all(|leaves| !leaves.is_empty());
        let mut tops = Vec::new();
        for (leaves, is_surface) in lots.into_iter().zip([true, false]) {
            tops.extend(self.reduce(leaves.into_par_iter().map(leaf).collect(), is_surface)?);
        }
        if has_both && tops.len() <= MAX_GROUP_CLUSTERS && triangles_of(&tops) <= TARGET_TRIANGLES {
            // The lots have no reference in common, so their tops become one. They are one group,
            // which stands for all of the source.
            let bounded = tops.iter().filter(|top| !top.errors.is_aggregate);
            let bound = bounded.map(|top| top.errors.deviation).fold(0.0, f32::max);
            for top in &mut tops {
                top.errors.deviation = top.errors.deviation.max(bound);
                top.handover.portions.clear();
            }
            tops = self.reduce(tops, false)?;
        }
        self.add_roots(tops);
        Ok(())
    }

    /// Adds levels until few triangles are left, or no more can go. Returns the last.
    fn reduce(
        &mut self,
        mut frontier: Vec<Loose>,
        is_surface: bool,
    ) -> Result<Vec<Loose>, BuildError> {
        let setting = (&self.fences, &self.pinned, self.snap_error);
        let resume = self.progress.journal().map(|it| Resume::new(it, &frontier, setting));
        let mut references = Vec::new();
        let is_large = is_surface && triangles_of(&frontier) >= LARGE_SURFACE;
        let (mut stalls, mut round) = (0, Round { number: 0, is_large, resume });
        while stalls < 2 && !is_small_enough(&frontier, &self.families) {
            let before = triangles_of(&frontier);
            update_references(&mut references, &mut frontier);
            frontier = self.add_level(frontier, &references, round)?;
            round.number += 1;
            let stalled = triangles_of(&frontier) as f64 > MOST_KEPT * before as f64;
            stalls = if stalled { stalls + 1 } else { 0 };
        }
        Ok(frontier)
    }

    /// Groups the frontier and replaces each group that can be reduced. Returns the new frontier.
    fn add_level(
        &mut self,
        frontier: Vec<Loose>,
        references: &[Reference],
        Round { number, is_large, resume }: Round,
    ) -> Result<Vec<Loose>, BuildError> {
        let all = triangles_of(&frontier);
        let may_skip = is_large && (number == 0 || all >= HUGE_LEVEL);
        let grouping = group::partition(
            &frontier.iter().map(|loose| &*loose.cluster).collect::<Vec<_>>(),
            &self.families,
            if may_skip { 2 } else { 1 },
        );
        let size = |members: &Vec<u32>| {
            members.iter().map(|&m| frontier[m as usize].cluster.triangles.len()).sum::<usize>()
        };
        let largest = grouping.members.iter().map(size).max().unwrap_or(0);
        // A sealed mesh is one of many, whose cuts fill each other's gaps.
        let gently = largest as f64 > LARGE_SHARE * all as f64
            && all > FEW_TRIANGLES
            && self.pinned.is_empty();
        let level = Level {
            references,
            attributes: self.attributes,
            families: &self.families,
            snap_error: self.snap_error,
            palette: self.palette,
            fences: &self.fences,
            keeps_bound: self.keeps_bound,
            kept_share: if gently { 0.75 } else { 0.5 },
            is_large,
            may_skip,
            tasks: TASKS_A_LEVEL.div_ceil(grouping.members.len()),
        };
        let mut frontier: Vec<_> = frontier.into_iter().map(Some).collect();
        let take = |members: &Vec<u32>| {
            let mut own = Vec::with_capacity(members.len());
            own.extend(members.iter().flat_map(|&m| frontier[m as usize].take()));
            own
        };
        let groups: Vec<Vec<Loose>> = paged(|| grouping.members.iter().map(take).collect());
        drop(frontier);

        let whereabouts = groups
            .iter()
            .enumerate()
            .flat_map(|(id, own)| own.iter().map(move |m| (id, m.cluster.clone())));
        let boxes = grouping.members.iter().flatten().map(|&index| grouping.boxes[index as usize]);
        let whereabouts = Whereabouts::new(whereabouts.collect(), boxes);
        let replace = |(group, (mut members, indices)): (usize, (Vec<Loose>, &Vec<u32>))| {
            // A group that is quartered does half of the next level's work too.
            self.progress.advance(triangles_of(&members) * (2 + usize::from(may_skip)) / 2)?;
            let locks_of = |(member, &index): (&Loose, &u32)| {
                grouping.shared[index as usize] | self.pins(&member.cluster)
            };
            let locks: Vec<u128> = members.iter().zip(indices).map(locks_of).collect();
            let replace = || replace::replace(&members, &locks, whereabouts.around(group), &level);
            let replacement = match resume {
                Some(resume) => resume.replacement([number, group], replace),
                None => replace(),
            };
            let Some(replacement) = replacement else { return Ok((members, None)) };
            for member in &mut members {
                let handover = std::mem::take(&mut member.handover);
                let next = references.get(1).zip(handover.portions.get(1));
                next.inspect(|(next, portion)| next.note_reach(portion, replacement.reach));
            }
            let holding = |ball: Ball, new: &(Cluster, Handover)| ball.holding(&new.0.positions);
            let ball = replacement.clusters.iter().fold(ball_around(&members), holding);
            Ok((members, Some((ball.with_margin(), page_out(replacement)))))
        };
        let groups = groups.into_par_iter().zip(&grouping.members).enumerate().with_max_len(1);
        let outcomes: Vec<_> = groups.map(replace).collect::<Result<_, BuildError>>()?;

        let mut frontier = Vec::new();
        for (members, replacement) in outcomes {
            let Some((ball, Replacement { clusters, errors, .. })) = replacement else {
                frontier.extend(members);
                continue;
            };
            let finer_group = Some(GroupId(self.groups.len() as u32));
            let level = self.add_group(members, ball, Some(errors)).saturating_add(1);
            frontier.extend(clusters.into_iter().map(|(cluster, handover)| Loose {
                cluster: paged(|| Arc::new(Cluster { finer_group, ..cluster })),
                ball,
                errors,
                level,
                handover,
            }));
        }
        Ok(frontier)
    }

    /// A bit for each vertex of the cluster that is pinned.
    fn pins(&self, cluster: &Cluster) -> u128 {
        let vertices = cluster.positions.iter().enumerate().filter(|_| !self.pinned.is_empty());
        vertices.fold(0, |mask, (vertex, point)| {
            mask | u128::from(self.pinned.contains(point)) << vertex
        })
    }

    fn add_roots(&mut self, frontier: Vec<Loose>) {
        let mut roots: Vec<(Load, Vec<Loose>)> = Vec::new();
        for loose in frontier {
            let load = Load::of(&loose.cluster, &self.families);
            match roots.last_mut().filter(|root| root.0.with(load).fits_a_group()) {
                Some(root) => {
                    root.0 = root.0.with(load);
                    root.1.push(loose);
                }
                None => roots.push((load, vec![loose])),
            }
        }
        for (_, members) in roots {
            let ball = ball_around(&members).with_margin();
            self.add_group(members, ball, None);
        }
    }

    /// Returns the group's level.
    fn add_group(&mut self, members: Vec<Loose>, ball: Ball, errors: Option<Errors>) -> u16 {
        let level = members.iter().map(|member| member.level).max().unwrap_or(0);
        let mut clusters = Vec::with_capacity(members.len());
        clusters.extend(members.into_iter().map(|member| member.cluster));
        self.groups.push(Formed { clusters, ball, errors, level });
        level
    }
}

fn leaf(cluster: Cluster) -> Loose {
    keep_pace();
    let ball = Ball::around_points(&cluster.positions);
    Loose {
        cluster: paged(|| Arc::new(cluster)),
        ball,
        errors: Errors::default(),
        level: 0,
        handover: Handover::default(),
    }
}

fn triangles_of(clusters: &[Loose]) -> usize {
    clusters.iter().map(|loose| loose.cluster.triangles.len()).sum()
}

fn ball_around(members: &[Loose]) -> Ball {
    let mut balls: Vec<Ball> = members.iter().map(|member| member.ball).collect();
    balls.dedup();
    Ball::around_balls(&balls)
}

fn is_small_enough(frontier: &[Loose], families: &Families) -> bool {
    let triangles = triangles_of(frontier);
    triangles <= MOST_ROOT_TRIANGLES && {
        let materials: HashSet<u32> =
            frontier.iter().map(|loose| families.of(loose.cluster.material)).collect();
        triangles <= ROOT_TRIANGLES_PER_MATERIAL * materials.len()
    }
}

/// Keeps the work of measuring in proportion to a level's own size.
///
/// The leaves are the first reference. A later one is a level whose own bound, which is added to
/// every distance, has become small beside the errors that are being measured.
fn update_references(references: &mut Vec<Reference>, frontier: &mut [Loose]) {
    let mut frontier: Vec<_> = frontier.iter_mut().filter(|l| !l.errors.is_aggregate).collect();
    let triangles: usize = frontier.iter().map(|loose| loose.cluster.triangles.len()).sum();
    if triangles == 0 {
        return references.clear();
    }
    if let Some(next) = references.get(1) {
        let typical = percentile(frontier.iter().map(|loose| loose.errors.deviation), 50);
        let ratio = next.triangles / triangles;
        if ratio >= REFERENCE_RATIO && typical >= ERROR_PER_SLACK * next.typical_slack
            || ratio >= 2 * REFERENCE_RATIO && references[0].triangles > 8 * SMALL_REFERENCE
        {
            let least_error = next.errors_on_taking_over(&references[0]);
            frontier.par_iter_mut().for_each(move |loose| {
                let earlier = loose.handover.portions.remove(0);
                let least = least_error(&earlier, &loose.handover.portions[0]);
                loose.errors.deviation = loose.errors.deviation.max(least);
            });
            references.remove(0);
        }
    }
    let wanted = match references.as_slice() {
        [] => true,
        [only] => only.triangles > SMALL_REFERENCE.max(REFERENCE_RATIO * triangles),
        _ => false,
    };
    if wanted {
        let clusters = frontier.iter().map(|loose| {
            (loose.cluster.clone(), loose.errors.deviation, loose.handover.portions.first())
        });
        references.push(Reference::new(clusters.collect()));
        frontier.par_iter_mut().enumerate().for_each(|(index, loose)| {
            paged(|| {
                loose.handover.portions.reserve_exact(1);
                loose.handover.portions.push(Portion::for_own_cluster(index, &loose.cluster));
            });
        });
    }
}
