//! Makes the coarser clusters that replace one group's.
//!
//! There are several ways to halve a group. Each gives a *draft*, pictures of the drafts are held
//! against the group's, and the one that looks right soonest is kept. Collapses, with or without
//! widening, are then proven near the source. The other ways give that bound up.

mod aggregate;
mod bound;
mod entry;
mod layering;
mod resurface;
mod thin;
mod welded;
mod widen;

pub(super) use entry::put_cluster;

use super::ERROR_GROWTH;
use super::deviation::{PackedWitnesses, Portion, Reference};
use super::families::Families;
use super::fences::Fences;
use super::neighbours::Neighbours;
use super::patch::{Attributes, Patch, Pieces};
use super::seen::{Debt, Palette, Portrait, Verdict};
use super::simplify::{self, Simplified, Task};
use super::sphere::Ball;
use super::split;
use std::cell::OnceCell;
use std::sync::Arc;
use vgeo_format::Cluster;
use welded::Welded;

/// A group that keeps more than this share of its triangles waits for other neighbours.
pub(super) const MOST_KEPT: f64 = 0.97;
/// A draft needs no rival if it would be drawn with fewer triangles a pixel than this.
const CHEAP_TRIANGLES_PER_PIXEL: f32 = 0.7;
/// Below this share of the error that the group already has, a draft's own gains it nothing.
const SHARE_OF_INHERITED: f32 = 0.7;
/// The bound is given up only for a draft that can be drawn this many times nearer.
const WORTH_OF_THE_BOUND: f32 = 1.5;
/// Skins are joined unless that makes them be drawn this many times farther away.
const WORTH_OF_JOINING: f32 = 2.0;
/// Collapses that change the area by less than this share need no pictures: in a surface that goes
/// on in other groups, and in pieces of their own.
const PLAIN_CHANGE_OF_AREA: [f32; 2] = [0.06, 0.025];
/// A draft with a blemish of 1 counts as this many times its error.
const COST_OF_A_BLEMISH: f32 = 2.5;

/// How far a cluster is from the leaves, in lattice steps.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Errors {
    pub deviation: f32,
    /// Whether `deviation` is a root mean square, and no bound.
    pub is_aggregate: bool,
    /// How far its UVs, colours and seams have slid.
    pub look: f32,
    /// In an aggregate, the root mean square of its distance to the source.
    pub strayed: f32,
    /// What decides whether it is drawn; this one counts the leaves' own error too.
    pub lod: f32,
}

/// What a cluster hands on to those that replace it.
#[derive(Clone, Default)]
pub(super) struct Handover {
    /// Its part of each of the references; none in an aggregate.
    pub portions: Vec<Portion>,
    pub witnesses: PackedWitnesses,
    /// In an aggregate, points of the source that are nearest to it.
    pub samples: Vec<aggregate::Sample>,
    pub debt: Debt,
    /// It is, or was made from, a skin round other pieces.
    pub is_skin: bool,
}

/// A cluster that is in no group yet.
pub(super) struct Loose {
    pub cluster: Arc<Cluster>,
    pub ball: Ball,
    pub errors: Errors,
    /// How many times its triangles have been simplified.
    pub level: u16,
    pub handover: Handover,
}

#[derive(Clone)]
pub(super) struct Replacement {
    pub clusters: Vec<(Cluster, Handover)>,
    pub errors: Errors,
    /// The distance within which the next reference was handed on, if there is one.
    pub reach: f32,
}

/// What is the same for all groups of a level.
pub(super) struct Level<'a> {
    /// The first is measured against; the second is kept up to take its place.
    pub references: &'a [Reference],
    pub attributes: Attributes,
    pub families: &'a Families,
    pub palette: &'a Palette,
    pub fences: &'a Fences,
    /// No draft may give the bound up.
    pub keeps_bound: bool,
    /// The share of the triangles to keep.
    pub kept_share: f64,
    /// It lies over a large surface, whose bytes count for more than the last few percent of error.
    pub is_large: bool,
    /// Collapses may go on to the next level's share, while the group itself is cheap to draw.
    pub may_skip: bool,
    /// How many tasks may share the measuring of one group.
    pub tasks: usize,
    /// How far the leaves are from the source.
    pub snap_error: f32,
}

