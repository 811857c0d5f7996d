//! The finest mip of a KTX2 file's first image.

use super::{Failure, Meaning, surface, texel_count, with_texels, zeroed};
use image::RgbaImage;
use image::metadata::Orientation;
use ktx2::{SupercompressionScheme, TransferFunction};
use std::io::Read;

pub const MAGIC: &[u8] = b"\xabKTX 20\xbb";

pub fn dimensions(bytes: &[u8]) -> Option<[u32; 2]> {
    let header = ktx2::Header::from_bytes(bytes.first_chunk()?).ok()?;
    Some([header.pixel_width, header.pixel_height.max(1)])
}

pub fn decode(bytes: &[u8], meaning: Meaning) -> Result<(RgbaImage, Option<Orientation>), Failure> {
    let file = ktx2::Reader::new(bytes)?;
    let header = file.header();
    let size = [header.pixel_width, header.pixel_height.max(1)];
    texel_count(size)?;
    let is_linear = file.transfer_function() == Some(TransferFunction::Linear);
    let meaning = if is_linear { meaning } else { Meaning::Values };
    let texels = match header.format {
        None => decode_basis(bytes, size, meaning)?,
        Some(stored) => {
            let format = surface_format(stored)
                .ok_or_else(|| format!("KTX2 format {stored:?} is not supported"))?;
            let level = file.levels().next().ok_or("it has no mip")?.data;
            match header.supercompression_scheme {
                None => surface::decode(level, size, format, meaning)?,
                Some(SupercompressionScheme::Zstandard) => {
                    let bytes = dds::PixelInfo::from(format)
                        .surface_bytes(dds::Size::new(size[0], size[1]));
                    let mut data = zeroed(bytes.ok_or("it is too large")? as usize)?;
                    zstd::Decoder::with_buffer(level)?.read_exact(&mut data)?;
                    surface::decode(&data, size, format, meaning)?
                }
                Some(other) => {
                    return Err(format!("KTX2 supercompression {other:?} is not supported").into());
                }
            }
        }
    };
    // The value names the directions in which x and y grow.
    let tag = file.key_value_data().find(|(key, _)| *key == "KTXorientation");
    let orientation = tag.and_then(|(_, value)| match value {
        [b'l', b'u', ..] => Some(Orientation::Rotate180),
        [b'l', ..] => Some(Orientation::FlipHorizontal),
        [_, b'u', ..] => Some(Orientation::FlipVertical),
        _ => None,
    });
    Ok((texels, orientation))
}

fn decode_basis(bytes: &[u8], size: [u32; 2], meaning: Meaning) -> Result<RgbaImage, Failure> {
    let (target, flags) = (basisu::TargetFormat::Rgba32, basisu::DecodeFlags::NONE);
    let texels = basisu::Transcoder::new(bytes).and_then(|it| it.transcode(0, target, flags));
    let mut texels = texels.map_err(|error| format!("its Basis data is unreadable ({error:?})"))?;
    if meaning == Meaning::Color {
        for texel in texels.as_chunks_mut().0 {
            *texel = meaning.texel_of_linear(texel.map(|value| f32::from(value) / 255.0));
        }
    }
    with_texels(size, texels)
}

fn surface_format(format: ktx2::Format) -> Option<dds::Format> {
    use {dds::Format as To, ktx2::Format as F};
    Some(match format {
        F::R8_UNORM | F::R8_SRGB => To::R8_UNORM,
        F::R8G8_UNORM => To::R8G8_UNORM,
        F::R8G8B8_UNORM | F::R8G8B8_SRGB => To::R8G8B8_UNORM,
        F::R8G8B8A8_UNORM | F::R8G8B8A8_SRGB => To::R8G8B8A8_UNORM,
        F::B8G8R8A8_UNORM | F::B8G8R8A8_SRGB => To::B8G8R8A8_UNORM,
        F::R16_UNORM => To::R16_UNORM,
        F::R16G16B16A16_UNORM => To::R16G16B16A16_UNORM,
        F::R16G16B16A16_SFLOAT => To::R16G16B16A16_FLOAT,
        F::R32G32B32A32_SFLOAT => To::R32G32B32A32_FLOAT,
        F::BC1_RGB_UNORM_BLOCK
        | F::BC1_RGB_SRGB_BLOCK
        | F::BC1_RGBA_UNORM_BLOCK
        | F::BC1_RGBA_SRGB_BLOCK => To::BC1_UNORM,
        F::BC2_UNORM_BLOCK | F::BC2_SRGB_BLOCK => To::BC2_UNORM,
        F::BC3_UNORM_BLOCK | F::BC3_SRGB_BLOCK => To::BC3_UNORM,
        F::BC4_UNORM_BLOCK => To::BC4_UNORM,
        F::BC5_UNORM_BLOCK => To::BC5_UNORM,
        F::BC6H_UFLOAT_BLOCK => To::BC6H_UF16,
        F::BC7_UNORM_BLOCK | F::BC7_SRGB_BLOCK => To::BC7_UNORM,
        F::ASTC_4x4_UNORM_BLOCK | F::ASTC_4x4_SRGB_BLOCK => To::ASTC_4X4_UNORM,
        _ => return None,
    })
}
