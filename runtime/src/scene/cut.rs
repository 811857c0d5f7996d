//! The cut through a placement's bundles: which of them show a stand-in, and which their parts.

use super::model::Model;
use super::placement::Placement;
use super::reaches::Reach;
use super::sights::Sights;
use smallvec::SmallVec;
use std::collections::BinaryHeap;
use vgeo_format::Bundle;
use vgeo_format::cut::scale_bound;

/// What one bundle shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Choice {
    pub bundle: u32,
    /// With none, it has no children and shows its parts.
    pub stand_in: Option<u32>,
}

impl Choice {
    pub fn coarsest(model: &Model) -> Self {
        Self { bundle: 0, stand_in: model.has_stand_ins().then_some(0) }
    }

    pub fn row_count(self, model: &Model) -> usize {
        self.stand_in.map_or(model.assembly.bundles[self.bundle as usize].parts().len(), |_| 1)
    }

    /// Indices into the model's pieces.
    pub fn pieces(self, model: &Model) -> impl Iterator<Item = u32> {
        let bundle = &model.assembly.bundles[self.bundle as usize];
        let parts = self.stand_in.map_or(&model.assembly.parts[bundle.parts()], |_| &[]);
        parts.iter().copied().chain(self.stand_in.map(|it| model.piece_of_stand_in(it)))
    }
}

pub(super) struct Cut {
    /// Sorted.
    pub choices: SmallVec<[Choice; 2]>,
    pub reach: Reach,
    /// A bundle stayed closed for want of rows.
    pub is_short: bool,
    /// One did so only for this frame's allowance.
    pub goes_on: bool,
}

/// A placement before the cameras.
pub(super) struct Viewed<'a> {
    placement: &'a Placement,
    sights: &'a Sights,
    scale: f64,
    /// With no camera yet, whether to assume a near one.
    pub may_be_near: bool,
}

impl<'a> Viewed<'a> {
    pub fn new(placement: &'a Placement, sights: &'a Sights) -> Self {
        let scale = scale_bound(placement.world_from_model.matrix3);
        Self { placement, sights, scale, may_be_near: false }
    }

    /// The coarsest cut that looks right in every view. Where that takes more than `spare` further rows,
    /// the bundles that need it most are opened. So they are past a frame's `allowance`, which only the
    /// last of them may overrun: one that is larger than any allowance must open too.
    pub fn cut(&self, spare: usize, allowance: usize) -> Cut {
        let own = self.placement.row_count();
        let (mut rows, mut allowed) = (own + spare, own + allowance);
        let bundles = &self.placement.model.assembly.bundles;
        let mut cut =
            Cut { choices: SmallVec::new(), reach: Reach::FIXED, is_short: false, goes_on: false };
        let (mut next, mut waiting) = (Some(0), BinaryHeap::new());
        while let Some(index) = next {
            let (bundle, demand) = (&bundles[index as usize], self.demand(index));
            let stand_ins = bundle.stand_ins().filter(|_| !self.placement.is_pinned(index));
            let is_right = |&it: &usize| self.may_show(it) && self.error(it) * demand <= 1.0;
            let mut stand_in = stand_ins.clone().find(is_right);
            let needed =
                if bundle.child_count > 0 { bundle.child_count } else { bundle.part_count };
            if stand_in.is_none() {
                let (fits, may_overrun) = (needed as usize <= rows, allowance > 0 && allowed > 1);
                let opens = fits && (needed as usize <= allowed || may_overrun);
                stand_in = stand_ins.clone().next_back().filter(|_| !opens);
                cut.is_short |= stand_in.is_some();
                cut.goes_on |= stand_in.is_some() && fits;
            }
            if index == 0 {
                let coarser = stand_ins.take_while(|&it| Some(it) != stand_in);
                let coarser = coarser.filter(|&it| self.may_show(it)).last();
                let opened = if bundle.child_count > 0 { f64::INFINITY } else { 0.0 };
                cut.reach = Reach {
                    shown: stand_in.map_or(opened, |it| self.error(it)) as f32,
                    coarser: coarser.map_or(f32::INFINITY, |it| self.error(it) as f32),
                    ..self.ball(bundle)
                };
            }
            if stand_in.is_some() || bundle.child_count == 0 {
                cut.choices.push(Choice { bundle: index, stand_in: stand_in.map(|it| it as u32) });
            }
            if stand_in.is_none() {
                let added = needed.saturating_sub(1) as usize;
                (rows, allowed) = (rows.saturating_sub(added), allowed.saturating_sub(added));
                let children = bundle.children().map(|child| child as u32);
                waiting.extend(children.map(|child| (self.demand(child).to_bits(), child)));
            }
            next = waiting.pop().map(|(_, child)| child);
        }
        cut.choices.sort_unstable();
        // With several bundles, any change of the cameras may change the cut.
        if cut.reach.shown == f32::INFINITY {
            cut.reach.coarser = 0.0;
        }
        cut
    }

    /// The thresholds by which a choice is off; infinite if it may not be shown at all.
    pub fn fault(&self, Choice { bundle, stand_in }: Choice) -> f64 {
        stand_in.map_or(0.0, |stand_in| {
            let may_show = self.may_show(stand_in as usize) && !self.placement.is_pinned(bundle);
            if may_show {
                self.error(stand_in as usize) * self.demand(bundle)
            } else {
                f64::INFINITY
            }
        })
    }

    /// A bundle's ball in the world, as a fixed reach.
    pub fn ball(&self, bundle: &Bundle) -> Reach {
        let center = self.placement.world_from_model.transform_point3(bundle.center.into());
        Reach { center, radius: (bundle.radius * self.scale) as f32, ..Reach::FIXED }
    }

    fn demand(&self, bundle: u32) -> f64 {
        let ball = self.ball(&self.placement.model.assembly.bundles[bundle as usize]);
        if self.may_be_near {
            f64::MAX
        } else {
            self.sights.demand(ball.center, ball.radius.into())
        }
    }

    /// In the world, rounded as a reach keeps it.
    fn error(&self, stand_in: usize) -> f64 {
        let options = &self.placement.look.options;
        let weight = if options.enabled && !options.force_root { options.error_scale } else { 0.0 };
        let own = self.placement.model.assembly.stand_ins[stand_in].lod_error * self.scale;
        (own as f32 * weight.max(0.0)).min(f32::MAX).into()
    }

    /// A material or a shader of the placement's own needs the parts' UVs.
    fn may_show(&self, stand_in: usize) -> bool {
        let options = &self.placement.look.options;
        let is_plain = options.material.is_none() && options.shader.number == 0;
        is_plain || !options.enabled || !self.placement.model.is_baked(stand_in)
    }
}
