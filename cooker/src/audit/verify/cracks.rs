//! Shows that no cut can crack, without trying any.
//!
//! Replacing a group changes the cut's border by the difference between the group's border and that
//! of its replacement. If only edges that were open anyway go, then every neighbour still meets it.

use super::hierarchy::Cell;
use glam::IVec3;
use rayon::prelude::*;
use vgeo_format::{Cluster, GroupRecord};

/// The directed edges of some triangles that no opposite edge cancels, sorted. Each is a hash of its
/// two ends, with the direction in the lowest bit.
pub struct Border(Vec<u64>);

impl Border {
    pub fn of(clusters: &[Cluster]) -> Self {
        let mut edges = Vec::new();
        for cluster in clusters {
            let ends: Vec<u64> = cluster.positions.iter().map(|&point| hash(point)).collect();
            for triangle in &cluster.triangles {
                let [a, b, c] = triangle.map(|v| ends[usize::from(v)]);
                let sides = [(a, b), (b, c), (c, a)].into_iter().filter(|(from, to)| from != to);
                edges.extend(
                    sides.map(|(from, to)| from.wrapping_add(to) << 1 | u64::from(from < to)),
                );
            }
        }
        Self::cancel(edges)
    }

    fn cancel(mut edges: Vec<u64>) -> Self {
        edges.par_sort_unstable();
        let mut left = Vec::new();
        for edge in edges {
            if left.pop_if(|last| *last == edge ^ 1).is_none() {
                left.push(edge);
            }
        }
        Self(left)
    }

    fn sum(parts: &[&Self]) -> Self {
        Self::cancel(parts.iter().flat_map(|part| &part.0).copied().collect())
    }

    fn has(&self, edge: u64) -> bool {
        self.0.binary_search(&edge).is_ok()
    }

    fn without(&self, other: &Self) -> Vec<u64> {
        self.0.iter().copied().filter(|&edge| !other.has(edge)).collect()
    }
}

/// SplitMix64's finalizer over the three coordinates.
fn hash(point: IVec3) -> u64 {
    point.to_array().iter().fold(0, |state: u64, &coordinate| {
        let z = (state ^ u64::from(coordinate as u32)).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    })
}

/// The groups whose replacement lacks an edge that is open in neither the leaves nor a replacement.
pub fn find(groups: &[GroupRecord], root_groups: usize, cells: &[Cell]) -> Vec<usize> {
    let mut own = vec![Vec::new(); groups.len()];
    let mut replacing = own.clone();
    let mut leaves = Vec::new();
    for cell in cells {
        own[cell.group.0 as usize].push(&cell.border);
        cell.finer.map_or(&mut leaves, |finer| &mut replacing[finer.0 as usize]).push(&cell.border);
    }
    let changes = (root_groups..groups.len()).into_par_iter().map(|id| {
        let (before, after) = (Border::sum(&own[id]), Border::sum(&replacing[id]));
        (before.without(&after), after.without(&before))
    });
    let (lost, gained): (Vec<_>, Vec<_>) = changes.unzip();
    let mut open = Border::sum(&leaves);
    open.0.extend(gained.into_iter().flatten());
    open.0.par_sort_unstable();
    let cracked = (root_groups..).zip(lost).filter(|(_, lost)| lost.iter().any(|&e| !open.has(e)));
    cracked.map(|(id, _)| id).collect()
}
