//! Mask mips that keep coverage, everywhere and at any cutoff.
//!
//! Scaling a filtered mip's alpha keeps only the total, and turns an even pattern such as a fence
//! wholly on or off. These mips are binary: each gets as many opaque texels as the source's coverage
//! is worth, handed down a pyramid to where that coverage is. This is the alpha pyramid of Yuksel
//! 2018, "Alpha Distribution for Alpha Testing".

use rayon::prelude::*;

/// The coverage of a texel that is wholly opaque.
const WHOLE: u64 = 255;

struct Grid {
    width: usize,
    values: Vec<u64>,
}

impl Grid {
    /// The indices of the cells, four at most, under one of the next coarser grid.
    fn quad(&self, x: usize, y: usize) -> impl Iterator<Item = usize> {
        let columns = 2 * x..(2 * x + 2).min(self.width);
        let rows = 2 * y..(2 * y + 2).min(self.values.len() / self.width);
        rows.flat_map(move |y| columns.clone().map(move |x| y * self.width + x))
    }

    fn sum_quads(&self) -> Option<Self> {
        let (width, height) =
            (self.width.div_ceil(2), (self.values.len() / self.width).div_ceil(2));
        let sum = |at| self.quad(at % width, at / width).map(|cell| self.values[cell]).sum();
        let values = || (0..width * height).into_par_iter().map(sum).collect();
        (self.values.len() > 1).then(|| Self { width, values: values() })
    }
}

/// Turns rows of coverage, each from 0 to 255, into rows of 0 and 255.
pub fn distribute(width: usize, coverage: impl Iterator<Item = u8>) -> impl Iterator<Item = u8> {
    let finest = Grid { width, values: coverage.map(u64::from).collect() };
    let mut pyramid: Vec<Grid> = std::iter::successors(Some(finest), Grid::sum_quads).collect();
    let total = pyramid.pop().map_or(0, |top| top.values[0]);
    let mut opaque = vec![(total + WHOLE / 2) / WHOLE];
    for finer in pyramid.into_iter().rev() {
        let across = finer.width.div_ceil(2);
        let mut shares: Vec<u64> = finer.values.iter().map(|value| value / WHOLE).collect();
        shares.par_chunks_mut(2 * finer.width).enumerate().for_each(|(y, rows)| {
            let first = 2 * y * finer.width;
            let mut cells = Vec::new();
            for x in 0..across {
                cells.clear();
                cells.extend(finer.quad(x, y));
                let whole: u64 = cells.iter().map(|cell| rows[cell - first]).sum();
                let spare = (opaque[y * across + x] - whole) as usize;
                if spare > 0 {
                    let claim = |&cell: &usize| (finer.values[cell] % WHOLE, scramble(cell));
                    cells.sort_by_key(|cell| std::cmp::Reverse(claim(cell)));
                    cells.iter().take(spare).for_each(|cell| rows[cell - first] += 1);
                }
            }
        });
        opaque = shares;
    }
    opaque.into_iter().map(|count| 255 * count as u8)
}

/// Breaks ties without drawing a grid.
fn scramble(index: usize) -> u32 {
    let mixed = (index as u32).wrapping_mul(0x9e37_79b9);
    (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b)
}
