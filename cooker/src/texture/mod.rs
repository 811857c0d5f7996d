//! Turns images into block-compressed textures.

mod bc7;
mod blocks;
mod coverage;
mod decode;
mod mips;
mod picture;
mod recipe;
mod resample;
#[cfg(test)]
mod tests;

pub(crate) use decode::decode;
pub use decode::dimensions;

use crate::{Image, Material, Monitor, Settings, Stage};
use rayon::prelude::*;
use recipe::Recipe;
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use vgeo_format::{Texture, TextureRole, TextureSlot};

/// The longest side of an image, in texels.
pub const MAX_SIDE: u32 = 16384;
/// Images are decoded side by side up to this many texels, and a larger one alone.
const TEXELS_IN_FLIGHT: u64 = 1 << 26;

/// Why textures could not be cooked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TextureError {
    /// An image is larger than [`MAX_SIDE`].
    #[error("texture {name:?} is {width}×{height}, past the limit of {MAX_SIDE}; scale it down")]
    TooLarge {
        /// The image's name.
        name: String,
        /// Its width.
        width: u32,
        /// Its height.
        height: u32,
    },
    /// A slot indexes past the scene's images.
    #[error("material {material:?} uses image {image}, which the scene does not have")]
    NoSuchImage {
        /// The material's name.
        material: String,
        /// The index in its slot.
        image: u32,
    },
    /// The monitor asked to stop.
    #[error("cancelled")]
    Cancelled,
}

/// Cooks the images that `materials` use, and makes their slots index the returned textures.
///
/// Equal images, and equal results, are kept once. An image that cannot be decoded is reported to
/// `monitor`, and its slots are emptied.
pub fn cook(
    materials: &mut [Material],
    images: Vec<Image>,
    settings: &Settings,
    monitor: &dyn Monitor,
) -> Result<Vec<Texture>, TextureError> {
    if !settings.textures {
        materials.iter_mut().for_each(|material| material.record.textures = Default::default());
        return Ok(Vec::new());
    }
    let originals = first_copies(&images);
    let mut uses = Vec::new();
    for (index, material) in materials.iter_mut().enumerate() {
        let recipes = recipe::for_material(material, &originals)?;
        uses.extend(recipes.into_iter().map(|(role, recipe)| (index, role, recipe)));
    }
    let mut recipes = BTreeMap::new();
    for &(material, role, recipe) in &uses {
        recipes.entry(recipe).or_insert(materials[material].record.textures[role as usize]);
    }
    let cooked = cook_recipes(&Vec::from_iter(recipes), &images, monitor)?;
    Ok(assign_slots(materials, &uses, cooked))
}

/// For each image, the first one with the same content.
fn first_copies(images: &[Image]) -> Vec<usize> {
    let hashes: Vec<_> = images.par_iter().map(decode::content_hash).collect();
    let mut first = HashMap::new();
    hashes
        .into_iter()
        .enumerate()
        .map(|(index, hash)| *first.entry(hash).or_insert(index))
        .collect()
}

/// Cooks recipes that are sorted by image. One that gives no texture is left out.
fn cook_recipes(
    recipes: &[(Recipe, TextureSlot)],
    images: &[Image],
    monitor: &dyn Monitor,
) -> Result<BTreeMap<Recipe, Texture>, TextureError> {
    let mut jobs = Vec::new();
    for group in recipes.chunk_by(|a, b| a.0.image == b.0.image) {
        let image = &images[group[0].0.image];
        let [width, height] = dimensions(image).unwrap_or([1, 1]);
        if width.max(height) > MAX_SIDE {
            return Err(TextureError::TooLarge { name: image.name.clone(), width, height });
        }
        jobs.push((group, u64::from(resample::cooked_side(width, height)).pow(2)));
    }
    let total: u64 = jobs.iter().map(|job| job.1).sum();
    let done = AtomicU64::new(0);
    let mut cooked = BTreeMap::new();
    let mut rest = &jobs[..];
    while !rest.is_empty() {
        let mut texels = 0;
        let fitting = rest.iter().take_while(|job| {
            texels += job.1;
            texels <= TEXELS_IN_FLIGHT
        });
        let batch;
        (batch, rest) = rest.split_at(fitting.count().max(1));
        let cook_image = |&(group, texels)| {
            let result = recipe::cook_image(group, images, monitor);
            let done = done.fetch_add(texels, Ordering::Relaxed) + texels;
            monitor.progress(Stage::Textures, done as f32 / total as f32);
            result
        };
        let results: Vec<_> = batch.par_iter().map(cook_image).collect();
        if monitor.is_cancelled() {
            return Err(TextureError::Cancelled);
        }
        for result in results {
            match result {
                Ok(textures) => cooked.extend(textures),
                Err(warning) => monitor.warn(warning),
            }
        }
    }
    Ok(cooked)
}

fn assign_slots(
    materials: &mut [Material],
    uses: &[(usize, TextureRole, Recipe)],
    cooked: BTreeMap<Recipe, Texture>,
) -> Vec<Texture> {
    let mut textures = Vec::new();
    let mut by_content = HashMap::new();
    let mut by_recipe = BTreeMap::new();
    for (recipe, texture) in cooked {
        let mut hasher = blake3::Hasher::new();
        for mip in &texture.mips {
            hasher.update(mip);
        }
        let index = by_content.entry((texture.encoding, hasher.finalize())).or_insert_with(|| {
            textures.push(texture);
            textures.len() as u32 - 1
        });
        by_recipe.insert(recipe, *index);
    }
    for &(material, role, recipe) in uses {
        let slot = &mut materials[material].record.textures[role as usize];
        *slot = match by_recipe.get(&recipe) {
            Some(&texture) => TextureSlot { texture, ..*slot },
            None => TextureSlot::default(),
        };
    }
    textures
}
