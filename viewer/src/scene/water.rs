//! A rectangle of water, and what stirs it.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3, Vec3Swizzles};
use serde::{Deserialize, Deserializer, de};

use super::file::Scale;
use super::{Color, MeshEntry, Shape};
use crate::bounded::{Finite, NonNegative, Positive, RainRate, Triple};
use crate::camera::Bounds;

/// Every cell looks at every drop and box in every step.
const MAX_STIRRERS: usize = 256;

#[derive(Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Water {
    /// The middle of its surface at rest.
    position: Option<Triple>,
    /// Along X and Z.
    size: Option<[Positive; 2]>,
    depth: Option<Positive>,
    /// The share of light that is left after one unit.
    pub color: Option<Color>,
    /// Metres a second along X and Z.
    pub wind: [Finite; 2],
    /// Drops a second, in random places.
    pub rain: RainRate,
    #[serde(deserialize_with = "few")]
    pub drops: Vec<WaterDrop>,
    #[serde(deserialize_with = "few")]
    pub boxes: Vec<WaterBox>,
}

impl Default for Water {
    fn default() -> Self {
        Self {
            position: None,
            size: None,
            depth: None,
            color: None,
            wind: [Finite(2.0), Finite(1.0)],
            rain: RainRate(0.0),
            drops: Vec::new(),
            boxes: Vec::new(),
        }
    }
}

impl Water {
    /// The body of water. By default it floods the lowest quarter of the scene.
    pub fn bounds(&self, scene: Bounds) -> Bounds {
        let extent = (scene.max - scene.min).max(DVec3::splat(scene.radius() / 10.0));
        let usual = scene.centre().with_y(scene.min.y + extent.y / 4.0);
        let middle = self.position.map_or(usual, |position| position.0);
        let size = self.size.map_or(extent.xz() * 2.0, |[x, z]| DVec2::new(x.0, z.0));
        let depth = self.depth.map_or(extent.y / 4.0, |depth| depth.0);
        let half = DVec3::new(size.x, 0.0, size.y) / 2.0;
        Bounds { min: middle - half - DVec3::Y * depth, max: middle + half }
    }
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WaterDrop {
    /// X and Z.
    pub position: [Finite; 2],
    pub time: Option<NonNegative>,
    pub radius: Option<Positive>,
    /// Of the dent that it makes.
    pub depth: Option<Finite>,
}

/// A box that swings to and fro about its position, and pushes water aside.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WaterBox {
    pub position: Triple,
    #[serde(default)]
    pub scale: Scale,
    #[serde(default)]
    pub swing: Triple,
    period: Option<Positive>,
    color: Option<Color>,
}

impl WaterBox {
    /// Radians a second.
    pub fn pace(&self) -> f64 {
        TAU / self.period.map_or(2.0, |period| period.0)
    }

    pub fn mesh_at(&self, time: f64) -> MeshEntry {
        MeshEntry {
            shape: Shape::Box,
            position: Triple(self.position.0 + self.swing.0 * (time * self.pace()).sin()),
            rotation: Triple::default(),
            scale: self.scale,
            color: self.color,
            roughness: None,
            metallic: None,
            emissive: None,
            casts_shadow: None,
        }
    }
}

fn few<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    let list = Vec::deserialize(input)?;
    let refusal = || de::Error::custom(format!("water has at most {MAX_STIRRERS} of these"));
    (list.len() <= MAX_STIRRERS).then_some(list).ok_or_else(refusal)
}
