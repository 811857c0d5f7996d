//! The JSON of `--scene`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use glam::{DAffine3, DQuat, DVec3, EulerRot, Vec3};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Passes;
use crate::bounded::{Finite, Fraction, NonNegative, Opening, Positive, Seconds, Triple};
use crate::camera::{Bounds, Pose};

/// Reads a JSON file, and reports a mistake as `file:line:column: cause`.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = std::fs::read_to_string(path).with_context(|| path.display().to_string())?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        let (line, column, message) = (error.line(), error.column(), error.to_string());
        let cause = message.trim_end_matches(&format!(" at line {line} column {column}"));
        anyhow!("{}:{line}:{column}: {cause}", path.display())
    })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SceneFile {
    pub assets: Vec<AssetEntry>,
    pub meshes: Vec<MeshEntry>,
    pub lights: Vec<LightEntry>,
    pub camera: Option<CameraEntry>,
    pub sun: Option<Sun>,
    pub exposure: Option<Positive>,
    /// The fraction of light that the air replaces in each unit of distance.
    pub haze: Option<NonNegative>,
    pub passes: Passes,
    pub editor: bool,
    pub time: Option<Seconds>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AssetEntry {
    /// From the scene file's folder.
    pub path: PathBuf,
    /// The name of one node of a kit.
    pub part: Option<String>,
    #[serde(default)]
    pub position: Triple,
    #[serde(default)]
    pub rotation: Triple,
    #[serde(default)]
    pub scale: Scale,
}

impl AssetEntry {
    pub fn at_origin(path: PathBuf) -> Self {
        let (part, position, rotation, scale) = Default::default();
        Self { path, part, position, rotation, scale }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    Box,
    Sphere,
    Cylinder,
    Plane,
}

impl Shape {
    pub const ALL: [Self; 4] = [Self::Box, Self::Sphere, Self::Cylinder, Self::Plane];
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MeshEntry {
    pub shape: Shape,
    #[serde(default)]
    pub position: Triple,
    #[serde(default)]
    pub rotation: Triple,
    #[serde(default)]
    pub scale: Scale,
    pub color: Option<Color>,
    pub roughness: Option<Fraction>,
    pub metallic: Option<Fraction>,
    pub emissive: Option<Color>,
    pub casts_shadow: Option<bool>,
}

impl MeshEntry {
    /// Every shape is its own mirror image, so a negative scale need not turn it inside out.
    pub fn transform(&self) -> DAffine3 {
        transform(self.position, self.rotation, Scale(self.scale.0.abs()))
    }

    pub fn bounds(&self) -> Bounds {
        let half = DVec3::new(0.5, if self.shape == Shape::Plane { 0.0 } else { 0.5 }, 0.5);
        Bounds { min: -half, max: half }.transformed(self.transform())
    }

    pub fn casts_shadow(&self) -> bool {
        self.casts_shadow.unwrap_or(true)
    }
}

/// A point light, or with a target a spot light.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LightEntry {
    pub position: Triple,
    pub target: Option<Triple>,
    pub angle: Option<Opening>,
    pub color: Option<Color>,
    pub intensity: NonNegative,
    pub range: Positive,
    #[serde(default)]
    pub casts_shadow: bool,
}

impl LightEntry {
    /// Where a spot points, and its opening in radians.
    pub fn cone(&self) -> Option<(Vec3, f32)> {
        let direction = (self.target?.0 - self.position.0).normalize_or_zero().as_vec3();
        Some((direction, self.angle.map_or(45.0, |angle| angle.0 as f32).to_radians()))
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CameraEntry {
    pub eye: Triple,
    pub target: Triple,
    pub fov: Option<Opening>,
}

impl CameraEntry {
    pub fn pose(&self, usual_fov: f64) -> Pose {
        let fov = self.fov.map_or(usual_fov, |fov| fov.0);
        Pose { eye: self.eye.0, target: self.target.0, fov }
    }
}

/// In degrees; the azimuth turns from +Z towards +X.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sun {
    pub azimuth: Finite,
    pub elevation: Finite,
}

impl Default for Sun {
    fn default() -> Self {
        Self { azimuth: Finite(-35.0), elevation: Finite(40.0) }
    }
}

impl Sun {
    pub fn direction(&self) -> DVec3 {
        DQuat::from_rotation_y(self.azimuth.0.to_radians())
            * DQuat::from_rotation_x(-self.elevation.0.to_radians())
            * DVec3::Z
    }
}

/// Linear red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Color([NonNegative; 3]);

impl From<Color> for Vec3 {
    fn from(color: Color) -> Self {
        color.0.map(|channel| channel.0 as f32).into()
    }
}

impl Color {
    pub fn or_grey(color: Option<Self>, grey: f32) -> Vec3 {
        color.map_or(Vec3::splat(grey), Vec3::from)
    }
}

/// One factor, or one for each axis; none is zero.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub struct Scale(pub DVec3);

impl Default for Scale {
    fn default() -> Self {
        Self(DVec3::ONE)
    }
}

impl TryFrom<serde_json::Value> for Scale {
    type Error = &'static str;

    fn try_from(value: serde_json::Value) -> Result<Self, Self::Error> {
        let uniform = Finite::deserialize(&value).map(|factor| DVec3::splat(factor.0));
        let factors = uniform.or_else(|_| Triple::deserialize(&value).map(|triple| triple.0));
        (factors.ok().filter(|factors| factors.abs().min_element() > 0.0).map(Self))
            .ok_or("a scale is a number or a list of three, none of them 0")
    }
}

/// Scales, turns by degrees about X, then Y, then Z, and moves.
pub fn transform(position: Triple, rotation: Triple, scale: Scale) -> DAffine3 {
    let turn = rotation.0.map(f64::to_radians);
    let turn = DQuat::from_euler(EulerRot::ZYX, turn.z, turn.y, turn.x);
    DAffine3::from_scale_rotation_translation(scale.0, turn, position.0)
}
