//! Mask mips that keep coverage, everywhere and at any cutoff.
//!
//! Scaling a filtered mip's alpha keeps only the total, and turns an even pattern such as a fence
//! wholly on or off. These mips are binary: each gets as many opaque texels as the source's coverage
//! is worth, handed down a pyramid to where that coverage is. This is the alpha pyramid of Yuksel
//! 2018, "Alpha Distribution for Alpha Testing".

use rayon::prelude::*;

/// Mips 1 and up of a square mask, whose texel at an index exists where `passes` says so.
pub fn mips(side: usize, passes: impl Fn(usize) -> bool + Sync) -> Vec<Vec<u8>> {
    // counts[n] has the source texels that pass under each texel of mip n + 1.
    let mut counts = vec![sum_quads(side, |texel| passes(texel).into())];
    while let Some(last) = counts.last().filter(|last| last.len() > 1) {
        counts.push(sum_quads(side >> counts.len(), |texel| last[texel]));
    }
    (0..counts.len()).map(|mip| distribute(&counts[mip..], 4 << (2 * mip))).collect()
}

fn quad(side: usize, x: usize, y: usize) -> [usize; 4] {
    let first = 2 * (y * side + x);
    [first, first + 1, first + side, first + side + 1]
}

fn sum_quads(side: usize, value: impl Fn(usize) -> u32 + Sync) -> Vec<u32> {
    let half = side / 2;
    let sum = |index| quad(side, index % half, index / half).map(&value).iter().sum();
    (0..half * half).into_par_iter().map(sum).collect()
}

/// The mip of `counts[0]`, where one texel is worth `worth` of the source's.
fn distribute(counts: &[Vec<u32>], worth: u32) -> Vec<u8> {
    let mut opaque = vec![(counts[counts.len() - 1][0] + worth / 2) / worth];
    for finer in counts.iter().rev().skip(1) {
        let side = finer.len().isqrt();
        let mut shares = vec![0; finer.len()];
        shares.par_chunks_mut(2 * side).enumerate().for_each(|(y, rows)| {
            for x in 0..side / 2 {
                let mut children = quad(side, x, y);
                let whole: u32 = children.iter().map(|&child| finer[child] / worth).sum();
                let spare = opaque[y * side / 2 + x] - whole;
                if spare > 0 {
                    children.sort_by_key(|&c| std::cmp::Reverse((finer[c] % worth, scramble(c))));
                }
                for (rank, child) in (0..).zip(children) {
                    rows[child - 2 * y * side] = finer[child] / worth + u32::from(rank < spare);
                }
            }
        });
        opaque = shares;
    }
    opaque.into_iter().map(|count| 255 * count as u8).collect()
}

/// Breaks ties without drawing a grid.
fn scramble(index: usize) -> u32 {
    let mixed = (index as u32).wrapping_mul(0x9e37_79b9);
    (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b)
}
