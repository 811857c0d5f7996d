//! Finds the vertices that share a position.

use glam::IVec3;
use rayon::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const EMPTY: u32 = u32::MAX;

/// Mixes all 96 bits into the upper half of the result.
pub(crate) fn hash_point(point: IVec3) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let xy = (u64::from(point.x as u32) << 32 | u64::from(point.y as u32)).wrapping_mul(ODD);
    (xy.rotate_left(29) ^ u64::from(point.z as u32)).wrapping_mul(ODD)
}

/// For each point, the index of the first that equals it.
///
/// Threads race to fill one table, but a slot ends up with its least index whoever wins.
pub(crate) fn first_equal(points: &[IVec3]) -> Vec<u32> {
    let slots = points.len() + points.len() / 3 + 1;
    let table: Vec<AtomicU32> = (0..slots).into_par_iter().map(|_| AtomicU32::new(EMPTY)).collect();
    let claim = |(index, &point): (usize, &IVec3)| {
        let mut slot = (((hash_point(point) >> 32) * slots as u64) >> 32) as usize;
        loop {
            match table[slot].compare_exchange(EMPTY, index as u32, Relaxed, Relaxed) {
                Ok(_) => return slot as u32,
                Err(holder) if points[holder as usize] == point => {
                    table[slot].fetch_min(index as u32, Relaxed);
                    return slot as u32;
                }
                Err(_) => slot = if slot + 1 == slots { 0 } else { slot + 1 },
            }
        }
    };
    let mut first: Vec<u32> = points.par_iter().enumerate().with_min_len(4096).map(claim).collect();
    first.par_iter_mut().with_min_len(4096).for_each(|s| *s = table[*s as usize].load(Relaxed));
    first
}
