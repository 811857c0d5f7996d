//! Box-filtered mips in linear light. Alpha is each texel's weight.

use super::picture::{Picture, Transfer};
use glam::Vec4;
use rayon::prelude::*;

/// What a texel of no weight counts for, so that a region of such texels keeps its own average.
const LEAST_WEIGHT: f32 = 1e-3;
/// How far past a chart's edge the longest anisotropic filter reads, in texels.
const FILTER_REACH: usize = 4;

/// For each of `to` texels, the first of the `from` that it covers, and its share of each.
fn shares(from: usize, to: usize) -> Vec<(usize, Vec<f32>)> {
    let of = |index: usize| {
        // In units of which a source texel has `to`, and a new one `from`.
        let (start, end) = (index * from, (index + 1) * from);
        let overlap = |texel: usize| end.min((texel + 1) * to) - start.max(texel * to);
        let covered = start / to..end.div_ceil(to);
        (covered.start, covered.map(|texel| overlap(texel) as f32 / from as f32).collect())
    };
    (0..to).map(of).collect()
}

/// The same picture in fewer texels, each the weighted average of the area that it covers.
pub fn shrink(picture: &Picture, size: [u32; 2], transfer: &Transfer) -> Picture {
    let [width, height] = size.map(|side| side as usize);
    let weights: [f32; 256] = std::array::from_fn(|weight| weight as f32 + LEAST_WEIGHT);
    let weighted = |&[red, green, blue, weight]: &[u8; 4]| {
        let color =
            Vec4::new(transfer.decode(red), transfer.decode(green), transfer.decode(blue), 1.0);
        color * weights[usize::from(weight)]
    };
    let stored = |sum: Vec4| {
        let mean = sum / sum.w;
        // Rounded up, so that a lone visible texel reaches the coarsest mip.
        let weight = (sum.w + (1.0 - 2.0 * LEAST_WEIGHT)) as u8;
        [transfer.encode(mean.x), transfer.encode(mean.y), transfer.encode(mean.z), weight]
    };
    let mut texels = vec![[0; 4]; width * height];
    let out_rows = texels.par_chunks_mut(width);
    if (picture.width, picture.height) == (2 * width, 2 * height) {
        out_rows.zip(picture.texels.par_chunks(2 * picture.width)).for_each(|(out, rows)| {
            let (upper, lower) = rows.as_chunks().0.split_at(width);
            for ((texel, [a, b]), [c, d]) in out.iter_mut().zip(upper).zip(lower) {
                *texel = stored((weighted(a) + weighted(b) + (weighted(c) + weighted(d))) * 0.25);
            }
        });
        return Picture { width, height, texels };
    }
    let (columns, rows) = (shares(picture.width, width), shares(picture.height, height));
    let new_line = || vec![Vec4::ZERO; picture.width];
    out_rows.zip(&rows).for_each_init(new_line, |line, (out, (top, shares))| {
        line.fill(Vec4::ZERO);
        for (row, share) in picture.texels.chunks(picture.width).skip(*top).zip(shares) {
            line.iter_mut().zip(row).for_each(|(sum, texel)| *sum += weighted(texel) * share);
        }
        for (texel, (left, shares)) in out.iter_mut().zip(&columns) {
            *texel = stored(line[*left..].iter().zip(shares).map(|(sum, share)| sum * share).sum());
        }
    });
    Picture { width, height, texels }
}

fn has_gaps(picture: &Picture) -> bool {
    picture.texels.par_chunks(picture.width).any(|row| row.iter().any(|texel| texel[3] == 0))
}

/// Gives each texel of no weight the colour of visible ones near it, so that filtering draws no
/// fringe around a cutout: the pull-push of Gortler et al. 1996, "The Lumigraph".
pub fn bleed(picture: &mut Picture, transfer: &Transfer) {
    if picture.texels.len() == 1 || !has_gaps(picture) {
        return;
    }
    let mut coarser = shrink(picture, picture.size().map(|side| side.div_ceil(2)), transfer);
    bleed(&mut coarser, transfer);
    picture.for_each(|x, y, texel| {
        if texel[3] == 0 {
            texel[..3].copy_from_slice(&coarser.at(x / 2, y / 2)[..3]);
        }
    });
}

/// Extends each chart over the texels of no weight that filtering can reach. The rest keep their
/// colour, for a material shader that moves the UVs.
pub fn pad(mut picture: Picture) -> Picture {
    if !has_gaps(&picture) {
        return picture;
    }
    let Picture { width, height, .. } = picture;
    let around = |at: usize, side: usize| {
        let steps = (1..=FILTER_REACH).take(side - 1);
        let wrapped = move |at: usize| if at < side { at } else { at - side };
        steps.flat_map(move |step| [wrapped(at + step), wrapped(at + side - step)])
    };
    for is_across in [true, false] {
        picture = Picture::from_fn(width, height, |x, y| {
            let (own, has_weight) = (picture.at(x, y), |texel: &[u8; 4]| texel[3] != 0);
            match is_across {
                _ if has_weight(&own) => None,
                true => around(x, width).map(|x| picture.at(x, y)).find(has_weight),
                false => around(y, height).map(|y| picture.at(x, y)).find(has_weight),
            }
            .unwrap_or(own)
        });
    }
    picture
}
