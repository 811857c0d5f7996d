//! Resizes a picture to the power-of-two square that the format stores.

use super::picture::{Picture, Transfer};
use glam::Vec4;
use rayon::prelude::*;
use vgeo_format::TextureSlot;

/// A picture this small is often a palette, whose colours a shared 4×4 block would mix.
const PALETTE_SIDE: u32 = 32;
/// Up to this size, each texel of an unfiltered picture gets a whole block, and stays exact.
const PIXEL_ART_SIDE: u32 = 256;

/// The side that keeps a picture's detail without multiplying its size.
pub fn cooked_side(width: u32, height: u32) -> u32 {
    let longest = width.max(height);
    let mut side = (longest - longest / 9).next_power_of_two().max(4);
    while side > 1024 && u64::from(side).pow(2) > 16 * u64::from(width) * u64::from(height) {
        side /= 2;
    }
    side
}

pub fn to_square(picture: Picture, slot: &TextureSlot, transfer: &Transfer) -> Picture {
    let (width, height) = (picture.width as u32, picture.height as u32);
    if picture.texels.iter().all(|texel| *texel == picture.texels[0]) {
        return Picture::from_fn(4, 4, |_, _| picture.texels[0]);
    }
    let longest = width.max(height);
    let (side, kernel): (u32, fn(f32) -> f32) = match slot.nearest != 0 {
        true if longest <= PIXEL_ART_SIDE => (4 * longest.next_power_of_two(), nearest),
        true => (cooked_side(width, height), nearest),
        false if longest <= PALETTE_SIDE => (16 * longest.next_power_of_two(), flat_topped_tent),
        false => (cooked_side(width, height), catmull_rom),
    };
    if [width, height] == [side; 2] {
        return picture;
    }
    let side = side as usize;
    let columns = taps(picture.width, side, slot.wrap[0], kernel);
    let rows = taps(picture.height, side, slot.wrap[1], kernel);
    let mut texels = vec![[0; 4]; side * side];
    texels.par_chunks_mut(side).zip(&rows).for_each(|(out, row_taps)| {
        let mut line = vec![Vec4::ZERO; picture.width];
        for &(y, weight) in row_taps {
            for (sum, texel) in line.iter_mut().zip(&picture.texels[y * picture.width..]) {
                let linear = |channel: usize| transfer.decode(texel[channel]) as f32;
                *sum += Vec4::new(linear(0), linear(1), linear(2), texel[3].into()) * weight;
            }
        }
        for (texel, column_taps) in out.iter_mut().zip(&columns) {
            let sum =
                column_taps.iter().fold(Vec4::splat(0.5), |sum, tap| sum + line[tap.0] * tap.1);
            let stored = |linear: f32| transfer.encode(linear as u32);
            *texel = [stored(sum.x), stored(sum.y), stored(sum.z), sum.w as u8];
        }
    });
    Picture { width: side, height: side, texels }
}

/// For each of `to` texels, the source texels that it mixes and their weights.
fn taps(from: usize, to: usize, wrap: u8, kernel: fn(f32) -> f32) -> Vec<Vec<(usize, f32)>> {
    let step = from as f64 / to as f64;
    let scale = step.max(1.0);
    let inside = |texel: i64| match wrap {
        TextureSlot::REPEAT => texel.rem_euclid(from as i64) as usize,
        _ => texel.clamp(0, from as i64 - 1) as usize,
    };
    let taps_of = |index: usize| {
        let centre = (index as f64 + 0.5) * step - 0.5;
        let reach = (centre - 2.0 * scale).ceil() as i64..=(centre + 2.0 * scale).floor() as i64;
        let tap = |texel| (inside(texel), kernel(((texel as f64 - centre) / scale).abs() as f32));
        let taps: Vec<_> = reach.map(tap).filter(|tap| tap.1 != 0.0).collect();
        let total: f32 = taps.iter().map(|tap| tap.1).sum();
        taps.into_iter().map(|(texel, weight)| (texel, weight / total)).collect()
    };
    (0..to).map(taps_of).collect()
}

fn nearest(distance: f32) -> f32 {
    f32::from(distance <= 0.5)
}

/// Bilinear, but pure around each texel's centre, where a palette is sampled.
fn flat_topped_tent(distance: f32) -> f32 {
    ((0.875 - distance) / 0.75).clamp(0.0, 1.0)
}

fn catmull_rom(distance: f32) -> f32 {
    match distance {
        ..1.0 => (1.5 * distance - 2.5) * distance * distance + 1.0,
        1.0..2.0 => ((2.5 - 0.5 * distance) * distance - 4.0) * distance + 2.0,
        _ => 0.0,
    }
}
