//! A picture's mips, cut into tiles and compressed.

use super::compress::{Compressor, Goal};
use super::picture::{Picture, Transfer};
use super::{CookedTexture, coverage, mips};
use crate::Monitor;
use crate::swatch::Swatch;
use rayon::prelude::*;
use vgeo_format::{TILE_SIDE, Texture, TextureKind, TextureShape, TileId, TileTexels};

/// In the picture of a mask, the share of a texel that passes the alpha test, and what is stored.
pub const MASK_COVERAGE: usize = 0;
pub const MASK_ALPHA: usize = 1;

/// Filtering mixes a reduced mip with its neighbour, which averages some of their errors away.
const REDUCED_MIP_DECIBELS: f64 = -1.0;
/// The tiles that share a [`Compressor`]. It is fixed, so that the bytes do not follow the threads.
const TILES_IN_A_RUN: usize = 16;
const SWATCH_SIDE: usize = 256;

/// What to make of a picture.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// What the picture's own texels must keep.
    pub top: Goal,
    /// The bound on mips that are made from them.
    pub decibels: Option<f64>,
    /// Those mips are binary, for an alpha test.
    pub is_dithered: bool,
    /// A larger picture is scaled down.
    pub max_side: u32,
}

/// The picture's alpha is each texel's weight in the reduced mips. `None` after cancellation.
pub fn build(mut picture: Picture, plan: Plan, monitor: &dyn Monitor) -> Option<CookedTexture> {
    let kind = plan.top.kind;
    let transfer = if kind == TextureKind::Color { Transfer::srgb() } else { Transfer::linear() };
    let source_size = picture.size();
    let [width, height] =
        if is_flat(&picture) { [1, 1] } else { within(source_size, plan.max_side) };
    let shape = TextureShape { kind, width, height };
    let is_scaled = [width, height] != source_size;
    if is_scaled {
        picture = mips::shrink(&picture, [width, height], transfer);
    }

    let (mut tiles, mut swatch) = (Vec::new(), None);
    let mut root = TileTexels::new(shape.tile_size(shape.root()), kind.channels());
    for mip in 0..shape.mip_count() {
        let next = mips::shrink(&picture, shape.mip_size(mip + 1), transfer);
        let mut shown = std::mem::replace(&mut picture, next);
        let mut goal = plan.top;
        if mip > 0 || is_scaled {
            let allowance = if mip > 0 { REDUCED_MIP_DECIBELS } else { 0.0 };
            let decibels = plan.decibels.map(|decibels| decibels + allowance);
            goal = Goal { kind, decibels, is_original: false, is_from_jpeg: false };
            shown = mips::pad(shown);
            // The alpha of a flat mask is worth more than its coverage: vertex alpha may scale it.
            if plan.is_dithered && shape.mip_count() > 1 {
                dither(&mut shown);
            }
        }
        if swatch.is_none() && shown.width.max(shown.height) <= SWATCH_SIDE {
            swatch = Some(swatch_of(&shown, kind));
        }
        if mip < shape.root().mip {
            tiles.push(compress_mip(&shown, shape, mip, goal, monitor)?);
        } else {
            copy(&shown, [0, 0], &mut root, shape.column_in_root(mip) as usize);
        }
    }
    tiles.push(vec![root.encode_exact()]);
    Some(CookedTexture { texture: Texture::from_tiles(shape, tiles), swatch: swatch? })
}

fn is_flat(picture: &Picture) -> bool {
    picture.texels.iter().all(|texel| texel[..3] == picture.texels[0][..3])
}

/// The largest size of the same proportions that has no side above `max_side`.
fn within(size: [u32; 2], max_side: u32) -> [u32; 2] {
    let longest = u64::from(size[0].max(size[1]).max(max_side));
    size.map(|side| ((u64::from(side) * u64::from(max_side) + longest / 2) / longest).max(1) as u32)
}

fn dither(mask: &mut Picture) {
    let coverage = mask.texels.iter().map(|texel| texel[MASK_COVERAGE]);
    let alphas: Vec<u8> = coverage::distribute(mask.width, coverage).collect();
    mask.texels.iter_mut().zip(alphas).for_each(|(texel, alpha)| texel[MASK_ALPHA] = alpha);
}

fn swatch_of(picture: &Picture, kind: TextureKind) -> Swatch {
    let texel = |&texel: &[u8; 4]| match kind {
        TextureKind::Mask => [texel[MASK_COVERAGE]; 4],
        _ => texel,
    };
    let [width, height] = picture.size();
    Swatch { width, height, texels: picture.texels.iter().map(texel).collect() }
}

fn compress_mip(
    picture: &Picture,
    shape: TextureShape,
    mip: u32,
    goal: Goal,
    monitor: &dyn Monitor,
) -> Option<Vec<Vec<u8>>> {
    let run = |tiles: &[TileId]| {
        let mut compressor = Compressor::new(goal);
        let one = |&tile: &TileId| {
            let mut texels = TileTexels::new(shape.tile_size(tile), shape.kind.channels());
            copy(picture, [tile.x, tile.y].map(|at| (at * TILE_SIDE) as usize), &mut texels, 0);
            compressor.compress(&texels)
        };
        (!monitor.is_cancelled()).then(|| Vec::from_iter(tiles.iter().map(one)))
    };
    let tiles = Vec::from_iter(shape.tiles(mip));
    let runs: Option<Vec<_>> = tiles.par_chunks(TILES_IN_A_RUN).map(run).collect();
    Some(runs?.into_iter().flatten().collect())
}

/// Copies a picture from `corner` on into a tile from its column `first` on, as far as both reach.
fn copy(picture: &Picture, [left, top]: [usize; 2], tile: &mut TileTexels, first: usize) {
    let (row_bytes, channels) = (tile.row_bytes(), tile.channels);
    let rows = picture.texels.chunks(picture.width).skip(top);
    for (to, from) in tile.bytes.chunks_mut(row_bytes).zip(rows) {
        let (to, from) = (&mut to[first * channels..], &from[left..]);
        if channels == 1 {
            to.iter_mut().zip(from).for_each(|(to, from)| *to = from[MASK_ALPHA]);
        } else {
            let pairs = to.as_chunks_mut::<3>().0.iter_mut().zip(from);
            pairs.for_each(|(to, from)| to.copy_from_slice(&from[..3]));
        }
    }
}
