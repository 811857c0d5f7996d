//! A tile as one scan of baseline JPEG (ITU-T T.81).
//!
//! JPEG's headers would be a fifth of a typical tile, so three bytes stand for them. The Huffman
//! tables are the standard's own, and every coefficient but the first has the same step, which
//! gives the least squared error for its bytes.

use super::{TILE_SIDE, TileTexels};
use jpeg_encoder::{
    ChromaSubsamplingMethod, Encoder, EncodingError, ImageBuffer, JpegColorType,
    QuantizationTableType, SamplingFactor,
};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

/// Keeps each block's mean within a quarter of a level, so that gradients show no steps.
const MAX_MEAN_STEP: u8 = 4;

const START_OF_IMAGE: u8 = 0xd8;
const END_OF_IMAGE: u8 = 0xd9;
const QUANTIZATION_TABLES: u8 = 0xdb;
const BASELINE_FRAME: u8 = 0xc0;
const START_OF_SCAN: u8 = 0xda;

/// How a tile's channels become JPEG's three components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JpegChannels {
    /// As they are, for values that have little to do with each other.
    Separate,
    /// Luma and chroma, as in JFIF.
    LumaChroma,
    /// The same, with chroma at half the width and height.
    LumaHalfChroma,
}

/// How coarsely a photograph is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JpegSteps {
    /// What the components are.
    pub channels: JpegChannels,
    /// The quantization step of the first component, and that of the other two; at least 1.
    pub steps: [u8; 2],
}

/// In zigzag order and in rows alike.
fn table(step: u8) -> [u8; 64] {
    std::array::from_fn(|at| if at == 0 { step.min(MAX_MEAN_STEP) } else { step })
}

/// A tile as the encoder reads it. Its own colour conversion takes twice as long.
struct Components<'a> {
    tile: &'a TileTexels,
    channels: JpegChannels,
}

/// Bits for each of the three sums that one word holds, and those of them that are its fraction.
const FIELD_BITS: u32 = 21;
const FRACTION_BITS: u32 = 13;

/// Three factors or sums, each in its field of a word.
const fn packed([first, second, third]: [f64; 3]) -> i64 {
    let one = (1 << FRACTION_BITS) as f64;
    (first * one) as i64
        + (((second * one) as i64) << FIELD_BITS)
        + (((third * one) as i64) << (2 * FIELD_BITS))
}

/// What red, green and blue add to JFIF's Y, Cb and Cr, and what those start from.
const LUMA_CHROMA: [i64; 4] = [
    packed([0.299, -0.168_736, 0.5]),
    packed([0.587, -0.331_264, -0.418_688]),
    packed([0.114, 0.5, -0.081_312]),
    packed([0.5, 128.45, 128.45]),
];
const SEPARATE: [i64; 4] =
    [packed([1.0, 0.0, 0.0]), packed([0.0, 1.0, 0.0]), packed([0.0, 0.0, 1.0]), 0];

impl ImageBuffer for Components<'_> {
    fn get_jpeg_color_type(&self) -> JpegColorType {
        JpegColorType::Ycbcr
    }

    fn width(&self) -> u16 {
        self.tile.size[0] as u16
    }

    fn height(&self) -> u16 {
        self.tile.size[1] as u16
    }

    fn fill_buffers(&self, y: u16, buffers: &mut [Vec<u8>; 4]) {
        let [per_red, per_green, per_blue, start] =
            if self.channels == JpegChannels::Separate { SEPARATE } else { LUMA_CHROMA };
        let row =
            &self.tile.bytes[usize::from(y) * self.tile.row_bytes()..][..self.tile.row_bytes()];
        let mut sums = [0; TILE_SIDE as usize];
        for (sum, &[red, green, blue]) in sums.iter_mut().zip(row.as_chunks().0) {
            *sum = start
                .wrapping_add(per_red.wrapping_mul(red.into()))
                .wrapping_add(per_green.wrapping_mul(green.into()))
                .wrapping_add(per_blue.wrapping_mul(blue.into())) as u64;
        }
        for (field, buffer) in (0..3).zip(buffers) {
            let shift = field * FIELD_BITS + FRACTION_BITS;
            buffer.extend(sums.iter().take(row.len() / 3).map(|sum| (sum >> shift) as u8));
        }
    }
}

pub(super) fn encode(
    tile: &TileTexels,
    JpegSteps { channels, steps }: JpegSteps,
    stored: &mut Vec<u8>,
) -> Result<(), EncodingError> {
    let steps = steps.map(|step| step.max(1));
    let mut file = Vec::with_capacity(tile.bytes.len() / 4);
    let mut encoder = Encoder::new(&mut file, 100);
    let [first, others] =
        steps.map(|step| QuantizationTableType::Custom(Box::new(table(step).map(u16::from))));
    encoder.set_quantization_tables(first, others);
    encoder.set_chroma_subsampling_method(ChromaSubsamplingMethod::Average);
    let is_half = channels == JpegChannels::LumaHalfChroma;
    encoder.set_sampling_factor(if is_half {
        SamplingFactor::F_2_2
    } else {
        SamplingFactor::F_1_1
    });
    encoder.encode_image(Components { tile, channels })?;
    stored.extend([channels as u8, steps[0], steps[1]]);
    stored.extend_from_slice(scan_of(&file));
    Ok(())
}

/// The entropy-coded data of a file that the encoder has just written.
fn scan_of(file: &[u8]) -> &[u8] {
    let mut at = 2;
    loop {
        let marker = file[at + 1];
        at += 2 + usize::from(u16::from_be_bytes([file[at + 2], file[at + 3]]));
        if marker == START_OF_SCAN {
            return &file[at..file.len() - 2];
        }
    }
}

pub(super) fn decode(stored: &[u8], tile: &mut TileTexels) -> Option<()> {
    let (&[channels, first, others], scan) = stored.split_first_chunk()?;
    let (output, sampling) = match channels {
        0 => (ColorSpace::YCbCr, 0x11),
        1 => (ColorSpace::RGB, 0x11),
        2 => (ColorSpace::RGB, 0x22),
        _ => return None,
    };
    let [width, height] = tile.size.map(|side| side as u8);
    let mut file = vec![0xff, START_OF_IMAGE];
    let mut segment = |marker: u8, parts: &[&[u8]]| {
        let content = parts.concat();
        file.extend([0xff, marker, 0, 2 + content.len() as u8]);
        file.extend(content);
    };
    segment(QUANTIZATION_TABLES, &[&[0], &table(first), &[1], &table(others)]);
    let components = [1, sampling, 0, 2, 0x11, 1, 3, 0x11, 1];
    segment(BASELINE_FRAME, &[&[8, 0, height, 0, width, 3], &components]);
    segment(START_OF_SCAN, &[&[3, 1, 0x00, 2, 0x11, 3, 0x11], &[0, 63, 0]]);
    file.extend_from_slice(scan);
    file.extend([0xff, END_OF_IMAGE]);

    let options = DecoderOptions::default().set_strict_mode(true).jpeg_set_out_colorspace(output);
    JpegDecoder::new_with_options(ZCursor::new(&file), options).decode_into(&mut tile.bytes).ok()
}
