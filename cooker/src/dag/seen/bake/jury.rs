//! Holds a figure against its source, from sides that it was not fitted to.

use super::Subject;
use crate::dag::seen::film::Film;
use crate::dag::seen::model::Model;
use crate::dag::seen::picture::{Picture, light};
use crate::dag::seen::view::{SIDE_COUNT, View};
use glam::Vec2;
use rayon::prelude::*;

/// The share of the covered pixels that may be wrong, over all sides and from one. These sides have
/// raking suns, and see a stand-in at its very largest: `vgeo-view --fidelity` finds about a quarter
/// as many.
const MOST_WRONG: [f32; 2] = [0.025, 0.07];
/// In a picture of fewer pixels across most pixels lie at an edge, and that many more may be wrong.
const SMALL_PICTURE: (f32, f32) = (48.0, 1.8);
/// By what share coverage and light may differ, over all sides and from one.
const MOST_CHANGE: [f32; 2] = [0.05, 0.2];

pub(super) struct Jury<'a> {
    subject: Subject<'a>,
    sides: Vec<(View, Picture)>,
    leniency: f32,
}

impl<'a> Jury<'a> {
    pub fn new(subject: Subject<'a>) -> Self {
        let from_side = |side: usize| {
            let view = subject.framed(View::from_side(side));
            (view, subject.picture(view))
        };
        let leniency =
            if subject.extent.length() < SMALL_PICTURE.0 { SMALL_PICTURE.1 } else { 1.0 };
        Self { subject, leniency, sides: (0..SIDE_COUNT).into_par_iter().map(from_side).collect() }
    }

    /// The worst of a model's measures, each over its limit.
    pub fn fault(&self, model: &Model) -> f32 {
        let Subject { palette, block, .. } = self.subject;
        let totals = |picture: &Picture| Vec2::new(picture.sum().w, light(picture.sum()));
        let compare = |(view, source): &(View, Picture)| {
            let own = Film::expose(model, palette, *view).develop(block);
            let wrong = (0..own.pixels.len()).filter(|&pixel| own.is_wrong(pixel, source)).count();
            (totals(source), totals(&own) - totals(source), wrong as f32)
        };
        let sides: Vec<_> = self.sides.par_iter().map(compare).collect();
        let all = sides.iter().fold((Vec2::ZERO, Vec2::ZERO, 0.0), |all, side| {
            (all.0 + side.0, all.1 + side.1, all.2 + side.2)
        });
        let fault = |(totals, change, wrong): (Vec2, Vec2, f32), limit: usize| {
            // A side that shows little is held to what a usual one may miss, and a pixel is forgiven.
            let totals = totals.max(all.0 / SIDE_COUNT as f32).max(Vec2::splat(1e-6));
            let most_change = totals * MOST_CHANGE[limit].max(1.0 / totals.x);
            let most_wrong = (totals.x * MOST_WRONG[limit] * self.leniency).max(2.0);
            (change.abs() / most_change).max_element().max(wrong / most_wrong)
        };
        sides.iter().map(|&side| fault(side, 1)).fold(fault(all, 0), f32::max)
    }
}
