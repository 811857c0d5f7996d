//! A cut beside the source, from one side.

use super::blame::Fault;
use super::stage::{Cut, Stage, Suspect};
use crate::dag::seen::film::Film;
use crate::dag::seen::picture::{Picture, light};
use glam::Vec2;

/// A cut, and what one side shows of it.
pub(super) struct Shot<'a> {
    cut: &'a Cut,
    pub film: &'a Film<'a>,
    block: usize,
    picture: Picture,
}

impl<'a> Shot<'a> {
    /// A pixel is `block` samples a side.
    pub fn new(cut: &'a Cut, film: &'a Film<'a>, block: usize) -> Self {
        Self { cut, film, block, picture: film.develop(block) }
    }

    fn suspect(&self, pixel: usize, stage: &Stage, error: f32) -> Option<Suspect> {
        stage.suspect(self.cut, self.film.seen_in(pixel, self.block)?, error)
    }
}

pub(super) struct Comparison<'a> {
    source: &'a Shot<'a>,
    shot: Shot<'a>,
    is_wrong: Vec<bool>,
}

impl<'a> Comparison<'a> {
    pub fn new(source: &'a Shot<'a>, shot: Shot<'a>) -> Self {
        let pixels = 0..shot.picture.pixels.len();
        let is_wrong = pixels.map(|pixel| shot.picture.is_wrong(pixel, &source.picture)).collect();
        Self { source, shot, is_wrong }
    }

    /// The pixels that differ at all.
    fn faults(&self) -> impl Iterator<Item = (usize, Fault)> {
        let Picture { width, pixels } = &self.shot.picture;
        let pairs = pixels.iter().zip(&self.source.picture.pixels).enumerate();
        pairs.filter(|(_, (own, theirs))| own != theirs).map(move |(pixel, (own, theirs))| {
            let cross = [
                pixel,
                pixel + 1,
                pixel + width,
                pixel.wrapping_sub(1),
                pixel.wrapping_sub(*width),
            ];
            let is_blot = cross.iter().all(|&near| self.is_wrong.get(near) == Some(&true));
            let change = Vec2::new(own.w - theirs.w, light(own - theirs));
            (pixel, Fault { wrong: self.is_wrong[pixel].into(), blots: is_blot.into(), change })
        })
    }

    /// The source's coverage and light, and all that is amiss.
    pub fn summary(&self) -> (Vec2, Fault) {
        let (sum, mut all) = (self.source.picture.sum(), Fault::default());
        self.faults().for_each(|(_, fault)| all.add(fault, 1.0));
        (Vec2::new(sum.w, light(sum)), all)
    }

    /// The faults of the wrong pixels, or of `every_pixel`, with the groups that are replaced there.
    pub fn by_group(&self, stage: &Stage, error: f32, every_pixel: bool) -> Vec<(Suspect, Fault)> {
        let mut faults: Vec<(Suspect, Fault)> = Vec::new();
        for (pixel, fault) in self.faults().filter(|(_, fault)| every_pixel || fault.wrong > 0.0) {
            let shown = self.shot.suspect(pixel, stage, error);
            // What the cut shows may be right, and what has gone from before it to blame.
            let may_miss = fault.wrong > 0.0 || shown.is_none() || fault.change.x < 0.0;
            let missed = may_miss.then(|| self.source.suspect(pixel, stage, error)).flatten();
            let share = if shown.is_some() && missed.is_some() { 0.5 } else { 1.0 };
            for suspect in shown.into_iter().chain(missed) {
                if faults.last().is_none_or(|last| last.0 != suspect) {
                    faults.push((suspect, Fault::default()));
                }
                faults.last_mut().into_iter().for_each(|last| last.1.add(fault, share));
            }
        }
        faults
    }
}
