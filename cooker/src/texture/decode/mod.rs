//! Reads image files, as eight bits a channel with the top row first.

mod exr;
mod ktx2;
mod surface;
#[cfg(test)]
mod tests;
mod tiff;

use super::picture::Transfer;
use crate::{Image, ImageData};
use image::metadata::Orientation;
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, RgbaImage};
use std::error::Error;
use std::io::Cursor;

/// Says what is wrong with an image, without naming it.
pub(crate) type Failure = Box<dyn Error + Send + Sync>;

/// An image has at most as many texels as a square of the largest side that a file can store.
pub const MAX_TEXELS: u64 = (vgeo_format::MAX_TEXTURE_SIDE as u64).pow(2);

/// What a material takes an image's numbers for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// A file that holds linear light is converted to sRGB.
    Color,
    /// The numbers stay as they are.
    Values,
}

impl Meaning {
    /// The texel for a file's linear numbers, in which 1 is full.
    fn texel_of_linear(self, [red, green, blue, alpha]: [f32; 4]) -> [u8; 4] {
        let color = if self == Self::Color { Transfer::srgb() } else { Transfer::linear() };
        [
            color.encode(red),
            color.encode(green),
            color.encode(blue),
            Transfer::linear().encode(alpha),
        ]
    }
}

/// Divides colour by alpha, for files that store the product.
fn straight([red, green, blue, alpha]: [f32; 4]) -> [f32; 4] {
    let scale = if alpha > 0.0 { 1.0 / alpha.min(1.0) } else { 1.0 };
    [red * scale, green * scale, blue * scale, alpha]
}

#[derive(Clone, Copy, PartialEq)]
enum Container {
    Ktx2,
    /// DDS, TIFF and OpenEXR have readers of their own here; `image` reads the rest.
    Known(ImageFormat),
}

/// The content decides the format, since names often lie. Only TGA, which has no magic, needs the name.
fn container(name: &str, bytes: &[u8]) -> Result<Container, Failure> {
    if bytes.starts_with(b"version https://git-lfs") {
        return Err("it is a Git LFS pointer; run `git lfs pull`".into());
    }
    if bytes.starts_with(ktx2::MAGIC) {
        return Ok(Container::Ktx2);
    }
    if tiff::BIG_MAGICS.iter().any(|magic| bytes.starts_with(magic)) {
        return Ok(Container::Known(ImageFormat::Tiff));
    }
    let format = image::guess_format(bytes).or_else(|_| ImageFormat::from_path(name));
    let kinds = "it is not a PNG, JPEG, WebP, KTX2, DDS, OpenEXR, TGA, TIFF or BMP file";
    Ok(Container::Known(format.map_err(|_| kinds)?))
}

/// An image's width and height as it is stored, from its header alone; `None` if that cannot be read.
pub fn dimensions(image: &Image) -> Option<[u32; 2]> {
    let bytes = match &image.data {
        ImageData::Rgba8 { width, height, .. } => return Some([*width, *height]),
        ImageData::Encoded(bytes) => bytes,
    };
    match container(&image.name, bytes).ok()? {
        Container::Ktx2 => ktx2::dimensions(bytes),
        Container::Known(ImageFormat::Dds) => surface::dds_dimensions(bytes),
        Container::Known(ImageFormat::OpenExr) => exr::dimensions(bytes),
        Container::Known(ImageFormat::Tiff) => tiff::dimensions(bytes),
        Container::Known(format) => Some(decoder(bytes, format).ok()?.dimensions().into()),
    }
}

/// Whether the file has lost detail already, so that no exact value of it is worth keeping.
pub(super) fn is_lossy(image: &Image) -> bool {
    matches!(&image.data, ImageData::Encoded(bytes)
        if container(&image.name, bytes).is_ok_and(|it| it == Container::Known(ImageFormat::Jpeg)))
}

pub(super) fn content_hash(image: &Image) -> (u32, blake3::Hash) {
    match &image.data {
        ImageData::Encoded(bytes) => (0, blake3::hash(bytes)),
        ImageData::Rgba8 { width, texels, .. } => (*width, blake3::hash(texels)),
    }
}

/// An image as sRGB colour.
pub(crate) fn decode(image: &Image) -> Result<RgbaImage, Failure> {
    decode_as(image, Meaning::Color)
}

