//! Finds the placements whose stand-ins no longer suit the cameras, without looking at them all.

use super::sights::Sights;
use glam::DVec3;

/// Placements that are made together mostly lie together, so this many in a row share a box.
const RUN: usize = 64;

/// A placement's ball, and the errors between which its cut stays as it is.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub center: DVec3,
    pub radius: f32,
    /// The error of the stand-in that is shown; infinite where the cut has several bundles.
    pub shown: f32,
    /// That of the next coarser one; infinite if there is none.
    pub coarser: f32,
}

impl Reach {
    /// Of a placement that has only one cut.
    pub const FIXED: Self =
        Self { center: DVec3::ZERO, radius: 0.0, shown: 0.0, coarser: f32::INFINITY };

    #[inline]
    pub fn is_outgrown(&self, sights: &Sights) -> bool {
        let demand = sights.demand(self.center, self.radius.into());
        f64::from(self.shown) * demand > 1.0 || f64::from(self.coarser) * demand <= 1.0
    }

    fn is_fixed(&self) -> bool {
        self.shown == 0.0 && self.coarser == f32::INFINITY
    }
}

/// Around the reaches of a run, and of those that it has had since it was last searched.
#[derive(Clone, Copy)]
struct Run {
    min: DVec3,
    max: DVec3,
    radius: f32,
    shown: f32,
    /// Some placement is not at its coarsest.
    is_open: bool,
}

impl Run {
    const EMPTY: Self =
        Self { min: DVec3::MAX, max: DVec3::MIN, radius: 0.0, shown: 0.0, is_open: false };

    fn add(&mut self, reach: &Reach) {
        if !reach.is_fixed() {
            (self.min, self.max) = (self.min.min(reach.center), self.max.max(reach.center));
            (self.radius, self.shown) =
                (self.radius.max(reach.radius), self.shown.max(reach.shown));
            self.is_open |= reach.coarser < f32::INFINITY;
        }
    }

    fn may_be_outgrown(&self, sights: &Sights) -> bool {
        let radius = self.min.distance(self.max) / 2.0 + f64::from(self.radius);
        let demand = || sights.demand(self.min.midpoint(self.max), radius);
        self.is_open || (self.shown > 0.0 && f64::from(self.shown) * demand() > 1.0)
    }
}

#[derive(Default)]
pub(super) struct Reaches {
    /// By the placements' slots.
    reaches: Vec<Reach>,
    runs: Vec<Run>,
    next_run: usize,
    /// The runs that have not been searched since the cameras changed.
    unsearched: usize,
}

impl Reaches {
    pub fn get(&self, slot: u32) -> Reach {
        self.reaches.get(slot as usize).copied().unwrap_or(Reach::FIXED)
    }

    pub fn set(&mut self, slot: u32, reach: Reach) {
        let slot = slot as usize;
        if slot >= self.reaches.len() {
            if reach.is_fixed() {
                return;
            }
            self.runs.resize(slot / RUN + 1, Run::EMPTY);
            self.reaches.resize(self.runs.len() * RUN, Reach::FIXED);
        }
        self.reaches[slot] = reach;
        self.runs[slot / RUN].add(&reach);
    }

    pub fn search_again(&mut self) {
        self.unsearched = self.runs.len();
    }

    pub fn is_searching(&self) -> bool {
        self.unsearched > 0
    }

    /// Goes on with the search, and adds the slots that it finds. It stops once it has tested
    /// `most_tested` placements or has `most_found`.
    pub fn search(
        &mut self,
        sights: &Sights,
        [most_tested, most_found]: [usize; 2],
        found: &mut Vec<u32>,
    ) {
        let mut tested = 0;
        while self.unsearched > 0 && tested < most_tested && found.len() < most_found {
            let index = self.next_run % self.runs.len();
            (self.next_run, self.unsearched) = (index + 1, self.unsearched - 1);
            let run = &mut self.runs[index];
            if run.may_be_outgrown(sights) {
                *run = Run::EMPTY;
                for (slot, reach) in self.reaches.iter().enumerate().skip(index * RUN).take(RUN) {
                    run.add(reach);
                    found.extend(reach.is_outgrown(sights).then_some(slot as u32));
                }
                tested += RUN;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Camera;
    use super::super::sights::{Presence, Sight};
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn a_search_finds_what_testing_every_placement_would(
            rows in prop::collection::vec((prop::array::uniform3(-300.0..300.0), 0.001..0.2f32), 1..6),
            eye in prop::array::uniform3(-300.0..300.0),
            fov in 0.05..2.0f32,
        ) {
            let (mut sights, view) = (Sights::default(), Presence::default());
            let camera = Camera::look_at(eye.into(), DVec3::ZERO, fov, 0.1, glam::UVec2::splat(500));
            sights.note(&view, Sight { camera, tau: 1.0, cuts: Default::default(), lasts: 1 });
            let mut reaches = Reaches::default();
            let all = Vec::from_iter(rows.iter().flat_map(|&(start, shown)| {
                (0..100).map(move |k| {
                    let center = DVec3::from(start) + DVec3::X * f64::from(k);
                    Reach { center, radius: 0.5, shown, coarser: f32::INFINITY }
                })
            }));
            (0..).zip(&all).for_each(|(slot, &reach)| reaches.set(slot, reach));
            let mut found = Vec::new();
            reaches.search_again();
            while reaches.is_searching() {
                reaches.search(&sights, [RUN, usize::MAX], &mut found);
            }
            let expected = (0..).zip(&all).filter(|it| it.1.is_outgrown(&sights)).map(|it| it.0);
            prop_assert_eq!(found, Vec::from_iter(expected));
        }
    }
}
