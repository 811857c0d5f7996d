//! The `passes` of a scene file or a shot: which optional passes run, and with what settings.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Color, Lens, Water};
use crate::bounded::{
    Anisotropy, Bounces, Finite, Fraction, NonNegative, PathCount, Positive, ProbeCount, Triple,
};

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Passes {
    pub reflections: Switch<Reflections>,
    pub global_illumination: Switch<Probes>,
    pub baked: Switch<Probes>,
    pub fog: Switch<Fog>,
    pub lens: Switch<Lens>,
    pub water: Switch<Water>,
    /// Unlike the others it is on unless turned off, since only the editor mode shows it.
    pub billboards: Switch<Billboards>,
    /// Also on unless turned off, where the device has ray queries and another pass can use them.
    pub rays: Switch<Rays>,
}

impl Passes {
    /// Each pass's name, and whether it has been turned on or off.
    pub fn switches(&mut self) -> [(&'static str, &mut Option<bool>); 8] {
        [
            ("reflections", &mut self.reflections.is_on),
            ("global_illumination", &mut self.global_illumination.is_on),
            ("baked", &mut self.baked.is_on),
            ("fog", &mut self.fog.is_on),
            ("lens", &mut self.lens.is_on),
            ("water", &mut self.water.is_on),
            ("billboards", &mut self.billboards.is_on),
            ("rays", &mut self.rays.is_on),
        ]
    }

    /// These, with what a shot says in place of theirs.
    pub fn with(&self, shot: &Self) -> Self {
        Self {
            reflections: self.reflections.with(&shot.reflections),
            global_illumination: self.global_illumination.with(&shot.global_illumination),
            baked: self.baked.with(&shot.baked),
            fog: self.fog.with(&shot.fog),
            lens: self.lens.with(&shot.lens),
            water: self.water.with(&shot.water),
            billboards: self.billboards.with(&shot.billboards),
            rays: self.rays.with(&shot.rays),
        }
    }
}

/// `true`, `false`, or an object of settings, which also turns the pass on.
#[derive(Clone, Default, PartialEq)]
pub struct Switch<T> {
    pub is_on: Option<bool>,
    pub settings: T,
    has_settings: bool,
}

impl<T: Clone> Switch<T> {
    pub fn new(settings: T) -> Self {
        Self { is_on: Some(true), settings, has_settings: true }
    }

    pub fn on(&self) -> Option<&T> {
        (self.is_on == Some(true)).then_some(&self.settings)
    }

    fn with(&self, other: &Self) -> Self {
        let settings = if other.has_settings { other } else { self };
        Self { is_on: other.is_on.or(self.is_on), ..settings.clone() }
    }
}

impl<'de, T: Clone + Default + Deserialize<'de>> Deserialize<'de> for Switch<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(SwitchVisitor(PhantomData))
    }
}

/// An untagged enum would lose the place and the cause of a mistake in the settings.
struct SwitchVisitor<T>(PhantomData<T>);

impl<'de, T: Clone + Default + Deserialize<'de>> Visitor<'de> for SwitchVisitor<T> {
    type Value = Switch<T>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("true, false or an object of settings")
    }

    fn visit_bool<E>(self, is_on: bool) -> Result<Switch<T>, E> {
        Ok(Switch { is_on: Some(is_on), ..Default::default() })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Switch<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(Switch::new)
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reflections {
    /// Rougher surfaces trace no ray.
    pub max_roughness: Fraction,
}

impl Default for Reflections {
    fn default() -> Self {
        Self { max_roughness: Fraction(0.6) }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rays {
    /// Of the cuts that rays hit, as a share of their distance.
    pub error: Positive,
}

impl Default for Rays {
    fn default() -> Self {
        Self { error: Positive(vgeo::rays::RaySettings::default().error_angle.into()) }
    }
}

/// A box of irradiance probes. A corner that is left out is the scene's.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Probes {
    pub min: Option<Triple>,
    pub max: Option<Triple>,
    pub probes: ProbeCount,
    pub bounces: Bounces,
    /// What a bake follows from each probe.
    pub paths: PathCount,
}

impl Default for Probes {
    fn default() -> Self {
        Self {
            min: None,
            max: None,
            probes: ProbeCount(50_000.0),
            bounces: Bounces(3.0),
            paths: PathCount(512.0),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fog {
    /// The rate at which it takes light away, for each unit of distance at `height`.
    pub density: NonNegative,
    pub height: Finite,
    /// The rate at which it thins out, for each unit above `height`.
    pub falloff: NonNegative,
    /// The share of what it takes that it scatters.
    pub color: Option<Color>,
    /// The mean cosine of the angle by which it turns light.
    pub anisotropy: Anisotropy,
    /// How far from the eye it reaches.
    pub distance: Positive,
}

impl Default for Fog {
    fn default() -> Self {
        Self {
            density: NonNegative(0.02),
            height: Finite(0.0),
            falloff: NonNegative(0.0),
            color: None,
            anisotropy: Anisotropy(0.5),
            distance: Positive(100.0),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Billboards {
    /// Pixels across an icon.
    pub size: Positive,
}

impl Default for Billboards {
    fn default() -> Self {
        Self { size: Positive(32.0) }
    }
}