pub(crate) fn decode_as(image: &Image, meaning: Meaning) -> Result<RgbaImage, Failure> {
    let bytes = match &image.data {
        ImageData::Encoded(bytes) => bytes,
        &ImageData::Rgba8 { width, height, ref texels } => {
            if texels.len() as u64 != 4 * texel_count([width, height])? {
                return Err(format!("it does not have {width}×{height} texels").into());
            }
            return with_texels([width, height], texels.clone());
        }
    };
    let (texels, orientation) = match container(&image.name, bytes)? {
        Container::Ktx2 => ktx2::decode(bytes, meaning)?,
        Container::Known(ImageFormat::Dds) => (surface::decode_dds(bytes, meaning)?, None),
        Container::Known(ImageFormat::OpenExr) => (exr::decode(bytes, meaning)?, None),
        Container::Known(ImageFormat::Tiff) => tiff::decode(bytes, meaning)?,
        Container::Known(format) => {
            let mut decoder = decoder(bytes, format)?;
            let orientation = decoder.orientation().ok();
            (read_in_place(decoder)?, orientation)
        }
    };
    let mut upright = DynamicImage::from(texels);
    upright.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
    Ok(upright.into_rgba8())
}

fn decoder(bytes: &[u8], format: ImageFormat) -> Result<impl ImageDecoder, Failure> {
    let mut reader = image::ImageReader::with_format(Cursor::new(bytes), format);
    // `texel_count` is the limit.
    reader.no_limits();
    Ok(reader.into_decoder()?)
}

/// Widens or narrows the texels where they lie, since a second copy of a large atlas is gigabytes.
fn read_in_place(decoder: impl ImageDecoder) -> Result<RgbaImage, Failure> {
    let (size, color) = (decoder.dimensions().into(), decoder.color_type());
    let (count, stored) = (texel_count(size)? as usize, usize::from(color.bytes_per_pixel()));
    let mut bytes = zeroed(count * stored.max(4))?;
    decoder.read_image(&mut bytes[..count * stored])?;
    match color {
        ColorType::Rgba8 => {}
        ColorType::Rgb8 => convert(&mut bytes, count, |[r, g, b]| [r, g, b, 255]),
        ColorType::La8 => convert(&mut bytes, count, |[grey, alpha]| [grey, grey, grey, alpha]),
        ColorType::L8 => convert(&mut bytes, count, |[grey]| [grey, grey, grey, 255]),
        ColorType::L16 => convert(&mut bytes, count, narrowed::<2>),
        ColorType::La16 => convert(&mut bytes, count, narrowed::<4>),
        ColorType::Rgb16 => convert(&mut bytes, count, narrowed::<6>),
        ColorType::Rgba16 => convert(&mut bytes, count, narrowed::<8>),
        other => return Err(format!("its texels are {other:?}, which is not supported").into()),
    }
    bytes.truncate(4 * count);
    bytes.shrink_to_fit();
    with_texels(size, bytes)
}

fn convert<const N: usize>(bytes: &mut [u8], count: usize, texel: impl Fn([u8; N]) -> [u8; 4]) {
    let one = |index: usize| {
        let converted = texel(bytemuck::pod_read_unaligned(&bytes[N * index..][..N]));
        bytes[4 * index..][..4].copy_from_slice(&converted);
    };
    if N < 4 { (0..count).rev().for_each(one) } else { (0..count).for_each(one) }
}

fn narrowed<const N: usize>(stored: [u8; N]) -> [u8; 4] {
    let wide = stored.as_chunks().0;
    let at = |channel: usize| ((u32::from(u16::from_ne_bytes(wide[channel])) + 128) / 257) as u8;
    let alpha = if wide.len() % 2 == 0 { at(wide.len() - 1) } else { 255 };
    if wide.len() < 3 { [at(0), at(0), at(0), alpha] } else { [at(0), at(1), at(2), alpha] }
}

fn texel_count([width, height]: [u32; 2]) -> Result<u64, Failure> {
    let count = u64::from(width) * u64::from(height);
    if !(1..=MAX_TEXELS).contains(&count) {
        return Err(format!("it is {width}×{height}, and may have 1 to {MAX_TEXELS} texels").into());
    }
    Ok(count)
}

/// Untouched pages cost nothing, so a header that lies about its size costs nothing either.
fn zeroed(bytes: usize) -> Result<Vec<u8>, Failure> {
    bytemuck::allocation::try_zeroed_vec(bytes)
        .map_err(|()| format!("the {} MiB that it needs are not free", bytes >> 20).into())
}

fn blank(size: [u32; 2]) -> Result<RgbaImage, Failure> {
    with_texels(size, zeroed(4 * texel_count(size)? as usize)?)
}

fn with_texels([width, height]: [u32; 2], bytes: Vec<u8>) -> Result<RgbaImage, Failure> {
    Ok(RgbaImage::from_raw(width, height, bytes).ok_or("its texels are cut short")?)
}
