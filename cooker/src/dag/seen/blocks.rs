//! The triangles that each block of samples shows.

use super::raster::{LANES, NOTHING};
use fearless_simd::{Simd, prelude::*, u32x8};

/// What one triangle shows of one block.
pub(super) struct Part {
    /// The block's place in its row.
    pub column: u32,
    pub triangle: u32,
    /// The sum of its samples' places in the block, and their count.
    pub sum: [u32; 3],
}

/// Appends the parts of a row of blocks, each of `block` samples a side. `samples` start with the
/// row's first, and have `stride` to a line.
#[inline(always)]
pub(super) fn find_parts<S: Simd>(
    simd: S,
    (samples, stride): (&[u32], usize),
    block: usize,
    parts: &mut Vec<Part>,
) {
    assert!(block <= LANES);
    // A byte for each line, and a bit for each sample.
    let whole = (0..block).fold(0u64, |mask, _| mask << 8 | ((1 << block) - 1));
    for column in 0..stride / block {
        let own = &samples[column * block..][..(block - 1) * stride + LANES];
        let mut left = whole & !showing(simd, (own, stride), block, NOTHING);
        while left != 0 {
            let bit = left.trailing_zeros() as usize;
            let triangle = own[bit / 8 * stride + bit % 8];
            let shown = left & showing(simd, (own, stride), block, triangle);
            let count = |mask: u64| (shown & mask).count_ones();
            let x = count(0xaaaa_aaaa_aaaa_aaaa)
                + 2 * count(0xcccc_cccc_cccc_cccc)
                + 4 * count(0xf0f0_f0f0_f0f0_f0f0);
            let y = count(0xff00_ff00_ff00_ff00)
                + 2 * count(0xffff_0000_ffff_0000)
                + 4 * count(0xffff_ffff_0000_0000);
            parts.push(Part { column: column as u32, triangle, sum: [x, y, count(whole)] });
            left ^= shown;
        }
    }
}

#[inline(always)]
fn showing<S: Simd>(simd: S, (own, stride): (&[u32], usize), lines: usize, triangle: u32) -> u64 {
    let mut mask = 0;
    for y in 0..lines {
        let line = u32x8::from_slice(simd, &own[y * stride..][..LANES]);
        mask |= line.simd_eq(triangle).to_bitmask() << (8 * y);
    }
    mask
}
