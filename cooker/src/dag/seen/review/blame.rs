//! Weighs the faults of a cut's pictures, and picks the fewest groups whose delay will mend them.

use super::MOST_VIEWS;
use super::stage::{GroupKey, Suspect};
use glam::Vec2;
use std::collections::BTreeMap;
use std::ops::Range;

/// The share of the covered pixels that may be wrong, over all sides and from one.
const MOST_WRONG: [f32; 2] = [0.0035, 0.012];
/// By what share coverage and light may differ, over all sides and from one.
const MOST_CHANGE: [f32; 2] = [0.05, 0.1];
/// A group with more blots than this is delayed, however good the rest is.
const MOST_BLOTS: f32 = 2.0;
/// Going back one level mends about this share of a group's fault.
const MENDED_SHARE: f32 = 0.4;
/// What is past a limit is brought this far under it, which saves looking again for a trifle.
const AIM: f32 = 0.8;

/// What is amiss in some pixels of one side.
#[derive(Clone, Copy, Default)]
pub(super) struct Fault {
    pub wrong: f32,
    /// Wrong pixels in the middle of others.
    pub blots: f32,
    /// The coverage and light that the cut has more than the source.
    pub change: Vec2,
}

impl Fault {
    pub fn add(&mut self, other: Self, share: f32) {
        self.wrong += other.wrong * share;
        self.blots += other.blots * share;
        self.change += other.change * share;
    }
}

/// A limit that the pictures pass.
struct Excess {
    sides: Range<usize>,
    /// How much of a fault counts towards it.
    weights: (f32, Vec2),
    amount: f32,
}

impl Excess {
    fn part_of(&self, faults: &[Fault; MOST_VIEWS]) -> f32 {
        let part = |fault: &Fault| fault.wrong * self.weights.0 + fault.change.dot(self.weights.1);
        faults[self.sides.clone()].iter().map(part).sum()
    }
}

/// The limits that a cut's pictures pass.
pub(super) struct Charges {
    excesses: Vec<Excess>,
    most_blots: f32,
    has_blots: bool,
}

impl Charges {
    /// Each side comes with the source's coverage and light. The limits grow with `leniency`.
    pub fn new(sides: &[(Vec2, Fault)], leniency: f32) -> Self {
        let each = (0..sides.len()).map(|side| (side..side + 1, 1));
        let whole: Vec2 = sides.iter().map(|side| side.0).sum();
        let (mut excesses, mut has_blots) = (Vec::new(), false);
        for (range, limit) in each.chain([(0..sides.len(), 0)]) {
            let (mut totals, mut all) = (Vec2::ZERO, Fault::default());
            for &(own, fault) in &sides[range.clone()] {
                totals += own;
                all.add(fault, 1.0);
            }
            has_blots |= all.blots > leniency * MOST_BLOTS;
            // A side that shows little, or little light, is held to what a usual one may miss.
            let totals = totals.max(whole / (2 * sides.len()) as f32);
            // A pixel or two are forgiven, since a sample may fall either way.
            let pixel = Vec2::new(1.0, totals.y / totals.x.max(1.0));
            let most_change = (totals * leniency.sqrt() * MOST_CHANGE[limit]).max(pixel);
            let most_wrong = (totals.x * leniency * MOST_WRONG[limit]).max(2.0);
            let kinds = [
                ((1.0, Vec2::ZERO), all.wrong, most_wrong),
                ((0.0, Vec2::X * all.change.signum()), all.change.x.abs(), most_change.x),
                ((0.0, Vec2::Y * all.change.signum()), all.change.y.abs(), most_change.y),
            ];
            for (weights, found, most) in kinds.into_iter().filter(|kind| kind.1 > kind.2) {
                excesses.push(Excess { sides: range.clone(), weights, amount: found - AIM * most });
            }
        }
        Self { excesses, most_blots: leniency * MOST_BLOTS, has_blots }
    }

    pub fn is_empty(&self) -> bool {
        self.excesses.is_empty() && !self.has_blots
    }

    /// Whether a side's coverage or light is charged, to which pixels that are not wrong add too.
    pub fn count_every_pixel(&self, side: usize) -> bool {
        self.excesses.iter().any(|e| e.sides.contains(&side) && e.weights.1 != Vec2::ZERO)
    }

    /// The groups to delay, given each side's faults by group. Those that do most harm for the
    /// triangles that they save go first.
    pub fn lay_on(
        mut self,
        sides: Vec<Vec<(Suspect, Fault)>>,
        saving: impl Fn(GroupKey) -> f32,
    ) -> Vec<Suspect> {
        let mut groups: BTreeMap<GroupKey, (Suspect, [Fault; MOST_VIEWS])> = BTreeMap::new();
        for (side, faults) in sides.into_iter().enumerate() {
            for (suspect, fault) in faults {
                let group = groups.entry(suspect.key).or_insert((suspect, Default::default()));
                group.0.scale = group.0.scale.min(suspect.scale);
                group.1[side].add(fault, 1.0);
            }
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_cached_key(|(suspect, faults)| {
            let parts = self.excesses.iter().map(|e| (e.part_of(faults) / e.amount).min(1.0));
            std::cmp::Reverse((parts.sum::<f32>().max(0.0) / saving(suspect.key)).to_bits())
        });
        groups.retain(|(_, faults)| {
            let is_chosen = faults.iter().map(|fault| fault.blots).sum::<f32>() > self.most_blots
                || self.excesses.iter().any(|e| e.amount > 0.0 && e.part_of(faults) > 0.0);
            for excess in self.excesses.iter_mut().filter(|_| is_chosen) {
                excess.amount -= MENDED_SHARE * excess.part_of(faults);
            }
            is_chosen
        });
        groups.into_iter().map(|(suspect, _)| suspect).collect()
    }
}
