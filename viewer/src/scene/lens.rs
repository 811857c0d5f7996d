//! The camera's lens, and volumes that change it.

use serde::Deserialize;

use crate::bounded::{Fraction, NonNegative, Positive, Triple};
use crate::camera::Pose;

/// The height of a full-frame sensor, from which a field of view gets its usual focal length.
const SENSOR_MM: f64 = 24.0;
const USUAL_BLOOM: f64 = 0.05;

/// Some of a lens's settings. The rest stay as they are.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LensChange {
    /// In millimetres.
    pub focal_length: Option<Positive>,
    /// The f-number.
    pub aperture: Option<Positive>,
    pub focus_distance: Option<Positive>,
    pub bloom: Option<Fraction>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lens {
    #[serde(flatten)]
    pub own: LensChange,
    /// A later one applies over an earlier one.
    #[serde(default)]
    volumes: Vec<LensVolume>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct LensVolume {
    min: Triple,
    max: Triple,
    /// How far outside the box its change begins.
    blend: Option<NonNegative>,
    #[serde(flatten)]
    change: LensChange,
}

/// Every setting of a lens, in a form that blends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Optics {
    pub focal_length: f64,
    /// One over the f-number, so that a pinhole has 0.
    pub opening: f64,
    pub focus_distance: f64,
    pub bloom: f64,
}

impl Lens {
    pub fn at(&self, pose: &Pose) -> Optics {
        let pinhole = Optics {
            focal_length: SENSOR_MM / 2.0 / (pose.fov.to_radians() / 2.0).tan(),
            opening: 0.0,
            focus_distance: pose.distance(),
            bloom: USUAL_BLOOM,
        };
        self.volumes.iter().fold(pinhole.with(&self.own), |optics, volume| {
            let (min, max) = (volume.min.0.min(volume.max.0), volume.min.0.max(volume.max.0));
            let gap = pose.eye.distance(pose.eye.clamp(min, max));
            let blend = volume.blend.map_or(1.0, |blend| blend.0).max(f64::MIN_POSITIVE);
            let share = (1.0 - gap / blend).max(0.0);
            optics.lerp(optics.with(&volume.change), share * share * (3.0 - 2.0 * share))
        })
    }
}

impl From<Optics> for Lens {
    fn from(optics: Optics) -> Self {
        let own = LensChange {
            focal_length: Some(Positive(optics.focal_length)),
            aperture: (optics.opening > 0.0).then(|| Positive(optics.opening.recip())),
            focus_distance: Some(Positive(optics.focus_distance)),
            bloom: Some(Fraction(optics.bloom)),
        };
        Self { own, volumes: Vec::new() }
    }
}

impl Optics {
    pub fn with(self, change: &LensChange) -> Self {
        Self {
            focal_length: change.focal_length.map_or(self.focal_length, |mm| mm.0),
            opening: change.aperture.map_or(self.opening, |number| number.0.recip()),
            focus_distance: change.focus_distance.map_or(self.focus_distance, |it| it.0),
            bloom: change.bloom.map_or(self.bloom, |share| share.0),
        }
    }

    pub fn lerp(self, other: Self, share: f64) -> Self {
        let mix = |from: f64, to: f64| from + (to - from) * share;
        Self {
            focal_length: mix(self.focal_length, other.focal_length),
            opening: mix(self.opening, other.opening),
            focus_distance: mix(self.focus_distance, other.focus_distance),
            bloom: mix(self.bloom, other.bloom),
        }
    }

    /// The angle across the disc that a point at infinity becomes, for a thin lens and metres.
    pub fn blur_at_infinity(&self) -> f64 {
        let focal_length = self.focal_length / 1000.0;
        focal_length * self.opening / (self.focus_distance - focal_length).max(focal_length)
    }
}

#[cfg(test)]
mod tests {
    use glam::DVec3;

    use super::*;

    #[test]
    fn a_volume_changes_only_what_it_names_as_the_camera_enters() {
        let volume = r#"{"min": [0, -1, -1], "max": [9, 1, 1], "blend": 2, "focus_distance": 8}"#;
        let lens = format!(r#"{{"aperture": 2, "focus_distance": 4, "volumes": [{volume}]}}"#);
        let lens: Lens = serde_json::from_str(&lens).unwrap();
        let at = |x| lens.at(&Pose { eye: DVec3::X * x, target: DVec3::Z, fov: 60.0 });
        assert_eq!([-3.0, -1.0, 0.0, 5.0].map(|x| at(x).focus_distance), [4.0, 6.0, 8.0, 8.0]);
        assert_eq!(at(5.0).opening, 0.5);
        assert!(serde_json::from_str::<Lens>(r#"{"apperture": 2}"#).is_err());
    }
}
