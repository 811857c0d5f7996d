//! Turning corners with attributes of their own into shared vertices.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

/// A corner of a triangle.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Corner {
    /// Its index into the source's positions.
    pub position: u32,
    /// Three times its triangle, plus 0, 1 or 2.
    pub number: u32,
}

const UNUSED: u32 = u32::MAX;
/// Less work than this is not worth another thread.
pub const GRAIN: usize = 1 << 12;

/// Makes one vertex of the corners that have the same position and `key`, rewrites `indices` from
/// positions to vertices, and returns a corner for each vertex. Unused positions get none.
///
/// The first corner at a position claims it. Only those that differ from it, along seams, are sorted.
pub fn share<K: Ord>(indices: &mut [u32], key: impl Fn(Corner) -> K + Sync) -> Vec<Corner> {
    let corners = || {
        let numbered = indices.par_iter().with_min_len(GRAIN).enumerate();
        numbered.map(|(number, &position)| Corner { position, number: number as u32 })
    };
    let (low, high) = corners()
        .map(|corner| (corner.position, corner.position))
        .reduce(|| (UNUSED, 0), |a, b| (a.0.min(b.0), a.1.max(b.1)));
    let span = high.saturating_sub(low) as usize + 1;
    if span > 4 * indices.len() {
        // A few triangles scattered over a large file's positions must not cost a table of them all.
        let all = corners().collect();
        return share_by_sorting(all, indices, &key, Vec::new());
    }

    let claims: Vec<_> =
        (0..span).into_par_iter().with_min_len(GRAIN).map(|_| AtomicU32::new(UNUSED)).collect();
    let claim = |position: u32| &claims[(position - low) as usize];
    corners().for_each(|Corner { position, number }| {
        if number < claim(position).load(Relaxed) {
            claim(position).fetch_min(number, Relaxed);
        }
    });
    let first_at = |position| Corner { position, number: claim(position).load(Relaxed) };
    let seams = match size_of::<K>() {
        0 => Vec::new(),
        _ => corners().filter(|&corner| key(corner) != key(first_at(corner.position))).collect(),
    };
    let mut vertices: Vec<_> =
        (0..span as u32).into_par_iter().with_min_len(GRAIN).map(|at| first_at(low + at)).collect();
    vertices.retain(|corner| corner.number != UNUSED);

    if low > 0 || vertices.len() < span {
        let numbered = vertices.par_iter().with_min_len(GRAIN).enumerate();
        numbered.for_each(|(vertex, corner)| claim(corner.position).store(vertex as u32, Relaxed));
        indices
            .par_iter_mut()
            .with_min_len(GRAIN)
            .for_each(|index| *index = claim(*index).load(Relaxed));
    }
    share_by_sorting(seams, indices, &key, vertices)
}

fn share_by_sorting<K: Ord>(
    mut corners: Vec<Corner>,
    indices: &mut [u32],
    key: &(impl Fn(Corner) -> K + Sync),
    mut vertices: Vec<Corner>,
) -> Vec<Corner> {
    corners.par_sort_unstable();
    corners
        .par_chunk_by_mut(|a, b| a.position == b.position)
        .for_each(|alike| alike.sort_by_key(|&corner| key(corner)));
    let differ = |a: Corner, b: Corner| a.position != b.position || key(a) != key(b);
    let is_new: Vec<bool> = (0..corners.len())
        .into_par_iter()
        .with_min_len(GRAIN)
        .map(|at| at == 0 || differ(corners[at - 1], corners[at]))
        .collect();
    for (corner, is_new) in corners.into_iter().zip(is_new) {
        if is_new {
            vertices.push(corner);
        }
        indices[corner.number as usize] = vertices.len() as u32 - 1;
    }
    vertices
}
