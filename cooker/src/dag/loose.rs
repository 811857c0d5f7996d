//! Sets a mesh's small, loose pieces apart from its large surfaces.
//!
//! Each lot gets a hierarchy of its own. Groups of leaves, bricks or bolts then hold whole pieces,
//! which they are free to drop or to join, and a trunk keeps its bound whatever its leaves do.

use super::group::TARGET_TRIANGLES;
use super::leaves;
use super::patch::box_around;
use super::split::Item;
use crate::clean::CleanMesh;
use rayon::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A larger piece would seldom lie whole in one group.
const MOST_PIECE_TRIANGLES: u32 = TARGET_TRIANGLES as u32 / 2;

/// The triangles of the large surfaces, and those of the loose pieces, each at its piece's centre.
/// Pieces that would not fill a group stay with the rest.
pub(super) fn set_apart(mesh: &CleanMesh, mut triangles: Vec<u32>) -> [Vec<Item>; 2] {
    let small = small_pieces(mesh, &triangles);
    if small.len() < TARGET_TRIANGLES {
        return [leaves::items(mesh, triangles), Vec::new()];
    }
    let mut is_loose = vec![false; mesh.source.triangles.len()];
    small.iter().for_each(|member| is_loose[member.1 as usize] = true);
    triangles.retain(|&triangle| !is_loose[triangle as usize]);
    let loose = small.par_chunk_by(|a, b| a.0 == b.0).flat_map_iter(|piece| {
        let (min, max) = box_around(piece.iter().flat_map(|member| mesh.corners(member.1)));
        piece.iter().map(move |member| Item { place: (min + max) / 2, id: member.1 })
    });
    [leaves::items(mesh, triangles), loose.collect()]
}

/// The triangles of small pieces that have no pinned point, each after a name for its piece, sorted.
fn small_pieces(mesh: &CleanMesh, triangles: &[u32]) -> Vec<(u32, u32)> {
    // Disjoint sets that threads share. A set's root is its least vertex, whoever joins it first.
    let parents: Vec<AtomicU32> =
        mesh.weld.par_iter().map(|&first| AtomicU32::new(first)).collect();
    let root = |mut vertex: u32| loop {
        let parent = parents[vertex as usize].load(Relaxed);
        let above = parents[parent as usize].load(Relaxed);
        if parent == above {
            return parent;
        }
        parents[vertex as usize].store(above, Relaxed);
        vertex = above;
    };
    let join = |a: u32, b: u32| loop {
        let (a, b) = (root(a), root(b));
        let (low, high) = (a.min(b), a.max(b));
        if a == b || parents[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok() {
            return;
        }
    };
    let vertices = |triangle: u32| mesh.source.triangles[triangle as usize];
    triangles.par_iter().map(|&triangle| vertices(triangle)).for_each(|[a, b, c]| {
        join(a, b);
        join(a, c);
    });

    let sizes: Vec<AtomicU32> = mesh.weld.par_iter().map(|_| AtomicU32::new(0)).collect();
    let piece_of = |triangle: u32| root(vertices(triangle)[0]);
    let is_small = |piece: u32| sizes[piece as usize].load(Relaxed) <= MOST_PIECE_TRIANGLES;
    triangles.par_iter().for_each(|&triangle| {
        let piece = piece_of(triangle);
        if is_small(piece) {
            let pinned = !mesh.pinned.is_empty()
                && mesh.corners(triangle).iter().any(|p| mesh.pinned.contains(p));
            sizes[piece as usize]
                .fetch_add(if pinned { MOST_PIECE_TRIANGLES + 1 } else { 1 }, Relaxed);
        }
    });
    let named = triangles.par_iter().map(|&triangle| (piece_of(triangle), triangle));
    let mut small: Vec<_> = named.filter(|member| is_small(member.0)).collect();
    small.par_sort_unstable();
    small
}
