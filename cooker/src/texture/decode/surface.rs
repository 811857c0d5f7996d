//! Texels in a GPU's formats, as DDS and KTX2 files hold them.

use super::{Failure, Meaning, blank};
use dds::header::{Header, ParseOptions};
use dds::{ColorFormat, Format, ImageViewMut, Offset, Precision, Size};
use image::RgbaImage;
use std::io::Cursor;

/// Rows that are held as floats at once: a whole number of blocks of any height.
const BAND_ROWS: u32 = 120;

fn dds_header(bytes: &[u8]) -> Result<(Header, &[u8]), Failure> {
    let mut rest = bytes;
    let header = Header::read(&mut rest, &ParseOptions::new_permissive(Some(bytes.len() as u64)))?;
    Ok((header, rest))
}

pub fn dds_dimensions(bytes: &[u8]) -> Option<[u32; 2]> {
    let Size { width, height } = dds_header(bytes).ok()?.0.size();
    Some([width, height])
}

/// The finest mip of the first image. Only floats are taken for linear light: most writers do not
/// mark sRGB.
pub fn decode_dds(bytes: &[u8], meaning: Meaning) -> Result<RgbaImage, Failure> {
    let (header, data) = dds_header(bytes)?;
    let (Size { width, height }, format) = (header.size(), Format::from_header(&header)?);
    let is_linear = format.precision() == Precision::F32;
    decode(data, [width, height], format, if is_linear { meaning } else { Meaning::Values })
}

/// `meaning` applies to the numbers as if they were linear.
pub fn decode(
    data: &[u8],
    [width, height]: [u32; 2],
    format: Format,
    meaning: Meaning,
) -> Result<RgbaImage, Failure> {
    use Format::*;
    let lacks_z = matches!(
        format,
        BC5_UNORM | BC5_SNORM | R8G8_UNORM | R8G8_SNORM | R16G16_UNORM | R16G16_SNORM
    );
    let mut image = blank([width, height])?;
    let mut band: Vec<[f32; 4]> = Vec::new();
    let bands = image.as_chunks_mut().0.chunks_mut(BAND_ROWS as usize * width as usize);
    for (top, texels) in (0..).step_by(BAND_ROWS as usize).zip(bands) {
        band.resize(texels.len(), [0.0; 4]);
        let size = Size::new(width, BAND_ROWS.min(height - top));
        let view =
            ImageViewMut::new(bytemuck::cast_slice_mut(&mut band), size, ColorFormat::RGBA_F32);
        let (view, whole) = (view.ok_or("it is too wide")?, Size::new(width, height));
        let mut reader = Cursor::new(data);
        dds::decode_rect(
            &mut reader,
            view,
            Offset::new(0, top),
            whole,
            format,
            &Default::default(),
        )?;
        for (texel, &[x, y, z, alpha]) in texels.iter_mut().zip(&band) {
            *texel = meaning.texel_of_linear([x, y, if lacks_z { unit_z(x, y) } else { z }, alpha]);
        }
    }
    Ok(image)
}

/// Two channels are how normal maps are stored.
fn unit_z(x: f32, y: f32) -> f32 {
    let [x, y] = [x, y].map(|value| 2.0 * value - 1.0);
    0.5 + 0.5 * (1.0 - x * x - y * y).max(0.0).sqrt()
}
