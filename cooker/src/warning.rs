//! The kinds of warning, by which a project accepts those that it expects.

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

/// What a warning is about. In messages and in `vgeo.toml` it is written as in `missing-texture`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum WarningCode {
    /// A skinned mesh is cooked in one pose.
    Skinned,
    /// A mesh with morph targets is cooked in one shape.
    Morphing,
    /// A transmissive material is approximated.
    Blended,
    /// A glTF material extension that the file requires is ignored.
    MaterialExtension,
    /// Points, lines or free-form surfaces are left out.
    NotTriangles,
    /// A node that the source hides, or a mesh that it never shows, is left out.
    Hidden,
    /// A collision shape is left out.
    Collision,
    /// A lower level of detail is left out.
    LowerLod,
    /// Triangles that cannot be drawn are left out, or are too small for their mesh.
    BadGeometry,
    /// UVs or normals that faces ask for are absent or cannot be read.
    MissingAttribute,
    /// A texture is missing, or lies where the source may not read.
    MissingTexture,
    /// A texture cannot be decoded, or does not suit its use.
    UnusableTexture,
    /// An MTL file, or a material that the source or the settings name, is missing.
    MissingMaterial,
    /// A file was not found as it is named, and another is used in its place.
    SubstituteFile,
    /// The file is longer or shorter than it says.
    Length,
    /// A warning that was given no code.
    Other,
}

impl std::fmt::Display for WarningCode {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

impl std::str::FromStr for WarningCode {
    type Err = serde::de::value::Error;

    /// The error lists the codes that there are.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(text.into_deserializer())
    }
}
