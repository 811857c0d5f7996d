//! Reads image files.

use super::MAX_SIDE;
use crate::{Image, ImageData};
use std::error::Error;
use std::io::Cursor;

type Failure = Box<dyn Error + Send + Sync>;

const KTX2_MAGIC: &[u8] = b"\xabKTX 20\xbb";

/// An image's width and height, from its header alone; `None` if that cannot be read.
pub fn dimensions(image: &Image) -> Option<[u32; 2]> {
    match &image.data {
        ImageData::Rgba8 { width, height, .. } => Some([*width, *height]),
        ImageData::Encoded(bytes) if bytes.starts_with(KTX2_MAGIC) => {
            let header = ktx2::Header::from_bytes(bytes.first_chunk()?).ok()?;
            Some([header.pixel_width, header.pixel_height.max(1)])
        }
        ImageData::Encoded(bytes) => {
            reader(&image.name, bytes).ok()?.into_dimensions().ok().map(Into::into)
        }
    }
}

pub(super) fn content_hash(image: &Image) -> (u32, blake3::Hash) {
    match &image.data {
        ImageData::Encoded(bytes) => (0, blake3::hash(bytes)),
        ImageData::Rgba8 { width, texels, .. } => (*width, blake3::hash(texels)),
    }
}

/// The error says what is wrong with the image, without naming it.
pub(crate) fn decode(image: &Image) -> Result<image::RgbaImage, Failure> {
    let size = dimensions(image);
    if size.is_some_and(|size| size.iter().any(|side| !(1..=MAX_SIDE).contains(side))) {
        return Err(format!("its sides are not from 1 to {MAX_SIDE} texels").into());
    }
    let bytes = match &image.data {
        ImageData::Rgba8 { texels, .. } => texels.clone(),
        ImageData::Encoded(bytes) if bytes.starts_with(KTX2_MAGIC) => decode_ktx2(bytes)?,
        ImageData::Encoded(bytes) => reader(&image.name, bytes)?.decode()?.into_rgba8().into_raw(),
    };
    let [width, height] = size.ok_or("its header is damaged")?;
    let is_whole = bytes.len() == 4 * width as usize * height as usize;
    let texels = image::RgbaImage::from_raw(width, height, bytes).filter(|_| is_whole);
    texels.ok_or_else(|| format!("it does not have {width}×{height} texels").into())
}

/// The content decides the format, since names often lie. Only TGA, which has no magic, needs the name.
fn reader<'a>(
    name: &str,
    bytes: &'a [u8],
) -> Result<image::ImageReader<Cursor<&'a [u8]>>, Failure> {
    if bytes.starts_with(b"version https://git-lfs") {
        return Err("it is a Git LFS pointer; run `git lfs pull`".into());
    }
    let format = image::guess_format(bytes).or_else(|_| image::ImageFormat::from_path(name));
    let format = format.map_err(|_| "it is not a PNG, JPEG, WebP, KTX2, TGA, TIFF or BMP file")?;
    let mut reader = image::ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = image::Limits::default();
    // Two copies of the largest image at 16 bits a channel.
    limits.max_alloc = Some(17 * u64::from(MAX_SIDE).pow(2));
    reader.limits(limits);
    Ok(reader)
}

/// The finest mip of a KTX2 file's first image.
fn decode_ktx2(bytes: &[u8]) -> Result<Vec<u8>, Failure> {
    use ktx2::Format as F;
    let file = ktx2::Reader::new(bytes)?;
    let header = file.header();
    let Some(format) = header.format else {
        let (target, flags) = (basisu::TargetFormat::Rgba32, basisu::DecodeFlags::NONE);
        let texels = basisu::Transcoder::new(bytes).and_then(|t| t.transcode(0, target, flags));
        return texels.map_err(|error| format!("its Basis data is unreadable ({error:?})").into());
    };
    let (width, height) = (header.pixel_width as usize, header.pixel_height.max(1) as usize);
    let level = file.levels().next().ok_or("it has no mip")?.data;
    let data = match header.supercompression_scheme {
        None => std::borrow::Cow::Borrowed(level),
        Some(ktx2::SupercompressionScheme::Zstandard) => {
            zstd::bulk::decompress(level, 4 * (width + 3) * (height + 3))?.into()
        }
        Some(other) => {
            return Err(format!("KTX2 supercompression {other:?} is not supported").into());
        }
    };
    let cut_short = "its texels are cut short";
    let texels = |size: usize, expand: fn(&[u8]) -> [u8; 4]| {
        let data = data.get(..size * width * height).ok_or(cut_short)?;
        Ok(data.chunks(size).flat_map(expand).collect())
    };
    let blocks = |size: usize, expand: fn(&[u8], &mut [u8], usize)| {
        let (across, down) = (width.div_ceil(4), height.div_ceil(4));
        let data = data.get(..size * across * down).ok_or(cut_short)?;
        let pitch = 16 * across;
        let mut padded = vec![0; 4 * down * pitch];
        for (at, block) in data.chunks(size).enumerate() {
            expand(block, &mut padded[at / across * 4 * pitch + at % across * 16..], pitch);
        }
        Ok(padded.chunks(pitch).take(height).flat_map(|row| &row[..4 * width]).copied().collect())
    };
    match format {
        F::R8_UNORM | F::R8_SRGB => texels(1, |t| [t[0], t[0], t[0], 255]),
        F::R8G8B8_UNORM | F::R8G8B8_SRGB => texels(3, |t| [t[0], t[1], t[2], 255]),
        F::R8G8B8A8_UNORM | F::R8G8B8A8_SRGB => texels(4, |t| [t[0], t[1], t[2], t[3]]),
        F::B8G8R8A8_UNORM | F::B8G8R8A8_SRGB => texels(4, |t| [t[2], t[1], t[0], t[3]]),
        F::BC1_RGB_UNORM_BLOCK
        | F::BC1_RGB_SRGB_BLOCK
        | F::BC1_RGBA_UNORM_BLOCK
        | F::BC1_RGBA_SRGB_BLOCK => blocks(8, bcdec_rs::bc1),
        F::BC3_UNORM_BLOCK | F::BC3_SRGB_BLOCK => blocks(16, bcdec_rs::bc3),
        F::BC7_UNORM_BLOCK | F::BC7_SRGB_BLOCK => blocks(16, bcdec_rs::bc7),
        other => Err(format!("KTX2 format {other:?} is not supported").into()),
    }
}
