//! Compresses a square mip, a row of blocks at a time.

use crate::Monitor;
use rayon::prelude::*;

pub fn bc7(side: usize, texels: &[[u8; 4]], monitor: &dyn Monitor) -> Vec<u8> {
    compress(side, texels, monitor, super::bc7::encode)
}

pub fn bc4(side: usize, texels: &[u8], monitor: &dyn Monitor) -> Vec<u8> {
    compress(side, texels, monitor, |values| {
        let mut block = [0; 8];
        let (texels, all) = (values.map(|value| [value; 4]), u16::MAX.into());
        texpresso::Format::Bc4.compress_block_masked(texels, all, Default::default(), &mut block);
        block
    })
}

/// A mip smaller than a block repeats to fill it. After cancellation the result is incomplete.
fn compress<T: Copy + PartialEq + Sync, const BYTES: usize>(
    side: usize,
    texels: &[T],
    monitor: &dyn Monitor,
    encode: impl Fn(&[T; 16]) -> [u8; BYTES] + Sync,
) -> Vec<u8> {
    let across = side.div_ceil(4);
    let mut blocks = vec![[0; BYTES]; across * across];
    blocks.par_chunks_mut(across).enumerate().for_each(|(y, row)| {
        if monitor.is_cancelled() {
            return;
        }
        // Atlases and masks have long runs of equal blocks.
        let mut last = None;
        for (x, block) in row.iter_mut().enumerate() {
            let input: [T; 16] = std::array::from_fn(|index| {
                texels
                    [((4 * y + index / 4) & (side - 1)) * side + ((4 * x + index % 4) & (side - 1))]
            });
            *block = match last {
                Some((previous, output)) if previous == input => output,
                _ => encode(&input),
            };
            last = Some((input, *block));
        }
    });
    blocks.into_flattened()
}
