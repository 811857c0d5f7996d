//! What a material needs made of an image, and the making of it.

use super::picture::{Picture, Transfer};
use super::{TextureError, blocks, coverage, decode, mips, resample};
use crate::{Image, Material, Monitor};
use vgeo_format::{MaterialRecord, Texture, TextureEncoding, TextureRole, TextureSlot};

/// Slots with equal recipes share a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Recipe {
    pub image: usize,
    product: Product,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Product {
    Mask(Cutout),
    /// sRGB colour, of which a cutout hides a part.
    Color(Option<Cutout>),
    Data,
}

/// Which texels of a masked material exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Cutout {
    image: usize,
    /// An opacity map has its values in its alpha if it has any, and otherwise as grey.
    is_opacity_map: bool,
    /// The least value that passes the alpha test.
    threshold: u16,
}

/// The recipe of each used slot. Fills the mask slot of a masked material, and empties any other's.
pub fn for_material(
    material: &mut Material,
    originals: &[usize],
) -> Result<Vec<(TextureRole, Recipe)>, TextureError> {
    let record = &mut material.record;
    let base = record.textures[TextureRole::BaseColor as usize];
    let mask = &mut record.textures[TextureRole::Mask as usize];
    let is_opacity_map = mask.texture != TextureSlot::NO_TEXTURE;
    if record.flags & MaterialRecord::MASKED == 0 {
        *mask = TextureSlot::default();
    } else if !is_opacity_map {
        *mask = base;
    }
    let mask = *mask;
    let image_of = |slot: TextureSlot| match originals.get(slot.texture as usize) {
        None if slot.texture != TextureSlot::NO_TEXTURE => {
            Err(TextureError::NoSuchImage { material: material.name.clone(), image: slot.texture })
        }
        image => Ok(image.copied()),
    };
    let threshold = (255.0 * record.alpha_cutoff / record.base_color[3]).ceil().min(256.0) as u16;
    let cutout = image_of(mask)?.map(|image| Cutout { image, is_opacity_map, threshold });
    let lies_on_base = (mask.transform, mask.uv_set) == (base.transform, base.uv_set);

    let mut recipes = Vec::new();
    for (role, slot) in TextureRole::ALL.into_iter().zip(record.textures) {
        let Some(image) = image_of(slot)? else { continue };
        let product = match (role, cutout) {
            (TextureRole::Mask, Some(cutout)) => Product::Mask(cutout),
            (TextureRole::BaseColor, _) => Product::Color(cutout.filter(|_| lies_on_base)),
            (TextureRole::Emissive, _) => Product::Color(None),
            _ => Product::Data,
        };
        recipes.push((role, Recipe { image, product }));
    }
    Ok(recipes)
}

/// Cooks recipes of one image, each with a slot that uses it. The error is a warning for the user.
pub fn cook_image(
    recipes: &[(Recipe, TextureSlot)],
    images: &[Image],
    monitor: &dyn Monitor,
) -> Result<Vec<(Recipe, Texture)>, String> {
    let Some((first, _)) = recipes.first().filter(|_| !monitor.is_cancelled()) else {
        return Ok(Vec::new());
    };
    let image = &images[first.image];
    let mut source = decode::decode(image)
        .map(Picture::from)
        .map_err(|cause| format!("texture {:?} is left out: {cause}", image.name))?;
    let mut textures = Vec::new();
    for (index, &(recipe, slot)) in recipes.iter().enumerate() {
        let is_last = index + 1 == recipes.len();
        let mut picture = if is_last { std::mem::take(&mut source) } else { source.clone() };
        let texture = match recipe.product {
            Product::Mask(cutout) => cook_mask(picture, cutout, &slot, monitor),
            Product::Color(cutout) => {
                mark_visible(&mut picture, recipe.image, cutout, images);
                mips::bleed(&mut picture, Transfer::srgb());
                Some(cook_surface(picture, TextureEncoding::Bc7Srgb, &slot, monitor))
            }
            Product::Data => {
                picture.map_alpha(|_| 255);
                Some(cook_surface(picture, TextureEncoding::Bc7Linear, &slot, monitor))
            }
        };
        textures.extend(texture.map(|texture| (recipe, texture)));
    }
    Ok(textures)
}

impl Cutout {
    fn move_to_alpha(self, picture: &mut Picture) {
        if self.is_opacity_map && picture.is_opaque() {
            picture.map_alpha(|[red, green, blue, _]| red.max(green).max(blue));
        }
    }

    fn passes(self, alpha: u8) -> bool {
        u16::from(alpha) >= self.threshold
    }
}

/// Sets alpha to 255 where a texel can be seen, and to 0 elsewhere.
fn mark_visible(picture: &mut Picture, image: usize, cutout: Option<Cutout>, images: &[Image]) {
    let Some(cutout) = cutout else { return picture.map_alpha(|_| 255) };
    if cutout.image == image {
        cutout.move_to_alpha(picture);
    } else if let Ok(mut opacity) = decode::decode(&images[cutout.image]).map(Picture::from) {
        cutout.move_to_alpha(&mut opacity);
        let (width, height) = (picture.width, picture.height);
        picture.for_each(|x, y, texel| {
            texel[3] = opacity.at(x * opacity.width / width, y * opacity.height / height)[3];
        });
    } else {
        // The mask's own recipe reports the image.
        picture.map_alpha(|_| 255);
    }
    picture.map_alpha(|texel| if cutout.passes(texel[3]) { 255 } else { 0 });
}

fn cook_surface(
    picture: Picture,
    encoding: TextureEncoding,
    slot: &TextureSlot,
    monitor: &dyn Monitor,
) -> Texture {
    let is_color = encoding == TextureEncoding::Bc7Srgb;
    let transfer = if is_color { Transfer::srgb() } else { Transfer::linear() };
    let top = resample::to_square(picture, slot, transfer);
    let side = top.width as u32;
    let chain = std::iter::successors(Some(top), |mip| mips::halve(mip, transfer));
    let mips = chain.map(|mip| blocks::bc7(mip.width, &mip.texels, monitor)).collect();
    Texture { encoding, side, mips }
}

/// `None` where the mask hides nothing.
fn cook_mask(
    mut picture: Picture,
    cutout: Cutout,
    slot: &TextureSlot,
    monitor: &dyn Monitor,
) -> Option<Texture> {
    cutout.move_to_alpha(&mut picture);
    if cutout.threshold == 0 || picture.is_opaque() {
        return None;
    }
    let top = resample::to_square(picture, slot, Transfer::linear());
    let side = top.width;
    let alpha: Vec<u8> = top.texels.iter().map(|texel| texel[3]).collect();
    drop(top);
    let reduced = coverage::mips(side, |texel| cutout.passes(alpha[texel]));
    let chain = std::iter::once(&alpha).chain(&reduced).enumerate();
    let mips = chain.map(|(mip, texels)| blocks::bc4(side >> mip, texels, monitor)).collect();
    Some(Texture { encoding: TextureEncoding::Bc4Mask, side: side as u32, mips })
}
