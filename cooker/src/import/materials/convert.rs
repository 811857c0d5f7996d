//! The few decisions and conversions that need an image's texels.

use glam::{Vec3, Vec4, Vec4Swizzles};
use image::RgbaImage;
use image::imageops::{self, FilterType};
use rayon::prelude::*;

use crate::import::color::{byte, linear_from_srgb, srgb_from_linear, unit};
use crate::import::draft::Job;
use crate::texture::{Meaning, decode_as};
use crate::{Image, ImageData, WarningCode};

/// What a non-metal reflects head-on.
const DIELECTRIC_SPECULAR: f32 = 0.04;

/// Tangent-space normal maps are blue; height maps are grey, and object-space ones of every hue.
/// An image that cannot be decoded
/// passes, to be reported with the other textures.
pub fn is_normal_map(image: &Image) -> bool {
    let Ok(texels) = decode_as(image, Meaning::Values) else { return true };
    let (mut blue, mut other) = (0, 0);
    for &image::Rgba([r, g, b, _]) in texels.pixels() {
        if b.saturating_sub(r.max(g)) > 32 {
            blue += 1;
        } else if r.max(g).max(b) - r.min(g).min(b) > 32 {
            other += 1;
        }
    }
    // An atlas may be mostly empty.
    blue > other && blue > texels.pixels().len() / 16
}

pub fn pack_roughness_and_metalness(images: [Option<Image>; 2], job: &Job) -> Option<Image> {
    // Green and blue, so that a map that is already packed passes through as it is.
    combine(images, Meaning::Values, job, |roughness, metalness| {
        [255, roughness[1], metalness[2], 255]
    })
}

/// The base colour or the metallic-roughness texture of a specular-glossiness material.
pub fn bake_specular_glossiness(
    images: [Option<Image>; 2],
    factors: [[f32; 4]; 2],
    is_base_color: bool,
    job: &Job,
) -> Option<Image> {
    let table: [f32; 256] = std::array::from_fn(|value| linear_from_srgb(value as f32 / 255.0));
    let linear = |[red, green, blue, alpha]: [u8; 4]| {
        Vec3::from([red, green, blue].map(|value| table[usize::from(value)]))
            .extend(f32::from(alpha) / 255.0)
    };
    combine(images, Meaning::Color, job, |diffuse, specular| {
        let alpha = diffuse[3];
        let (diffuse, specular) =
            (linear(diffuse) * Vec4::from(factors[0]), linear(specular) * Vec4::from(factors[1]));
        let (color, metallic) = metallic_roughness_of(diffuse.xyz(), specular.xyz());
        if is_base_color {
            let [red, green, blue] = color.to_array().map(|value| byte(srgb_from_linear(value)));
            [red, green, blue, alpha]
        } else {
            [255, byte(1.0 - specular.w), byte(metallic), 255]
        }
    })
}

/// The base colour and metalness that reflect as these colours do, by the conversion in the
/// appendix of KHR_materials_pbrSpecularGlossiness.
pub fn metallic_roughness_of(diffuse: Vec3, specular: Vec3) -> (Vec3, f32) {
    let brightness = |color: Vec3| (color * color).dot(Vec3::new(0.299, 0.587, 0.114)).sqrt();
    let diffuse = diffuse * (1.0 - specular.max_element()) / (1.0 - DIELECTRIC_SPECULAR);
    let b = brightness(diffuse) + brightness(specular) - 2.0 * DIELECTRIC_SPECULAR;
    let c = DIELECTRIC_SPECULAR - brightness(specular);
    let root = (b * b - 4.0 * DIELECTRIC_SPECULAR * c).sqrt();
    let metallic = if c < 0.0 { unit((root - b) / (2.0 * DIELECTRIC_SPECULAR)) } else { 0.0 };
    let as_dielectric = diffuse / (1.0 - metallic).max(1e-4);
    let as_metal = (specular - DIELECTRIC_SPECULAR * (1.0 - metallic)) / metallic.max(1e-4);
    (as_dielectric.lerp(as_metal, metallic * metallic).map(unit), metallic)
}

/// Mixes two images texel by texel, at the larger one's size. A missing image is white.
fn combine(
    images: [Option<Image>; 2],
    meaning: Meaning,
    job: &Job,
    mix: impl Fn([u8; 4], [u8; 4]) -> [u8; 4] + Sync,
) -> Option<Image> {
    let name =
        images.iter().flatten().map(|image| image.name.as_str()).collect::<Vec<_>>().join(" + ");
    let decoded = images.map(|image| {
        let image = image?;
        decode_as(&image, meaning)
            .inspect_err(|cause| {
                job.warn(
                    WarningCode::UnusableTexture,
                    format!("texture {:?} is left out: {cause}", image.name),
                )
            })
            .ok()
    });
    let (width, height) = decoded
        .iter()
        .flatten()
        .map(RgbaImage::dimensions)
        .max_by_key(|&(width, height)| u64::from(width) * u64::from(height))?;
    let [first, second] = decoded.map(|texels| match texels {
        Some(texels) if texels.dimensions() == (width, height) => texels.into_raw(),
        Some(texels) => imageops::resize(&texels, width, height, FilterType::Triangle).into_raw(),
        None => vec![255; 4 * width as usize * height as usize],
    });
    let mut texels = first;
    let pairs = texels.as_chunks_mut().0.par_iter_mut().zip(second.as_chunks().0);
    pairs.for_each(|(first, second)| *first = mix(*first, *second));
    Some(Image { name, data: ImageData::Rgba8 { width, height, texels } })
}
