//! Numbers that are checked as they are parsed, so that a mistake is reported with its place.

use std::str::FromStr;

use serde::Deserialize;

macro_rules! bounded {
    ($(#[$doc:meta])* $name:ident, $range:expr, $expected:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
        #[serde(try_from = "f64")]
        pub struct $name(pub f64);

        impl TryFrom<f64> for $name {
            type Error = String;

            fn try_from(value: f64) -> Result<Self, String> {
                ($range).contains(&value).then_some(Self(value))
                    .ok_or_else(|| format!("expected {}, not {value}", $expected))
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                text.trim().parse::<f64>().map_err(|_| format!("expected {}", $expected))?.try_into()
            }
        }
    };
}

bounded!(Finite, -1e15..=1e15, "a number within ±1e15");
bounded!(NonNegative, 0.0..=1e15, "a number of at least 0");
bounded!(Positive, 1e-15..=1e15, "a number above 0");
bounded!(Fraction, 0.0..=1.0, "a number from 0 to 1");
bounded!(RenderScale, 0.25..=2.0, "a scale from 0.25 to 2");
bounded!(Anisotropy, -0.95..=0.95, "a number from -0.95 to 0.95");
bounded!(ProbeCount, 64.0..=500_000.0, "from 64 to 500000 probes");
bounded!(PathCount, 16.0..=65_536.0, "from 16 to 65536 paths");
bounded!(Bounces, 1.0..=16.0, "from 1 to 16 bounces");
bounded!(RainRate, 0.0..=1000.0, "from 0 to 1000 drops a second");
bounded!(Seconds, 0.0..=10_000.0, "a time from 0 to 10000 seconds");
bounded!(
    /// A field of view or a spot light's cone.
    Opening,
    0.01..=179.0,
    "an angle from 0.01 to 179 degrees"
);

/// Three numbers: a JSON list, or `X,Y,Z` on the command line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "[Finite; 3]")]
pub struct Triple(pub glam::DVec3);

impl From<[Finite; 3]> for Triple {
    fn from(values: [Finite; 3]) -> Self {
        Self(values.map(|value| value.0).into())
    }
}

impl FromStr for Triple {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let values: Vec<Finite> = text.split(',').map(str::parse).collect::<Result<_, _>>()?;
        <[Finite; 3]>::try_from(values).map(Self::from).map_err(|_| "expected X,Y,Z".into())
    }
}
