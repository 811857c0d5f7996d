//! Grows a view's work lists as its frames need, and raises the threshold once they cannot grow.

/// How much an overflow at the limit raises the threshold: it about halves the clusters.
const COARSEN: f32 = 1.5;
const RELAX: f32 = 1.1;

/// What a frame was recorded with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Capacity {
    pub clusters: u32,
    /// Multiplies the view's threshold.
    pub tau_scale: f32,
}

impl Capacity {
    /// What to record with next, now that a frame with `self` has needed `needed` clusters.
    pub fn after(self, needed: u64, most: u32) -> Self {
        let held = u64::from(self.clusters);
        // Growing from half full keeps ahead of streaming and of a moving camera.
        if 2 * needed > held && self.clusters < most {
            let clusters = (3 * needed).max(2 * held).min(most.into()) as u32;
            Self { clusters, ..self }
        } else if needed > held {
            Self { tau_scale: (self.tau_scale * COARSEN).min(1e30), ..self }
        } else if 3 * needed < held {
            Self { tau_scale: (self.tau_scale / RELAX).max(1.0), ..self }
        } else {
            self
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settle(ideal: f32, mut capacity: Capacity, most: u32) -> Capacity {
        for _ in 0..100 {
            let next = capacity.after((ideal / capacity.tau_scale.powi(2)) as u64, most);
            if next == capacity {
                return capacity;
            }
            capacity = next;
        }
        panic!("{capacity:?} never settles");
    }

    #[test]
    fn lists_grow_before_the_picture_gets_coarser() {
        let settled = settle(5000.0, Capacity { clusters: 1, tau_scale: 1.0 }, 1 << 20);
        assert!(settled.clusters >= 10_000 && settled.tau_scale == 1.0, "{settled:?}");
    }

    #[test]
    fn at_the_limit_the_threshold_rises_until_the_cut_fits_and_falls_when_it_can() {
        let full = settle(90_000.0, Capacity { clusters: 100, tau_scale: 1.0 }, 1000);
        assert_eq!(full.clusters, 1000);
        assert!((300.0..=1000.0).contains(&(90_000.0 / full.tau_scale.powi(2))), "{full:?}");
        assert_eq!(settle(200.0, full, 1000).tau_scale, 1.0);
    }
}
