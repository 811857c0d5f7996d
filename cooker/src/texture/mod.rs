//! Turns images into tiled textures.

mod charts;
mod compress;
mod coverage;
mod decode;
mod mips;
mod picture;
mod pyramid;
mod recipe;
#[cfg(test)]
mod tests;

pub use decode::{MAX_TEXELS, dimensions};
pub(crate) use decode::{Meaning, decode, decode_as};

use crate::swatch::Swatch;
use crate::{Image, Material, Mesh, Monitor, Settings, Stage, WarningCode};
use charts::Surfaces;
use rayon::prelude::*;
use recipe::{Inputs, Recipe};
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use vgeo_format::{Texture, TextureRole, TextureSlot};

/// Images are decoded side by side up to this many texels, and a larger one alone.
pub(crate) const TEXELS_IN_FLIGHT: u64 = 1 << 26;

/// Why textures could not be cooked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TextureError {
    /// An image has more than [`MAX_TEXELS`].
    #[error("texture {name:?} is {width}×{height}, more texels than 65536×65536; scale it down")]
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

/// A texture for the file, and a small copy for the simplifier.
pub(crate) struct CookedTexture {
    pub texture: Texture,
    pub swatch: Swatch,
}

/// For each recipe, the materials that need it, and in which role.
type Users = BTreeMap<Recipe, Vec<(usize, TextureRole)>>;
type Outcome = Result<Option<CookedTexture>, decode::Failure>;

/// Cooks the images that `materials` use, and makes their slots index the returned textures.
/// `meshes` say which texels are used.
///
/// Equal images, and equal results, are kept once. An image that cannot be decoded is reported to
/// `monitor`, and acts as a missing one.
pub(crate) fn cook(
    materials: &mut [Material],
    images: Vec<Image>,
    meshes: &[Mesh],
    settings: &Settings,
    monitor: &dyn Monitor,
) -> Result<Vec<CookedTexture>, TextureError> {
    if !settings.textures {
        materials.iter_mut().for_each(|material| material.record.textures = Default::default());
        return Ok(Vec::new());
    }
    if images.is_empty() {
        return Ok(Vec::new());
    }
    let originals = first_copies(&images);
    let mut users = Users::new();
    for (index, material) in materials.iter_mut().enumerate() {
        for (role, recipe) in recipe::for_material(material, &originals)? {
            users.entry(recipe).or_default().push((index, role));
        }
    }
    let surfaces = Surfaces::new(meshes, materials.len());
    let inputs = Inputs { images: &images, surfaces, settings, monitor };
    let outcomes = cook_recipes(&users, materials, &inputs)?;
    Ok(assign_slots(materials, users, outcomes, &inputs))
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

fn cook_recipes(
    users: &Users,
    materials: &[Material],
    inputs: &Inputs,
) -> Result<Vec<Outcome>, TextureError> {
    let mut jobs = Vec::new();
    for (recipe, users) in users {
        let image = &inputs.images[recipe.image];
        let [width, height] = dimensions(image).unwrap_or([1, 1]);
        let texels = u64::from(width) * u64::from(height);
        if texels > MAX_TEXELS {
            return Err(TextureError::TooLarge { name: image.name.clone(), width, height });
        }
        let slot = |&(index, role): &(usize, TextureRole)| {
            (index, materials[index].record.textures[role as usize])
        };
        jobs.push((recipe, Vec::from_iter(users.iter().map(slot)), texels.max(1)));
    }
    let total: u64 = jobs.iter().map(|job| job.2).sum();
    let done = AtomicU64::new(0);
    let mut outcomes = Vec::new();
    while outcomes.len() < jobs.len() {
        let (rest, mut texels) = (&jobs[outcomes.len()..], 0);
        let fitting = rest.iter().take_while(|job| {
            texels += job.2;
            texels <= TEXELS_IN_FLIGHT
        });
        let batch = &rest[..fitting.count().max(1)];
        outcomes.par_extend(batch.par_iter().map(|(recipe, users, texels)| {
            let outcome = recipe.cook(users, inputs);
            let done = done.fetch_add(*texels, Ordering::Relaxed) + texels;
            inputs.monitor.progress(Stage::Textures, done as f32 / total as f32);
            outcome
        }));
        if inputs.monitor.is_cancelled() {
            return Err(TextureError::Cancelled);
        }
    }
    Ok(outcomes)
}

fn assign_slots(
    materials: &mut [Material],
    users: Users,
    outcomes: Vec<Outcome>,
    inputs: &Inputs,
) -> Vec<CookedTexture> {
    let mut textures = Vec::new();
    let mut by_content = HashMap::new();
    let mut last_reported = None;
    for ((recipe, users), outcome) in users.into_iter().zip(outcomes) {
        let mut keep = |cooked: CookedTexture| {
            let Texture { shape, root, tiles } = &cooked.texture;
            let content = (*shape, blake3::hash(root), blake3::hash(tiles));
            *by_content.entry(content).or_insert_with(|| {
                textures.push(cooked);
                textures.len() as u32 - 1
            })
        };
        let texture = outcome.map(|cooked| cooked.map(&mut keep));
        if let Err(cause) = &texture
            && last_reported.replace(recipe.image) != Some(recipe.image)
        {
            let name = &inputs.images[recipe.image].name;
            let message = format!("texture {name:?} is left out: {cause}");
            inputs.monitor.warn_with_code(WarningCode::UnusableTexture, message);
        }
        for (material, role) in users {
            let material = &mut materials[material];
            let slot = &mut material.record.textures[role as usize];
            match texture {
                Ok(Some(texture)) => slot.texture = texture,
                Ok(None) => *slot = TextureSlot::default(),
                Err(_) => material.lose_texture(role),
            }
        }
    }
    textures
}
