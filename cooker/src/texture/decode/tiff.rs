//! TIFF and BigTIFF, in strips, tiles or planes, at any common depth and in any common colours.

use super::{Failure, Meaning, blank, straight};
use image::RgbaImage;
use image::metadata::Orientation;
use std::borrow::Cow;
use std::io::Cursor;
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::Tag;

pub const BIG_MAGICS: [&[u8]; 2] = [b"II+\0", b"MM\0+"];

/// Values of tags, from the TIFF 6.0 specification.
const BLACK_IS_ZERO: u16 = 1;
const PALETTE: u16 = 3;
const SEPARATE_PLANES: u16 = 2;
const ASSOCIATED_ALPHA: u16 = 1;
const UNASSOCIATED_ALPHA: u16 = 2;
const SHORT: u16 = 3;

type File<'a> = Decoder<Cursor<&'a [u8]>>;

fn open(bytes: &[u8]) -> Result<File<'_>, Failure> {
    // A file may be one strip. Its tags keep their limit.
    let mut limits = Limits::default();
    (limits.decoding_buffer_size, limits.intermediate_buffer_size) = (usize::MAX, bytes.len());
    Ok(Decoder::new(Cursor::new(bytes))?.with_limits(limits))
}

pub fn dimensions(bytes: &[u8]) -> Option<[u32; 2]> {
    Some(open(bytes).ok()?.dimensions().ok()?.into())
}

/// How a texel's samples, each from 0 to 1, become a colour.
struct Colors {
    model: ColorType,
    palette: Option<Vec<u16>>,
    /// The first extra sample's kind, or 0.
    alpha: u16,
}

impl Colors {
    fn of(&self, samples: [f32; 5]) -> [f32; 4] {
        let [first, second, third, fourth, fifth] = samples;
        let has_alpha = matches!(self.alpha, ASSOCIATED_ALPHA | UNASSOCIATED_ALPHA);
        let grey_alpha = if has_alpha { second } else { 1.0 };
        let color = match (self.model, &self.palette) {
            (_, Some(palette)) => {
                let entries = palette.len() / 3;
                let index = (first * entries.saturating_sub(1) as f32).round() as usize;
                let at = |channel| palette.get(channel * entries + index).copied().unwrap_or(0);
                let [red, green, blue] = [0, 1, 2].map(|channel| f32::from(at(channel)) / 65535.0);
                [red, green, blue, grey_alpha]
            }
            (ColorType::RGB(_) | ColorType::RGBA(_), _) => [first, second, third, fourth],
            (ColorType::Multiband { num_samples: 3.., .. }, _) if !has_alpha => {
                [first, second, third, 1.0]
            }
            (ColorType::CMYK(_) | ColorType::CMYKA(_), _) => {
                let [red, green, blue] =
                    [first, second, third].map(|ink| (1.0 - ink) * (1.0 - fourth));
                [red, green, blue, fifth]
            }
            // ITU-R BT.601 at full range, as JPEG has it.
            (ColorType::YCbCr(_), _) => {
                let [blue, red] = [second, third].map(|chroma| chroma - 128.0 / 255.0);
                let green = first - 0.344_136 * blue - 0.714_136 * red;
                [first + 1.402 * red, green, first + 1.772 * blue, 1.0]
            }
            _ => [first, first, first, grey_alpha],
        };
        if self.alpha == ASSOCIATED_ALPHA { straight(color) } else { color }
    }
}

/// One strip or tile of one plane.
struct Chunk {
    samples: DecodingResult,
    bits: usize,
    row_samples: usize,
}

impl Chunk {
    fn sample(&self, row: usize, column: usize) -> Option<f32> {
        let at = row * self.row_samples + column;
        Some(match &self.samples {
            DecodingResult::U8(bytes) if self.bits < 8 => {
                let (bit, most) = (column * self.bits, (1 << self.bits) - 1);
                let byte = bytes.get(row * (self.row_samples * self.bits).div_ceil(8) + bit / 8)?;
                f32::from(byte >> (8 - bit % 8).checked_sub(self.bits)? & most) / f32::from(most)
            }
            DecodingResult::U8(samples) => f32::from(*samples.get(at)?) / 255.0,
            DecodingResult::U16(samples) => f32::from(*samples.get(at)?) / 65535.0,
            DecodingResult::U32(samples) => *samples.get(at)? as f32 / u32::MAX as f32,
            DecodingResult::F16(samples) => samples.get(at)?.to_f32(),
            DecodingResult::F32(samples) => *samples.get(at)?,
            DecodingResult::F64(samples) => *samples.get(at)? as f32,
            _ => return None,
        })
    }

