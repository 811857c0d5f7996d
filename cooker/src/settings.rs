//! Everything besides the source that decides a cooked file's bytes.

use serde::{Deserialize, Serialize};

/// How to cook an asset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// The lattice step in world units, rounded down to a power of two. By default each mesh gets
    /// at least 18 bits across, and more where its edges need them.
    pub precision: Option<f64>,
    /// Keeps open borders exact at every level, so that tiles cooked apart still meet.
    pub lock_borders: bool,
    /// Never gives up the bound on the distance to the source, even where thinning out leaves or
    /// joining bricks would take far fewer triangles.
    pub keep_bound: bool,
    /// The source's up axis, which is turned to Y.
    pub up: UpAxis,
    /// World units in a unit of the source.
    pub scale: f64,
    /// Smooths the normals of a mesh that has none, where its format asks for flat faces.
    pub smooth_normals: bool,
    /// False keeps only UVs and material slots.
    pub textures: bool,
    /// A texture whose width or height is above this is scaled down to it, in proportion.
    pub max_texture_size: Option<u32>,
    /// How closely the stored texels follow the source's.
    pub texture_quality: TextureQuality,
    /// Loose image files to bind to the source's materials.
    pub maps: Vec<MaterialMaps>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            precision: None,
            lock_borders: false,
            keep_bound: false,
            up: UpAxis::Y,
            scale: 1.0,
            smooth_normals: false,
            textures: true,
            max_texture_size: None,
            texture_quality: TextureQuality::Standard,
            maps: Vec::new(),
        }
    }
}

/// The axis that points up in a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum UpAxis {
    /// X is up.
    X,
    /// Y is up, as in glTF.
    Y,
    /// Z is up, as in most CAD and survey tools.
    Z,
}

/// How closely stored texels follow the source's, as the least peak signal-to-noise ratio of any tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum TextureQuality {
    /// 35 dB, for the smallest downloads.
    Low,
    /// 41 dB.
    Standard,
    /// 46 dB.
    High,
    /// Every value as it is.
    Lossless,
}

/// Image files for one material, as paths from the source's folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct MaterialMaps {
    /// The material's name; `None` means every material.
    pub material: Option<String>,
    /// sRGB colour.
    pub base_color: Option<String>,
    /// Roughness in green and metalness in blue.
    pub metallic_roughness: Option<String>,
    /// A tangent-space normal map.
    pub normal: Option<String>,
    /// Ambient occlusion.
    pub occlusion: Option<String>,
    /// sRGB emission.
    pub emissive: Option<String>,
    /// An opacity map, which makes the material masked.
    pub opacity: Option<String>,
}
