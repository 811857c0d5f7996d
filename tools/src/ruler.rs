//! Points on a surface, and the distance between two of them.

use glam::DVec3;
use std::fmt;

/// A picked point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// In the world.
    pub position: DVec3,
    /// How far the source's surface may lie from it.
    pub error: f64,
}

/// The distance between two points. It prints as `1.2346 ± 0.0012`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Distance {
    /// In world units.
    pub length: f64,
    /// The errors of both ends together.
    pub error: f64,
}

impl Distance {
    /// The straight line between them.
    pub fn between(from: Point, to: Point) -> Self {
        Self { length: from.position.distance(to.position), error: from.error + to.error }
    }
}

impl fmt::Display for Distance {
    /// The error has two digits, and is rounded up to cover the rounding of the length.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Sources hold single floats, so no length is known better than this.
        let error = self.error.max(self.length * f64::from(f32::EPSILON));
        let decimals = decimals(error, 2);
        let unit = 0.1f64.powi(decimals as i32);
        let rounding = (self.length - (self.length / unit).round() * unit).abs();
        let error = ((error + rounding) / unit).ceil() * unit;
        write!(f, "{:.decimals$} ± {error:.decimals$}", self.length)
    }
}

/// A length to four digits, or to a whole unit if it has more.
pub fn format_length(length: f64) -> String {
    format!("{length:.*}", decimals(length, 4))
}

fn decimals(value: f64, digits: u8) -> usize {
    if value == 0.0 {
        return 0;
    }
    (f64::from(digits) - 1.0 - value.abs().log10().floor()).clamp(0.0, 30.0) as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn lengths_show_the_digits_that_are_known() {
        assert_eq!(Distance { length: 1.234_567, error: 0.001_1 }.to_string(), "1.2346 ± 0.0012");
        assert_eq!(Distance { length: 5321.7, error: 40.0 }.to_string(), "5322 ± 41");
        assert_eq!(Distance { length: 0.0, error: 0.0 }.to_string(), "0 ± 0");
        assert_eq!([0.0, 0.204_89, 12_345.6].map(format_length), ["0", "0.2049", "12346"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_printed_interval_holds_the_true_one(length in -6.0..6.0, error in -9.0..3.0) {
            let [length, error] = [length, error].map(|power| 10f64.powf(power));
            let text = Distance { length, error }.to_string();
            let [shown, reach] = <[&str; 2]>::from(text.split_once(" ± ").unwrap())
                .map(|number| number.parse::<f64>().unwrap());
            prop_assert!((shown - length).abs() + error <= reach * (1.0 + 1e-6), "{text}");
        }
    }
}