    fn is_float(&self) -> bool {
        use DecodingResult::{F16, F32, F64};
        matches!(self.samples, F16(_) | F32(_) | F64(_))
    }
}

/// The first image of a file. Floats are taken for linear light.
pub fn decode(bytes: &[u8], meaning: Meaning) -> Result<(RgbaImage, Option<Orientation>), Failure> {
    let (bytes, palette) = without_palette(bytes)?;
    let mut file = open(&bytes)?;
    let mut image = blank(file.dimensions()?.into())?;
    let extra = file.find_tag_unsigned_vec::<u16>(Tag::ExtraSamples)?.unwrap_or_default();
    let alpha = extra.first().copied().unwrap_or(0);
    let colors = Colors { model: file.colortype()?, palette, alpha };
    if let ColorType::Lab(_) = colors.model {
        return Err("its colours are L*a*b*; save it as RGB".into());
    }
    let samples = usize::from(colors.model.num_samples());
    let is_planar = file.find_tag_unsigned(Tag::PlanarConfiguration)? == Some(SEPARATE_PLANES);
    let (planes, interleaved) = if is_planar { (samples.min(5), 1) } else { (1, samples) };

    let (width, height) = image.dimensions();
    let (chunk_width, chunk_height) = file.chunk_dimensions();
    let (across, down) = (width.div_ceil(chunk_width.max(1)), height.div_ceil(chunk_height.max(1)));
    for index in 0..across * down {
        let mut read = |plane: u32| -> Result<Chunk, Failure> {
            let index = plane * across * down + index;
            let samples = file.read_chunk(index)?;
            let row_samples = file.chunk_data_dimensions(index).0 as usize * interleaved;
            Ok(Chunk { samples, bits: colors.model.bit_depth().into(), row_samples })
        };
        let chunks = (0..planes as u32).map(&mut read).collect::<Result<Vec<_>, _>>()?;
        let is_float = chunks.first().ok_or("it has no samples")?.is_float();
        let meaning = if is_float { meaning } else { Meaning::Values };
        let (left, top) = (index % across * chunk_width, index / across * chunk_height);
        for y in 0..chunk_height.min(height - top) {
            for x in 0..chunk_width.min(width - left) {
                let mut texel = [1.0; 5];
                for (channel, value) in texel.iter_mut().enumerate().take(samples) {
                    let (plane, within) = if is_planar { (channel, 0) } else { (0, channel) };
                    let sample =
                        chunks[plane].sample(y as usize, x as usize * interleaved + within);
                    *value = sample.ok_or("its samples are signed, or cut short")?;
                }
                image.get_pixel_mut(left + x, top + y).0 =
                    meaning.texel_of_linear(colors.of(texel));
            }
        }
    }
    let orientation = file.find_tag_unsigned(Tag::Orientation).ok().flatten();
    Ok((image, orientation.and_then(Orientation::from_exif)))
}

/// A file's bytes, and the palette that has been taken out of them.
type Unmapped<'a> = (Cow<'a, [u8]>, Option<Vec<u16>>);

/// The `tiff` crate refuses palettes, so it is given a copy that calls the indices grey.
fn without_palette(bytes: &[u8]) -> Result<Unmapped<'_>, Failure> {
    let mut file = open(bytes)?;
    if file.find_tag_unsigned(Tag::PhotometricInterpretation)? != Some(PALETTE) {
        return Ok((bytes.into(), None));
    }
    let short = if bytes.starts_with(b"II") { u16::to_le_bytes } else { u16::to_be_bytes };
    let is_big = BIG_MAGICS.iter().any(|magic| bytes.starts_with(magic));
    let (count_bytes, entry_bytes, value_at) = if is_big { (8, 20, 12) } else { (2, 12, 8) };
    let start = [short(Tag::PhotometricInterpretation.to_u16()), short(SHORT)].concat();

    let mut copy = bytes.to_vec();
    let directory = file.ifd_pointer().ok_or("it has no image")?.0 as usize;
    let entries = copy.get_mut(directory + count_bytes..).unwrap_or_default();
    let entry = entries.chunks_exact_mut(entry_bytes).find(|entry| entry.starts_with(&start));
    entry.ok_or("its palette is damaged")?[value_at..][..2].copy_from_slice(&short(BLACK_IS_ZERO));
    Ok((copy.into(), Some(file.get_tag_u16_vec(Tag::ColorMap)?)))
}
