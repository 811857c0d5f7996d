//! A mesh with its materials and pictures.

use glam::{Quat, Vec2, Vec3};
use image::RgbaImage;
use rayon::prelude::*;

use crate::Mesh;

/// What a GLB file holds.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The geometry.
    pub mesh: Mesh,
    /// What [`Mesh::materials`] indexes. Empty means one default material.
    pub materials: Vec<Material>,
    /// What the materials index.
    pub images: Vec<RgbaImage>,
}

impl From<Mesh> for Model {
    fn from(mesh: Mesh) -> Self {
        Self { mesh, ..Self::default() }
    }
}

/// Meshes that are each shown many times.
#[derive(Clone, Debug)]
pub struct Kit {
    /// Each mesh, and where it is shown.
    pub parts: Vec<(Mesh, Vec<Spot>)>,
    /// As [`Model::materials`], with no pictures.
    pub materials: Vec<Material>,
}

/// The place of one instance.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Spot {
    pub translation: Vec3,
    pub rotation: Quat,
    pub scale: f32,
}

impl Default for Spot {
    fn default() -> Self {
        Self { translation: Vec3::ZERO, rotation: Quat::IDENTITY, scale: 1.0 }
    }
}

/// A part of glTF's metallic-roughness material.
#[derive(Clone, Debug)]
pub struct Material {
    /// Its name.
    pub name: String,
    /// Linear colour.
    pub base_color: [f32; 3],
    /// Metalness.
    pub metallic: f32,
    /// Perceptual roughness.
    pub roughness: f32,
    /// An sRGB picture among [`Model::images`].
    pub base_color_image: Option<u32>,
    /// A tangent-space normal map among [`Model::images`].
    pub normal_image: Option<u32>,
    /// The surface exists only where the base colour's alpha reaches one half.
    pub masked: bool,
    /// Back faces are drawn.
    pub two_sided: bool,
}

impl Material {
    /// An opaque, one-sided dielectric.
    pub fn matte(name: &str, base_color: [f32; 3]) -> Self {
        Self {
            name: name.into(),
            base_color,
            metallic: 0.0,
            roughness: 0.8,
            base_color_image: None,
            normal_image: None,
            masked: false,
            two_sided: false,
        }
    }
}

/// A square picture of a function of the texture coordinate.
pub(crate) fn picture(side: u32, texel: impl Fn(Vec2) -> [u8; 4] + Sync) -> RgbaImage {
    let mut image = RgbaImage::new(side, side);
    image.par_chunks_mut(4).enumerate().for_each(|(index, bytes)| {
        let at = Vec2::new((index as u32 % side) as f32, (index as u32 / side) as f32);
        bytes.copy_from_slice(&texel((at + 0.5) / side as f32));
    });
    image
}
