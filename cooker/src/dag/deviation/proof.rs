//! Spreads a proof over tasks, for the top levels, whose few groups would leave cores idle.

use super::cover::Prover;
use super::surface::Surface;
use super::witnesses::Witnesses;
use glam::Vec3A;
use rayon::prelude::*;
use std::ops::Range;

/// What has been proven so far.
pub(super) struct Proof {
    pub limit: f32,
    /// The points that raised the limit, with their distances.
    pub peaks: Vec<(Vec3A, f32)>,
    pub witnesses: Witnesses,
}

impl Proof {
    /// Cuts `sections` into at most `tasks` ranges, and has `prove` prove each near `target`. The
    /// results are merged in order, so they do not depend on the threads.
    pub fn extended<T: Send + Default>(
        mut self,
        (target, sections, tasks): (&Surface, usize, usize),
        prove: impl Fn(Range<usize>, &mut Prover, &mut Witnesses) -> T + Sync,
        merge: impl Fn(&mut T, T),
    ) -> (Self, T) {
        let tasks = tasks.min(sections).max(1);
        let run = |task: usize| {
            let range = task * sections / tasks..(task + 1) * sections / tasks;
            let mut prover = Prover::new(target, self.limit);
            let mut witnesses = self.witnesses.clone();
            let result = prove(range, &mut prover, &mut witnesses);
            (Self { limit: prover.limit, peaks: prover.peaks, witnesses }, result)
        };
        let parts: Vec<_> = (0..tasks).into_par_iter().with_max_len(1).map(run).collect();
        let results = parts.into_iter().map(|(part, result)| {
            self.limit = self.limit.max(part.limit);
            self.peaks.extend(part.peaks);
            self.witnesses.merge(&part.witnesses);
            result
        });
        let merged = results.reduce(|mut first, second| {
            merge(&mut first, second);
            first
        });
        (self, merged.unwrap_or_default())
    }
}