/// `locks` has a bit for each vertex of each member that must stay. `None` if it hardly reduces.
pub(super) fn replace(
    members: &[Loose],
    locks: &[u128],
    neighbours: Neighbours,
    level: &Level,
) -> Option<Replacement> {
    let group = Welded::new(members, locks);
    let judge = Judge::new(&group, neighbours, level);
    let claim = match group.inherited.is_aggregate {
        true => None,
        false => Some(bound::Claim::new(members, &group, level)?),
    };
    let collapsed = match &claim {
        Some(claim) => claim.collapse(&group, &judge),
        None => {
            let (samples, locked) = (judge.vertex_samples(), resurface::locks(&judge));
            judge.collapse(&Task { locked: &locked, ..group.task(&samples, level) })
        }
    };

    // Skins lie close round what they wrap, so they are joined before their seams can open.
    let joins_skins = judge.group.has_skins && judge.pieces.areas.len() > 1;
    let ways: &[Way] = match (level.keeps_bound, judge.group.has_skins) {
        (true, _) => &[],
        (false, true) => &[resurface::draft],
        (false, false) => &[thin::whole_pieces, thin::simplified_pieces, resurface::draft],
    };
    let mut rival: Option<Draft> = None;
    for way in ways {
        if !joins_skins && collapsed.iter().chain(&rival).any(|draft| judge.is_cheap(draft)) {
            break;
        }
        let next = way(&judge, collapsed.iter().chain(&rival).min_by(|a, b| judge.order(a, b)));
        rival = rival.into_iter().chain(next).min_by(|a, b| judge.order(a, b));
    }
    let worth = match claim {
        Some(_) => WORTH_OF_THE_BOUND,
        None if joins_skins => 1.0 / WORTH_OF_JOINING,
        None => 1.0,
    };
    let wins = |rival: &Draft| {
        collapsed.as_ref().is_none_or(|collapsed| worth * judge.cost(rival) < judge.cost(collapsed))
    };
    match (rival.filter(wins), claim) {
        (None, Some(claim)) => Some(claim.prove(collapsed?, &judge)),
        (rival, _) => Some(aggregate::measure(members, rival.or(collapsed)?, &judge)),
    }
}

/// A way to draft a replacement, which is given the best draft so far.
type Way = fn(&Judge, Option<&Draft>) -> Option<Draft>;

/// One way to reduce a group, with what is known of its errors before they are proven.
struct Draft {
    patch: Patch,
    shape_error: f32,
    look_error: f32,
    shading_error: f32,
    verdict: Verdict,
    is_skin: bool,
}

impl Draft {
    fn new(simplified: Simplified, verdict: Verdict) -> Self {
        let Simplified { patch, shape_error, look_error, shading_error } = simplified;
        Self { patch, shape_error, look_error, shading_error, verdict, is_skin: false }
    }

    /// Its error by every measure but the pictures.
    fn estimate(&self) -> f32 {
        self.shape_error.max(self.look_error).max(self.shading_error)
    }
}

/// Holds drafts against one group.
struct Judge<'a> {
    group: &'a Welded,
    level: &'a Level<'a>,
    neighbours: Neighbours<'a>,
    pieces: Pieces,
    /// Most groups of a scan never need it.
    portrait: OnceCell<Portrait<'a>>,
}

impl<'a> Judge<'a> {
    fn new(group: &'a Welded, neighbours: Neighbours<'a>, level: &'a Level<'a>) -> Self {
        let pieces = Pieces::of(&group.patch, &group.locked);
        Self { group, level, neighbours, pieces, portrait: OnceCell::new() }
    }

