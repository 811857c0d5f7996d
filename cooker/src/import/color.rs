//! Colours as the formats write them.

use rayon::prelude::*;

use super::corners::GRAIN;

pub const WHITE: [u8; 4] = [255; 4];

pub fn linear_from_srgb(value: f32) -> f32 {
    let value = unit(value);
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

pub fn srgb_from_linear(value: f32) -> f32 {
    let value = unit(value);
    if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

/// Clamps to 0..=1, NaN included.
pub fn unit(value: f32) -> f32 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

pub fn byte(value: f32) -> u8 {
    (value * 255.0 + 0.5) as u8
}

/// A colour written from 0 to 1 or from 0 to 255; only the whole file tells which.
pub type Unranged = [u16; 4];

/// A channel that the file leaves out: full in either range.
pub const FULL: u16 = u16::MAX;

pub fn unranged(value: f64) -> u16 {
    (value.min(255.0) * 255.0 + 0.5) as u16
}

pub fn ranged(colors: Vec<Unranged>) -> Vec<[u8; 4]> {
    let colors = colors.par_iter().with_min_len(GRAIN);
    // Lighting baked into colours overshoots 1 a little.
    let is_byte = |channel: &u16| *channel != FULL && *channel > unranged(4.0);
    let divisor = if colors.clone().any(|color| color[..3].iter().any(is_byte)) { 255 } else { 1 };
    let channel = |value: u16| ((u32::from(value) + divisor / 2) / divisor).min(255) as u8;
    colors.map(|color| color.map(channel)).collect()
}
