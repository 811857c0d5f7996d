//! Chooses how each tile is stored: the fewest bytes whose error, once decoded, is within a bound.

use vgeo_format::{JpegChannels, JpegSteps, TextureKind, TileTexels};

/// No square of this side may have more than [`LOCAL_ERROR`] times a tile's mean squared error, so
/// that a plain tile cannot hide one smeared edge.
const LOCAL_SIDE: usize = 16;
const LOCAL_ERROR: f64 = 4.0;
/// Past this many times the usual step, blocks show in smooth areas however small the error is.
const MAX_COARSENESS: f64 = 1.4;
/// The share of the allowed error to aim for, so that few tiles need a second attempt.
const AIM: f64 = 0.85;
/// Exact colours are worth this many times a photograph's bytes.
const EXACT_WORTH: usize = 2;

/// What one mip's tiles must keep.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    pub kind: TextureKind,
    /// The least peak signal-to-noise ratio of every tile; `None` keeps every value.
    pub decibels: Option<f64>,
    /// The texels are a lossless file's own, so somebody may have chosen each of them.
    pub is_original: bool,
    /// The texels are a JPEG file's own, which most likely has chroma at half size.
    pub is_from_jpeg: bool,
}

/// Compresses neighbouring tiles, each starting from the step that would have suited the last.
pub struct Compressor {
    goal: Goal,
    /// The next step to try with chroma at half size, and with it whole.
    steps: [Option<f64>; 2],
}

impl Compressor {
    pub fn new(goal: Goal) -> Self {
        Self { goal, steps: [None; 2] }
    }

    pub fn compress(&mut self, tile: &TileTexels) -> Vec<u8> {
        let goal = self.goal;
        let is_lossy = goal.kind != TextureKind::Mask && !tile.is_flat();
        let photograph =
            goal.decibels.filter(|_| is_lossy).and_then(|it| self.photograph(tile, it));
        let Some(photograph) = photograph else { return tile.encode_exact() };
        let most_bytes = photograph.len() * if goal.is_original { EXACT_WORTH } else { 1 };
        if most_bytes >= tile.bytes.len() / 2 || (!goal.is_from_jpeg && looks_drawn(tile)) {
            return Some(tile.encode_exact())
                .filter(|it| it.len() <= most_bytes)
                .unwrap_or(photograph);
        }
        photograph
    }

    /// `None` if even the finest step is not enough.
    fn photograph(&mut self, tile: &TileTexels, decibels: f64) -> Option<Vec<u8>> {
        let allowed = 255.0 * 255.0 / 10f64.powf(decibels / 10.0);
        let is_color = self.goal.kind == TextureKind::Color;
        let is_grey = || tile.bytes.as_chunks().0.iter().all(|[r, g, b]| r == g && g == b);
        let whole =
            if is_color || is_grey() { JpegChannels::LumaChroma } else { JpegChannels::Separate };
        let [half_step, whole_step] = &mut self.steps;
        let half = (is_color && self.goal.is_from_jpeg)
            .then(|| refine(tile, JpegChannels::LumaHalfChroma, allowed, half_step));
        half.flatten().or_else(|| refine(tile, whole, allowed, whole_step))
    }
}

/// Tries finer and finer steps from `next` on, and leaves there the one that would have been best.
fn refine(
    tile: &TileTexels,
    channels: JpegChannels,
    allowed: f64,
    next: &mut Option<f64>,
) -> Option<Vec<u8>> {
    // Rounding to this step has the allowed error where every coefficient is busy. Most are not,
    // which about makes up for the error that grows on the way back from luma and chroma.
    let usual = (12.0 * allowed).sqrt();
    let is_half = channels == JpegChannels::LumaHalfChroma;
    // What halving has taken from chroma, no finer step gives back.
    let finest = if is_half { usual.floor() } else { 1.0 };
    let mut step = next.unwrap_or(usual);
    // A plain tile after a busy one starts far too fine.
    let mut may_coarsen = step < usual;
    loop {
        step = step.floor().max(finest);
        let steps = [step, if is_half { 0.75 * step } else { step }].map(|step| step as u8);
        let stored = tile.encode_jpeg(JpegSteps { channels, steps }).ok()?;
        let excess =
            squared_error(tile, &TileTexels::decode(tile.size, tile.channels, &stored)?) / allowed;
        // The error grows with about the step's power of 4/3.
        let ratio = (AIM / excess).sqrt();
        let best = (step * ratio * ratio.sqrt()).min(MAX_COARSENESS * usual);
        *next = Some(if excess <= 1.0 { best.max(step) } else { best });
        let is_wasteful = std::mem::take(&mut may_coarsen) && best >= 1.5 * step;
        if excess <= 1.0 && !is_wasteful {
            return Some(stored);
        }
        if excess > 1.0 && step == finest {
            return None;
        }
        step = best;
    }
}

/// The mean squared error, or its worst square's over [`LOCAL_ERROR`] if that is more.
fn squared_error(tile: &TileTexels, decoded: &TileTexels) -> f64 {
    let (row_bytes, square_bytes) = (tile.row_bytes(), LOCAL_SIDE * tile.channels);
    let (mut total, mut worst) = (0, 0);
    let bands = |tile| <[u8]>::chunks(tile, LOCAL_SIDE * row_bytes);
    for (ours, theirs) in bands(&tile.bytes).zip(bands(&decoded.bytes)) {
        let mut columns = vec![0u32; row_bytes];
        for (ours, theirs) in ours.chunks(row_bytes).zip(theirs.chunks(row_bytes)) {
            for ((sum, a), b) in columns.iter_mut().zip(ours).zip(theirs) {
                let difference = u16::from(a.abs_diff(*b));
                *sum = sum.wrapping_add(difference.wrapping_mul(difference).into());
            }
        }
        for square in columns.chunks(square_bytes) {
            let sum: u32 = square.iter().sum();
            (total, worst) = (total + u64::from(sum), worst.max(sum));
        }
    }
    let local = f64::from(worst) / (LOCAL_SIDE * square_bytes) as f64;
    (total as f64 / tile.bytes.len() as f64).max(local / LOCAL_ERROR)
}

/// Areas of one colour with hard edges, as swatches, signs and pixel art have.
fn looks_drawn(tile: &TileTexels) -> bool {
    let (mut changes, mut gentle) = (0, 0);
    for distance in [tile.channels, tile.row_bytes()] {
        for (a, b) in tile.bytes.iter().zip(&tile.bytes[distance..]) {
            changes += u32::from(a != b);
            gentle += u32::from(matches!(a.abs_diff(*b), 1 | 2));
        }
    }
    changes as usize <= tile.bytes.len() && gentle <= changes / 2
}
