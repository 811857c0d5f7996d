//! The last minute of every figure.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

pub const SPAN_SECONDS: f64 = 60.0;
/// A point stands for all the frames in this time, and has their greatest value, so that a single
/// slow frame shows.
const POINT_MILLISECONDS: u128 = 250;

/// Seconds since the start, and a value.
pub type Series = VecDeque<(f64, f64)>;

#[derive(Clone, Default, Serialize)]
pub struct History {
    /// The time of the last point.
    pub seconds: f64,
    /// By keys such as `pool.textures.resident_bytes`.
    pub series: BTreeMap<String, Series>,
}

impl History {
    /// Takes every number in `figures`.
    pub fn record(&mut self, time: Duration, figures: &Value) {
        self.seconds = (time.as_millis() / POINT_MILLISECONDS * POINT_MILLISECONDS) as f64 / 1000.0;
        self.add(String::new(), figures);
        self.series.retain(|_, points| {
            points.drain(..points.partition_point(|(time, _)| *time < self.seconds - SPAN_SECONDS));
            !points.is_empty()
        });
    }

    fn add(&mut self, key: String, figure: &Value) {
        for (name, part) in figure.as_object().into_iter().flatten() {
            self.add(if key.is_empty() { name.clone() } else { format!("{key}.{name}") }, part);
        }
        if let Some(value) = figure.as_f64() {
            let points = self.series.entry(key).or_default();
            match points.back_mut() {
                Some((time, most)) if *time == self.seconds => *most = most.max(value),
                _ => points.push_back((self.seconds, value)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_slow_frame_shows_for_a_minute() {
        let mut history = History::default();
        for (time, ms) in [(0, 1), (100, 9), (200, 1), (300, 2)] {
            history.record(Duration::from_millis(time), &json!({"passes": {"shade": ms}}));
        }
        assert_eq!(history.series["passes.shade"], [(0.0, 9.0), (0.25, 2.0)]);
        history.record(Duration::from_secs(61), &json!({"loads": 3}));
        assert_eq!(Vec::from_iter(history.series.keys()), ["loads"]);
    }
}
