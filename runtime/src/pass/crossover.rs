//! Finds the edge length from which a device's hardware rasterizer beats the compute one.
//!
//! It starts from what devices of the kind have measured. It then draws a few of the host's own
//! frames with a neighbouring value, in turn with the current one, and moves while that is faster.

use crate::gpu::FrameTimes;
use std::collections::VecDeque;
use std::sync::Arc;

/// The longest edges, in pixels, that compute may keep. With the last it keeps everything.
const LADDER_PX: [f32; 4] = [4.0, 12.0, 32.0, f32::INFINITY];
/// Frames timed for each of two values.
const SAMPLES: usize = 3;
/// A rival must save this share of the time, so that noise moves nothing.
const LEAST_GAIN: f64 = 0.1;
/// A frame with fewer triangles measures mostly overhead.
pub(crate) const LEAST_TRIANGLES: u64 = 50_000;

/// A frame whose queries came back empty took no time, and proves nothing.
pub(super) fn is_clearly_faster(rival_ms: f64, current_ms: f64) -> bool {
    0.0 < rival_ms && rival_ms < current_ms * (1.0 - LEAST_GAIN)
}

pub(crate) struct Crossover {
    rung: usize,
    /// The neighbours that are still to be tried.
    rivals: Vec<usize>,
    /// Milliseconds with the current value, and with the last of `rivals`.
    samples: [Vec<f64>; 2],
    /// The frames whose times have not come back, with their view and the rung that they drew.
    probes: VecDeque<(u64, Arc<str>, usize)>,
}

impl Crossover {
    pub fn for_device(adapter: &wgpu::AdapterInfo, can_measure: bool) -> Self {
        // These have next to no graphics hardware.
        const ACCELERATORS: [&str; 7] = ["A100", "H100", "H200", "H800", "GH200", "B100", "B200"];
        let mut words = adapter.name.split([' ', '-']);
        let rung = match adapter.device_type {
            wgpu::DeviceType::Cpu => 0,
            _ if words.any(|word| ACCELERATORS.contains(&word)) => 3,
            _ => 2,
        };
        Self::starting_at(rung, can_measure)
    }

    fn starting_at(rung: usize, can_measure: bool) -> Self {
        let neighbours = [rung.wrapping_sub(1), rung + 1].into_iter();
        let rivals = neighbours.filter(|&rival| can_measure && rival < LADDER_PX.len()).collect();
        Self { rung, rivals, samples: Default::default(), probes: VecDeque::new() }
    }

    pub fn px(&self) -> f32 {
        LADDER_PX[self.rung]
    }

    pub fn is_measuring(&self) -> bool {
        !self.rivals.is_empty()
    }

    /// The value for a view to draw a timed frame with, if this frame needs one.
    pub fn probe(&mut self, frame: u64, view: &Arc<str>) -> Option<f32> {
        let rival = *self.rivals.last()?;
        self.probes.retain(|probe| probe.0 + 32 > frame);
        if self.probes.back().is_some_and(|probe| probe.0 == frame || probe.1 != *view) {
            return None;
        }
        let rung = if frame.is_multiple_of(2) { self.rung } else { rival };
        self.probes.push_back((frame, view.clone(), rung));
        Some(LADDER_PX[rung])
    }

    pub fn observe(&mut self, times: &FrameTimes) {
        let Some(&rival) = self.rivals.last() else { return };
        let Some((_, view, rung)) = self.probes.iter().find(|probe| probe.0 == times.frame) else {
            return;
        };
        if let Some(side) = [self.rung, rival].iter().position(|it| it == rung) {
            self.samples[side].push(times.visibility_ms(view));
        }
        if self.samples.iter().any(|samples| samples.len() < SAMPLES) {
            return;
        }
        let [current_ms, rival_ms] = std::mem::take(&mut self.samples).map(|mut samples| {
            samples.sort_by(f64::total_cmp);
            samples[samples.len() / 2]
        });
        self.rivals.pop();
        if is_clearly_faster(rival_ms, current_ms) {
            let onward = (2 * rival).checked_sub(self.rung).filter(|&next| next < LADDER_PX.len());
            (self.rung, self.rivals) = (rival, onward.into_iter().collect());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::{PassTime, section};

    /// Plays frames whose times come back three frames late.
    fn settle(start: usize, cost_ms: impl Fn(f32) -> f64) -> f32 {
        let view: Arc<str> = "main".into();
        let mut crossover = Crossover::starting_at(start, true);
        let mut late = VecDeque::new();
        for frame in 0..60 {
            let end_ms = cost_ms(crossover.probe(frame, &view).unwrap_or(crossover.px()));
            let name = section::RASTER;
            let passes = vec![PassTime { view: view.clone(), name, start_ms: 0.0, end_ms }];
            late.push_back(FrameTimes { frame, passes });
            if late.len() > 3 {
                crossover.observe(&late.pop_front().unwrap());
            }
        }
        assert!(!crossover.is_measuring());
        crossover.px()
    }

    #[test]
    fn measuring_ends_on_the_fastest_value_from_any_start() {
        for start in 0..LADDER_PX.len() {
            for best in LADDER_PX {
                let rung = |px| LADDER_PX.iter().position(|&it| it == px).unwrap() as f64;
                assert_eq!(settle(start, |px| 1.0 + (rung(px) - rung(best)).abs()), best);
            }
        }
    }

    #[test]
    fn timestamps_of_zero_move_nothing_and_measuring_still_ends() {
        assert_eq!(settle(2, |_| 0.0), 32.0);
        assert_eq!(settle(2, |px| if px == 32.0 { 1.0 } else { 0.0 }), 32.0);
    }

    #[test]
    fn a_gain_within_the_noise_moves_nothing() {
        assert_eq!(settle(2, |px| if px == 32.0 { 1.0 } else { 0.95 }), 32.0);
    }
}
