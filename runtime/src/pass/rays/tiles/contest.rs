//! Finds whether tracing its dense tiles makes a view faster, by timing runs of the host's own frames.
//!
//! Unlike the crossover's two values, the two ways cannot take turns frame by frame: each needs its own
//! history to cull by. And the answer depends on what is in view, so the contest is held again and again.

use super::SURVEY_CYCLE;
use crate::pass::crossover::is_clearly_faster;
use std::ops::Range;

/// The steps of a contest, in frames. Each run starts once its way has a history, or a full mask. Raster
/// runs before and after, so that a clock that rises or a load that passes cannot make rays win.
const FIRST_RASTER_RUN: Range<u32> = 4..12;
const TRACING: Range<u32> = FIRST_RASTER_RUN.end..FIRST_RASTER_RUN.end + 5 * SURVEY_CYCLE / 2;
const TRACED_RUN: Range<u32> = TRACING.end - SURVEY_CYCLE..TRACING.end;
const SECOND_RASTER_RUN: Range<u32> = TRACING.end + 4..TRACING.end + 12;
const RUNS: [Range<u32>; 3] = [FIRST_RASTER_RUN, TRACED_RUN, SECOND_RASTER_RUN];
/// The last times have had some frames to come back.
const VERDICT: u32 = SECOND_RASTER_RUN.end + 8;
/// The frames between two contests double while the verdict stays the same.
const SHORTEST_REST: u32 = 256;
const LONGEST_REST: u32 = 8192;

#[derive(Default)]
pub(super) struct Contest {
    step: u32,
    rest: u32,
    rays_win: bool,
    /// This contest's timed frames, each with its run, and its time once that is back.
    timed: Vec<(u64, usize, Option<f64>)>,
    /// Its traced run found tiles to trace.
    had_tiles: bool,
}

/// How a view draws one frame.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub traces: bool,
    pub is_timed: bool,
}

impl Contest {
    /// `has_traced` says whether the latest frame to come back traced any tile.
    pub fn turn(&mut self, frame: u64, has_traced: bool) -> Turn {
        let step = self.step;
        if step == TRACING.end {
            self.had_tiles = has_traced;
        } else if step == VERDICT {
            self.judge();
        }
        self.step = if step + 1 < VERDICT + self.rest.max(1) { step + 1 } else { 0 };
        let traces = if step < VERDICT { TRACING.contains(&step) } else { self.rays_win };
        let run = RUNS.iter().position(|run| run.contains(&step));
        self.timed.extend(run.map(|run| (frame, run, None)));
        Turn { traces, is_timed: run.is_some() }
    }

    pub fn observe(&mut self, frame: u64, ms: impl FnOnce() -> f64) {
        if let Some(timed) = self.timed.iter_mut().find(|timed| timed.0 == frame) {
            timed.2 = Some(ms()).filter(|&ms| ms > 0.0);
        }
    }

    fn judge(&mut self) {
        let [before, traced, after] = std::array::from_fn(|run| {
            Vec::from_iter(self.timed.iter().filter(|it| it.1 == run).filter_map(|it| it.2))
        });
        // The mean has the surveys in it. With the others' medians, a hitch can only count against rays.
        let traced_ms = traced.iter().sum::<f64>() / traced.len() as f64;
        let is_beaten = |mut raster: Vec<f64>| {
            raster.sort_by(f64::total_cmp);
            raster.get(raster.len() / 2).is_some_and(|&ms| is_clearly_faster(traced_ms, ms))
        };
        let is_measured = self.had_tiles && 2 * traced.len() > TRACED_RUN.len();
        let rays_win = is_measured && is_beaten(before) && is_beaten(after);
        let rest = if rays_win == self.rays_win { 2 * self.rest } else { 0 };
        (self.rays_win, self.rest) = (rays_win, rest.clamp(SHORTEST_REST, LONGEST_REST));
        self.timed.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::VecDeque;

    /// Plays frames whose times come back three frames late, and returns whether each traced.
    fn play(frames: u64, has_tiles: bool, cost_ms: impl Fn(u64, bool) -> f64) -> Vec<bool> {
        let (mut contest, mut late) = (Contest::default(), VecDeque::new());
        Vec::from_iter((0..frames).map(|frame| {
            let Turn { traces, is_timed } = contest.turn(frame, has_tiles);
            late.push_back(is_timed.then(|| (frame, cost_ms(frame, traces))));
            if let Some((frame, ms)) = (late.len() > 3).then(|| late.pop_front()?).flatten() {
                contest.observe(frame, || ms);
            }
            traces
        }))
    }

    fn traced_share(frames: &[bool]) -> f64 {
        frames.iter().filter(|&&traces| traces).count() as f64 / frames.len() as f64
    }

    #[test]
    fn rays_that_do_not_clearly_win_are_off_but_for_ever_rarer_trials() {
        type Cost = fn(u64, bool) -> f64;
        let cases: [(bool, Cost); 7] = [
            (true, |_, traces| if traces { 2.0 } else { 1.0 }),
            (true, |_, traces| if traces { 0.95 } else { 1.0 }),
            // Faster, but for its surveys.
            (
                true,
                |frame, traces| if traces { [5.0, 0.5][(frame % 8).min(1) as usize] } else { 1.0 },
            ),
            // The device's clock rises.
            (true, |frame, _| if frame < 30 { 3.0 } else { 1.0 }),
            (true, |frame, _| if frame == 10 { 500.0 } else { 1.0 }),
            (true, |_, traces| if traces { 0.0 } else { 1.0 }),
            (false, |_, traces| if traces { 0.5 } else { 1.0 }),
        ];
        for (has_tiles, cost_ms) in cases {
            let frames = play(40_000, has_tiles, cost_ms);
            assert_eq!(traced_share(&frames[VERDICT as usize..][..SHORTEST_REST as usize]), 0.0);
            assert!(traced_share(&frames) < 0.025);
        }
    }

    #[test]
    fn rays_are_on_while_they_win_and_go_off_when_the_view_changes() {
        let cost_ms = |frame, traces| if traces == (frame < 10_000) { 1.0 } else { 2.0 };
        let frames = play(40_000, true, cost_ms);
        assert!(traced_share(&frames[..10_000]) > 0.95);
        assert!(traced_share(&frames[10_000 + (LONGEST_REST + VERDICT) as usize..]) < 0.04);
    }
}
