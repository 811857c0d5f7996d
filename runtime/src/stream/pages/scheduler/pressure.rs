//! The one threshold, for all views and assets, at which the demand fits the pool.

use super::demand::Ranked;
use vgeo_shaders::streaming::URGENCY_SHIFT;

pub(super) const STEPS_PER_OCTAVE: u32 = 1 << (f32::MANTISSA_DIGITS - 1 - URGENCY_SHIFT);
/// The urgency of an error that just reaches the view's own threshold.
pub(super) const RELAXED: u32 = 1f32.to_bits() >> URGENCY_SHIFT;
/// Past 256 times the threshold, a few pages at the camera would ruin all else that is resident.
const STRICTEST: u32 = RELAXED + 8 * STEPS_PER_OCTAVE;

/// The threshold moves when the wanted pages leave this band of the room, and aims inside it.
/// The rest of the pool keeps what was wanted a moment ago.
const RAISE_ABOVE_PERCENT: u32 = 85;
const AIM_PERCENT: u32 = 80;
const RELAX_BELOW_PERCENT: u32 = 70;

/// Loading a page can bring others into sight, so a relaxed threshold may have to rise again.
/// Once that has happened this often to one view, it stays up.
const MAX_REBOUNDS: u32 = 2;

pub(super) struct Pressure {
    /// The least urgency that is drawn and loaded.
    pub threshold: u32,
    /// While the last move was down, how many pages were needed before it.
    relaxed_from: Option<usize>,
    rebounds: u32,
    /// The threshold does not fall while at least this many pages are needed.
    held_from: usize,
}

impl Default for Pressure {
    fn default() -> Self {
        Self { threshold: RELAXED, relaxed_from: None, rebounds: 0, held_from: usize::MAX }
    }
}

impl Pressure {
    /// The least error, in a view's own thresholds, that is drawn and loaded.
    pub fn scale(&self) -> f32 {
        f32::from_bits(self.threshold << URGENCY_SHIFT)
    }

    /// Forgets what it has learnt of the view.
    pub fn note_change(&mut self) {
        *self = Self { threshold: self.threshold, ..Self::default() };
    }

    /// Moves the threshold, and returns how many of the `ranked` pages are wanted under it.
    ///
    /// `ranked` is the ideal cut whatever the threshold, so this needs no probing: fitting the same
    /// demand twice changes nothing the second time.
    pub fn fit(&mut self, ranked: &[Ranked], room: u32) -> usize {
        let fitting = |percent: u32| {
            ranked.partition_point(|page| page.slots <= (room * percent).div_ceil(100))
        };
        let needed_at = |threshold| ranked.partition_point(|page| page.urgency >= threshold);
        let (needed, most) = (needed_at(self.threshold), fitting(RAISE_ABOVE_PERCENT));
        let left_out = ranked.get(fitting(AIM_PERCENT));
        let aim = left_out.map_or(RELAXED, |page| page.urgency.saturating_add(1).min(STRICTEST));
        let slack = needed < fitting(RELAX_BELOW_PERCENT) || left_out.is_none();
        if needed > most && aim > self.threshold {
            self.threshold = aim;
            if let Some(before) = self.relaxed_from.take() {
                self.rebounds += 1;
                if self.rebounds >= MAX_REBOUNDS {
                    self.held_from = before.min(needed_at(aim)) / 2;
                }
            }
        } else if slack && aim < self.threshold && needed < self.held_from {
            (self.threshold, self.relaxed_from) = (aim, Some(needed));
        }
        needed_at(self.threshold).min(most)
    }
}
