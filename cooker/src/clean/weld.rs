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
pub(crate) fn first_equal(points: &[IVec3]) -> Vec<u32> {
    // A table is quicker, unless each of its probes has to read a page of a temporary file.
    match crate::paging::stays_resident(size_of_val(points) * 3 / 2) {
        true => by_table(points),
        false => by_sorting(points),
    }
}

fn by_sorting(points: &[IVec3]) -> Vec<u32> {
    let key = |(index, point): (usize, &IVec3)| {
        let fields = [point.x as u32, point.y as u32, point.z as u32, index as u32];
        fields.into_iter().fold(0, |key, field| key << 32 | u128::from(field))
    };
    let mut keys: Vec<u128> = points.par_iter().enumerate().map(key).collect();
    keys.par_sort_unstable();
    // Each key makes way for its own index, and that of the first at its point.
    keys.par_chunk_by_mut(|a, b| a >> 32 == b >> 32).for_each(|equal| {
        let first = equal[0] as u32;
        equal.iter_mut().for_each(|key| *key = u128::from(*key as u32) << 32 | u128::from(first));
    });
    keys.par_sort_unstable();
    keys.par_iter().map(|&key| key as u32).collect()
}

/// Threads race to fill one table, but a slot ends up with its least index whoever wins.
fn by_table(points: &[IVec3]) -> Vec<u32> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorting_and_the_table_both_find_the_first_equal_point() {
        let mut random = vgeo_testdata::Random::new(1);
        let points = Vec::from_iter((0..500).map(|_| (random.direction() * 6.0).as_ivec3()));
        let first = |point| points.iter().position(|other| other == point).unwrap() as u32;
        let expected = Vec::from_iter(points.iter().map(first));
        assert_eq!([by_sorting(&points), by_table(&points)], [expected.clone(), expected]);
    }
}
