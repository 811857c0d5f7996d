//! What a material needs made of an image, and the making of it.

use super::charts::{Surfaces, Usage};
use super::compress::Goal;
use super::decode::{self, Failure, Meaning, decode_as};
use super::picture::{Picture, Transfer};
use super::pyramid::{self, MASK_ALPHA, MASK_COVERAGE, Plan};
use super::{CookedTexture, TextureError, mips};
use crate::{Image, Material, Monitor, Settings, TextureQuality};
use vgeo_format::{MAX_TEXTURE_SIDE, MaterialRecord, TextureKind, TextureRole, TextureSlot};

/// A lossless picture of up to this many texels is often a palette, and costs little to keep exact.
const EXACT_TEXELS: usize = 256 * 256;
/// A highlight shows an error in a normal long before the eye would see it in a colour.
const NORMAL_DECIBELS: f64 = 3.0;

/// Slots with equal recipes share a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Recipe {
    pub image: usize,
    product: Product,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Product {
    /// sRGB colour, of which a cutout hides a part.
    Color(Option<Cutout>),
    Data,
    Normal,
    Mask(Cutout),
    /// The alpha of a blended material, whose mips are averaged.
    Opacity(Cutout),
}

/// Which texels of a masked or blended material can be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Cutout {
    image: usize,
    /// An opacity map has its values in its alpha if it has any, and otherwise as grey.
    is_opacity_map: bool,
    /// The least value that passes the alpha test.
    threshold: u16,
}

/// The recipe of each used slot. Fills the mask slot of a masked or blended material, and empties
/// any other's.
pub fn for_material(
    material: &mut Material,
    originals: &[usize],
) -> Result<Vec<(TextureRole, Recipe)>, TextureError> {
    let record = &mut material.record;
    let base = record.textures[TextureRole::BaseColor as usize];
    let mask = &mut record.textures[TextureRole::Mask as usize];
    let is_opacity_map = mask.texture != TextureSlot::NO_TEXTURE;
    let alpha_flags = record.flags & (MaterialRecord::MASKED | MaterialRecord::BLENDED);
    // Glass that is masked too has its alpha tested.
    let is_blended = alpha_flags == MaterialRecord::BLENDED;
    if alpha_flags == 0 {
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
    let threshold = if is_blended { 1 } else { threshold };
    let cutout = image_of(mask)?.map(|image| Cutout { image, is_opacity_map, threshold });
    let lies_on_base = (mask.transform, mask.uv_set) == (base.transform, base.uv_set);

    let mut recipes = Vec::new();
    for (role, slot) in TextureRole::ALL.into_iter().zip(record.textures) {
        let Some(image) = image_of(slot)? else { continue };
        let product = match (role, cutout) {
            (TextureRole::Mask, Some(cutout)) if is_blended => Product::Opacity(cutout),
            (TextureRole::Mask, Some(cutout)) => Product::Mask(cutout),
            (TextureRole::BaseColor, _) => Product::Color(cutout.filter(|_| lies_on_base)),
            (TextureRole::Emissive, _) => Product::Color(None),
            (TextureRole::Normal, _) => Product::Normal,
            _ => Product::Data,
        };
        recipes.push((role, Recipe { image, product }));
    }
    Ok(recipes)
}

/// What every recipe of an asset is cooked with.
pub struct Inputs<'a> {
    pub images: &'a [Image],
    pub surfaces: Surfaces<'a>,
    pub settings: &'a Settings,
    pub monitor: &'a dyn Monitor,
}

impl Recipe {
    /// Cooks it for `users`, each a material and its slot. Gives nothing for a mask that hides
    /// nothing, or after cancellation.
    pub fn cook(
        self,
        users: &[(usize, TextureSlot)],
        &Inputs { images, ref surfaces, settings, monitor }: &Inputs,
    ) -> Result<Option<CookedTexture>, Failure> {
        let Some((kind, mut picture)) = self.picture(images)? else { return Ok(None) };
        let usage = surfaces.usage(users, picture.size());
        if let Usage::Charts(charts) = &usage {
            charts.clear_unused(&mut picture);
        }
        let is_from_jpeg = decode::is_lossy(&images[self.image]);
        let is_exact = !is_from_jpeg
            && (picture.texels.len() <= EXACT_TEXELS
                || matches!(usage, Usage::Palette)
                || users.iter().any(|(_, slot)| slot.nearest != 0));
        let extra = if self.product == Product::Normal { NORMAL_DECIBELS } else { 0.0 };
        let decibels = decibels(settings.texture_quality).map(|decibels| decibels + extra);
        let top = decibels.filter(|_| !is_exact);
        let plan = Plan {
            top: Goal { kind, decibels: top, is_original: !is_from_jpeg, is_from_jpeg },
            decibels,
            is_dithered: matches!(self.product, Product::Mask(_)),
            max_side: settings.max_texture_size.unwrap_or(u32::MAX).clamp(1, MAX_TEXTURE_SIDE),
        };
        drop(usage);
        Ok(pyramid::build(picture, plan, monitor))
    }

    /// The texels to store, with an alpha of 0 where they cannot be seen.
    fn picture(self, images: &[Image]) -> Result<Option<(TextureKind, Picture)>, Failure> {
        let read = |meaning| decode_as(&images[self.image], meaning).map(Picture::from);
        Ok(Some(match self.product {
            Product::Color(cutout) => {
                let mut picture = read(Meaning::Color)?;
                mark_visible(&mut picture, self.image, cutout, images);
                mips::bleed(&mut picture, Transfer::srgb());
                (TextureKind::Color, picture)
            }
            Product::Data | Product::Normal => {
                let mut picture = read(Meaning::Values)?;
                picture.map_alpha(|_| 255);
                (TextureKind::Data, picture)
            }
            Product::Mask(cutout) | Product::Opacity(cutout) => {
                let mut picture = read(Meaning::Values)?;
                cutout.move_to_alpha(&mut picture);
                if cutout.threshold == 0 || picture.is_opaque() {
                    return Ok(None);
                }
                let is_tested = self.product == Product::Mask(cutout);
                picture.for_each(|_, _, texel| {
                    let alpha = std::mem::replace(texel, [255; 4])[3];
                    texel[MASK_COVERAGE] =
                        if is_tested { 255 * u8::from(cutout.passes(alpha)) } else { alpha };
                    texel[MASK_ALPHA] = alpha;
                });
                (TextureKind::Mask, picture)
            }
        }))
    }
}

/// The least peak signal-to-noise ratio of any tile of mip 0; `None` for no error at all.
fn decibels(quality: TextureQuality) -> Option<f64> {
    match quality {
        TextureQuality::Low => Some(35.0),
        TextureQuality::Standard => Some(41.0),
        TextureQuality::High => Some(46.0),
        TextureQuality::Lossless => None,
    }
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
    } else if let Ok(mut opacity) =
        decode_as(&images[cutout.image], Meaning::Values).map(Picture::from)
    {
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