    fn portrait(&self) -> &Portrait<'a> {
        let Welded { patch, origin, debt, .. } = self.group;
        self.portrait.get_or_init(|| Portrait::new(patch, *origin, *debt, self.level.palette))
    }

    fn vertex_samples(&self) -> Vec<(u32, glam::Vec3A)> {
        self.group.patch.vertex_samples(self.group.origin, &self.group.locked)
    }

    /// `None` if it hardly reduces the group.
    fn draft(&self, simplified: Simplified) -> Option<Draft> {
        let is_reduced = self.group.is_reduced_by(&simplified.patch);
        let verdict = is_reduced.then(|| self.portrait().judge(&simplified.patch))?;
        Some(Draft::new(simplified, verdict))
    }

    /// Collapses edges, and widens what is left where that looks better.
    fn collapse(&self, task: &Task) -> Option<Draft> {
        let mut simplified = simplify::simplify(task);
        if !self.group.is_reduced_by(&simplified.patch) {
            return None;
        }
        layering::keep_apart(&mut simplified, self);
        if let Some(debt) = self.debt_if_plain(&simplified.patch) {
            return Some(Draft::new(simplified, Verdict { debt, ..Verdict::default() }));
        }
        let bare = self.draft(simplified)?;
        let widened = widen::draft(&bare, self);
        [bare].into_iter().chain(widened).min_by(|a, b| self.order(a, b))
    }

    /// What a collapsed patch owes, if its area alone shows that it needs no pictures.
    fn debt_if_plain(&self, collapsed: &Patch) -> Option<Debt> {
        let shrinkage = self.pieces.areas.iter().sum::<f32>() / collapsed.area();
        // Within locked borders, a surface that loses area only loses wrinkles.
        let has_free_pieces = self.pieces.anchored.contains(&false);
        let debt = self.group.debt.times(if has_free_pieces { shrinkage } else { 1.0 });
        let change = if has_free_pieces { debt.coverage() } else { shrinkage };
        ((change - 1.0).abs() <= PLAIN_CHANGE_OF_AREA[usize::from(has_free_pieces)]).then_some(debt)
    }

    /// The error at which a draft would be drawn, made worse by triangles above the target.
    fn cost(&self, draft: &Draft) -> f32 {
        let target = self.group.target_triangles(self.level.kept_share);
        let surplus = (draft.patch.triangles.len() as f32 / target as f32).max(1.0);
        draft.estimate().max(draft.verdict.error).max(SHARE_OF_INHERITED * self.group.inherited.lod)
            * surplus
            * surplus
            * (1.0 + (COST_OF_A_BLEMISH - 1.0) * draft.verdict.blemish)
    }

    fn order(&self, a: &Draft, b: &Draft) -> std::cmp::Ordering {
        self.cost(a).total_cmp(&self.cost(b))
    }

    fn is_cheap(&self, draft: &Draft) -> bool {
        // By Cauchy's formula a convex surface has four times its mean outline.
        let outline = || self.pieces.areas.iter().sum::<f32>() / 4.0;
        let coverage = self.portrait.get().map_or_else(outline, Portrait::mean_coverage);
        draft.patch.triangles.len() as f32 * self.cost(draft).powi(2)
            <= CHEAP_TRIANGLES_PER_PIXEL * coverage
    }

    /// The error up to which the group's own triangles are cheap enough to need no coarser ones.
    fn error_while_cheap(&self) -> f32 {
        let outline = self.pieces.areas.iter().sum::<f32>() / 4.0;
        (CHEAP_TRIANGLES_PER_PIXEL * outline / self.group.patch.triangles.len() as f32).sqrt()
    }

    fn clusters_of(&self, patch: &Patch) -> Vec<Cluster> {
        let mut slots = Vec::new();
        let clusters = split::into_clusters(patch, self.level.families);
        clusters
            .iter()
            .map(|own| patch.to_cluster(own, self.level.attributes, &mut slots))
            .collect()
    }

    /// The errors of a draft that lies `deviation` from the source.
    fn errors(&self, draft: &Draft, deviation: f32) -> Errors {
        let inherited = self.group.inherited;
        let deviation = deviation.max(inherited.deviation);
        // Slides at different levels are mostly unrelated, so they add as noise does.
        let look = glam::Vec2::new(inherited.look, draft.look_error).length();
        let visible = look.max(draft.shading_error).max(draft.verdict.error);
        let lod =
            (deviation + self.level.snap_error).max(visible).max(inherited.lod * ERROR_GROWTH);
        Errors { deviation, is_aggregate: false, look, strayed: 0.0, lod }
    }
}
