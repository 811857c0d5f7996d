//! Cooked textures as the PNG and JPEG files that glTF allows.

use super::ExportError;
use glam::{Affine2, Vec2};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::imageops::{self, sample_bilinear};
use image::{ImageEncoder, RgbaImage};
use jpeg_encoder::SamplingFactor;
use rayon::prelude::*;
use std::io;
use vgeo_format::{Reader, Texels, TextureKind, TextureShape, TextureSlot};

/// Images are made side by side up to this many texels, and a larger one alone.
const TEXELS_IN_FLIGHT: u64 = 1 << 26;
/// Up to here an image costs little without loss, and may be a palette or a ramp.
const MAX_SMALL_TEXELS: usize = 1 << 16;
/// A drawing has no more colours than this. JPEG would blur it, and save nothing.
const MAX_FLAT_COLORS: usize = 256;
const COLOR_QUALITY: u8 = 90;
/// An error in a normal shows more than one in a colour.
const DATA_QUALITY: u8 = 95;

/// What one exported image is made of: at least one of the file's textures.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Recipe {
    /// White if there is none.
    pub color: Option<u32>,
    /// Becomes the alpha.
    pub mask: Option<Mask>,
    /// Whether single texels show, so that none may change.
    pub is_exact: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mask {
    texture: u32,
    /// The bits of the transform from a place in the colour's texture.
    from_color: [u32; 6],
    wrap: [u8; 2],
}

impl Mask {
    pub fn new(slot: &TextureSlot, from_color: Affine2) -> Self {
        Self {
            texture: slot.texture,
            from_color: from_color.to_cols_array().map(f32::to_bits),
            wrap: slot.wrap,
        }
    }

    /// Sets the alpha of `image` from the red of `texels`.
    fn apply(&self, texels: &RgbaImage, image: &mut RgbaImage) {
        let from_color = Affine2::from_cols_array(&self.from_color.map(f32::from_bits));
        let is_aligned =
            from_color == Affine2::IDENTITY && texels.dimensions() == image.dimensions();
        let (width, height) = image.dimensions();
        image.as_chunks_mut::<4>().0.par_iter_mut().enumerate().for_each(|(at, texel)| {
            let (x, y) = ((at % width as usize) as u32, (at / width as usize) as u32);
            if is_aligned {
                return texel[3] = texels.get_pixel(x, y)[0];
            }
            let centre =
                (Vec2::new(x as f32, y as f32) + 0.5) / Vec2::new(width as f32, height as f32);
            let place = from_color.transform_point2(centre);
            let [u, v] = [0, 1].map(|axis| match self.wrap[axis] {
                TextureSlot::CLAMP => place[axis].clamp(0.0, 1.0),
                TextureSlot::MIRROR => 1.0 - (place[axis].rem_euclid(2.0) - 1.0).abs(),
                _ => place[axis].rem_euclid(1.0),
            });
            texel[3] = sample_bilinear(texels, u, v).map_or(255, |sample| sample[0]);
        });
    }
}

/// The media type and the bytes of each image. Each is halved until no side exceeds `max_side`.
pub fn encode(
    reader: &Reader,
    recipes: &[Recipe],
    max_side: u32,
) -> Result<Vec<(&'static str, Vec<u8>)>, ExportError> {
    let source = Source { reader, max_side };
    let mut images = Vec::new();
    let mut rest = recipes;
    while !rest.is_empty() {
        let mut texels = 0;
        let fitting = rest.iter().take_while(|recipe| {
            texels += source.size_of(recipe).map(u64::from).iter().product::<u64>();
            texels <= TEXELS_IN_FLIGHT
        });
        let batch;
        (batch, rest) = rest.split_at(fitting.count().max(1));
        images.extend(
            batch.par_iter().map(|recipe| source.encode(recipe)).collect::<Result<Vec<_>, _>>()?,
        );
    }
    Ok(images)
}

struct Source<'a> {
    reader: &'a Reader,
    max_side: u32,
}

impl Source<'_> {
    fn shape(&self, texture: u32) -> TextureShape {
        self.reader.tables().textures[texture as usize].shape
    }

    fn mip(&self, texture: u32) -> u32 {
        let shape = self.shape(texture);
        let fits = |&mip: &u32| shape.mip_size(mip).iter().all(|&side| side <= self.max_side);
        (0..shape.mip_count()).find(fits).unwrap_or(shape.mip_count() - 1)
    }

    /// Enough for the colour and for the mask.
    fn size_of(&self, recipe: &Recipe) -> [u32; 2] {
        let textures = recipe.color.into_iter().chain(recipe.mask.map(|mask| mask.texture));
        let sizes = textures.map(|texture| self.shape(texture).mip_size(self.mip(texture)));
        sizes.max_by_key(|&[width, height]| u64::from(width) * u64::from(height)).unwrap_or([1; 2])
    }

    fn read(&self, texture: u32) -> Result<RgbaImage, ExportError> {
        let Texels { width, height, rgba } = self.reader.read_texels(texture, self.mip(texture))?;
        Ok(RgbaImage::from_raw(width, height, rgba).expect("a mip has four bytes a texel"))
    }

    fn encode(&self, recipe: &Recipe) -> Result<(&'static str, Vec<u8>), ExportError> {
        let [width, height] = self.size_of(recipe);
        let mut image = match recipe.color.map(|texture| self.read(texture)).transpose()? {
            Some(image) if image.dimensions() == (width, height) => image,
            Some(image) if recipe.is_exact => {
                imageops::resize(&image, width, height, imageops::Nearest)
            }
            Some(image) => imageops::resize(&image, width, height, imageops::Triangle),
            None => RgbaImage::from_pixel(width, height, [255; 4].into()),
        };
        if let Some(mask) = &recipe.mask {
            mask.apply(&self.read(mask.texture)?, &mut image);
        }
        let mut bytes = Vec::new();
        let is_photo = recipe.mask.is_none() && !recipe.is_exact && is_photo(&image);
        if let (true, Ok(width), Ok(height)) = (is_photo, width.try_into(), height.try_into()) {
            let is_data =
                recipe.color.is_some_and(|texture| self.shape(texture).kind == TextureKind::Data);
            let mut encoder = jpeg_encoder::Encoder::new(
                &mut bytes,
                if is_data { DATA_QUALITY } else { COLOR_QUALITY },
            );
            encoder.set_sampling_factor(SamplingFactor::F_1_1);
            encoder
                .encode(&image, width, height, jpeg_encoder::ColorType::Rgba)
                .map_err(io::Error::other)?;
            return Ok(("image/jpeg", bytes));
        }
        let encoder = PngEncoder::new_with_quality(
            &mut bytes,
            CompressionType::Level(3),
            FilterType::Adaptive,
        );
        encoder
            .write_image(&image, width, height, image::ExtendedColorType::Rgba8)
            .map_err(io::Error::other)?;
        Ok(("image/png", bytes))
    }
}

fn is_photo(image: &RgbaImage) -> bool {
    let texels = image.as_chunks::<4>().0;
    let mut colors = foldhash::HashSet::default();
    texels.len() > MAX_SMALL_TEXELS
        && texels
            .chunk_by(|a, b| a == b)
            .any(|run| colors.insert(run[0]) && colors.len() > MAX_FLAT_COLORS)
}
