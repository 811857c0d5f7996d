//! How a model is shown, apart from where the eye is.

use crate::{Bounds, Point};
use glam::{DVec2, DVec3};
use serde::{Deserialize, Serialize};
use vgeo::format::{MaterialRecord, Tables, TextureRole, TextureSlot};

/// What the tools have set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Setup {
    /// Drops the perspective, and keeps the scale that the picture has at the camera's target.
    pub orthographic: bool,
    /// What surfaces show.
    pub look: Look,
    /// Where the light comes from.
    pub light: Light,
    /// Whether it casts shadows.
    pub shadows: bool,
    /// One for each [`Cut`], in the order of [`Cut::ALL`].
    pub sections: [Option<Section>; 4],
    /// The ends of the ruler.
    pub points: [Option<Point>; 2],
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            orthographic: false,
            look: Look::Lit,
            light: Light { azimuth: -40.0, elevation: 45.0 },
            shadows: true,
            sections: [None; 4],
            points: [None; 2],
        }
    }
}

impl Setup {
    /// For a [textured scan](is_textured_scan), whose photographs hold its light and shadows already.
    pub fn as_photographed() -> Self {
        Self { look: Look::Unlit, shadows: false, ..Self::default() }
    }

    /// Whether any section is on.
    pub fn is_cut(&self) -> bool {
        self.sections.iter().any(Option::is_some)
    }

    pub(crate) fn casts_shadows(&self) -> bool {
        self.shadows && self.look != Look::Unlit
    }
}

/// Whether every material is a solid colour texture with no map of how it reflects, as
/// photogrammetry makes them.
pub fn is_textured_scan(tables: &Tables) -> bool {
    let is_photographed = |material: &MaterialRecord| {
        let has = |role| material.textures[role as usize].texture != TextureSlot::NO_TEXTURE;
        has(TextureRole::BaseColor)
            && !has(TextureRole::MetallicRoughness)
            && material.flags & (MaterialRecord::MASKED | MaterialRecord::BLENDED) == 0
    };
    let materials = tables.source_materials();
    !materials.is_empty() && materials.iter().all(is_photographed)
}

/// What surfaces show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Look {
    /// The model's materials, in the light.
    Lit,
    /// Its colours exactly as they are stored.
    Unlit,
    /// Its shape alone, in a matte grey.
    Clay,
}

impl Look {
    /// Every look.
    pub const ALL: [Self; 3] = [Self::Lit, Self::Unlit, Self::Clay];

    /// As links spell it.
    pub fn name(self) -> &'static str {
        ["lit", "unlit", "clay"][self as usize]
    }
}

/// A far light that moves with the camera, so that it rakes whichever side is in view.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Light {
    /// Degrees clockwise from the top of the picture.
    pub azimuth: f64,
    /// Degrees out of the picture's plane: at 0 it grazes, and at 90 it shines from the eye.
    pub elevation: f64,
}

impl Light {
    /// The elevation at which a relief shows best.
    pub const RAKING: f64 = 12.0;

    /// The light at a point of a dome over the picture, whose rim has radius 1. Y is down.
    pub fn over(point: DVec2) -> Self {
        let elevation = 90.0 * (1.0 - point.length()).max(0.0);
        Self { azimuth: point.x.atan2(-point.y).to_degrees(), elevation }
    }

    /// Towards it, as right, up and back.
    pub(crate) fn direction(self) -> DVec3 {
        let (across, up) = self.azimuth.to_radians().sin_cos();
        let (back, flat) = self.elevation.to_radians().sin_cos();
        DVec3::new(across * flat, up * flat, back)
    }
}

/// The directions in which a model can be cut, each once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cut {
    /// Across the X axis.
    X,
    /// Level.
    Y,
    /// Across the Z axis.
    Z,
    /// Across the line of sight, as it is when the section is turned on.
    View,
}

impl Cut {
    /// Every cut.
    pub const ALL: [Self; 4] = [Self::X, Self::Y, Self::Z, Self::View];

    /// As links spell it.
    pub fn name(self) -> &'static str {
        ["x", "y", "z", "view"][self as usize]
    }
}

/// A plane that takes away all that lies behind it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Section {
    /// A unit vector into what is kept.
    pub normal: DVec3,
    /// The dot product of the plane's points with that.
    pub offset: f64,
}

impl Section {
    /// The section that takes away this share of a box's extent along `normal`.
    pub fn through(bounds: Bounds, normal: DVec3, depth: f64) -> Self {
        let [first, last] = bounds.span(normal);
        Self { normal, offset: first + (last - first) * depth }
    }

    /// The inverse of [`Self::through`].
    pub fn depth(self, bounds: Bounds) -> f64 {
        let [first, last] = bounds.span(self.normal);
        if last > first { (self.offset - first) / (last - first) } else { 0.0 }
    }

    pub(crate) fn keeps(self, point: DVec3) -> bool {
        self.normal.dot(point) >= self.offset
    }
}
