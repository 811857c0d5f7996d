//! Shows that no cut can crack, without trying any.
//!
//! Replacing a group changes the cut's border by the difference between the group's border and that
//! of its replacement. If only edges that were open anyway go, then every neighbour still meets it.

use super::hierarchy::Cell;
use super::holes;
use glam::IVec3;
use rayon::prelude::*;
use vgeo_format::{Cluster, GroupRecord, MeshRecord, Reader};

/// The directed edges of some triangles that no opposite edge cancels, sorted. Each is a hash of its
/// two ends, with the direction in the lowest bit.
pub struct Border(Vec<u64>);

impl Border {
    pub fn of(clusters: &[Cluster]) -> Self {
        Self::cancel(edges(clusters))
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

    fn sum(cells: &[&Cell]) -> Self {
        Self::cancel(cells.iter().flat_map(|cell| &cell.border.0).copied().collect())
    }

    /// The edges that it has more often than `other`.
    fn beyond(&self, other: &Self) -> Vec<u64> {
        let runs = self.0.chunk_by(|a, b| a == b);
        let theirs = |edge: u64| other.0[other.0.partition_point(|&e| e < edge)..].iter();
        let is_more = |run: &&[u64]| theirs(run[0]).nth(run.len() - 1) != Some(&run[0]);
        runs.filter(is_more).map(|run| run[0]).collect()
    }
}

fn edges(clusters: &[Cluster]) -> Vec<u64> {
    let mut edges = Vec::new();
    for cluster in clusters {
        let ends: Vec<u64> = cluster.positions.iter().map(|&point| hash(point)).collect();
        for triangle in &cluster.triangles {
            let [a, b, c] = triangle.map(|v| ends[usize::from(v)]);
            let sides = [(a, b), (b, c), (c, a)].into_iter().filter(|(from, to)| from != to);
            edges.extend(sides.map(|(from, to)| from.wrapping_add(to) << 1 | u64::from(from < to)));
        }
    }
    edges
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

/// The groups whose replacement lacks an edge that is open in neither the leaves nor a replacement,
/// or has a hole, each with its fault.
pub fn find(reader: &Reader, mesh: &MeshRecord, cells: &[Cell]) -> Vec<(usize, &'static str)> {
    let groups = reader.tables().groups_of(mesh);
    let mut own = vec![Vec::new(); groups.len()];
    let mut replacing = own.clone();
    let mut leaves = Vec::new();
    for cell in cells {
        own[cell.group.0 as usize].push(cell);
        cell.finer.map_or(&mut leaves, |finer| &mut replacing[finer.0 as usize]).push(cell);
    }
    let changes = (mesh.root_groups as usize..groups.len()).into_par_iter().map(|id| {
        let (before, after) = (Border::sum(&own[id]), Border::sum(&replacing[id]));
        ((id, before.beyond(&after)), after.beyond(&before))
    });
    let (mut lost, gained): (Vec<_>, Vec<_>) = changes.unzip();
    // An aggregate's pieces come and go; its coverage is checked instead.
    let has_hole = |&id: &usize| {
        let [before, after] =
            [&own[id], &replacing[id]].map(|own| read_clusters(reader, groups, own));
        holes::has_new_hole(&before, &after, f64::from(groups[id].deviation / mesh.step))
    };
    let opened = lost.par_iter().zip(&gained).filter(|(_, gained)| !gained.is_empty());
    let bounded = opened.map(|(lost, _)| lost.0).filter(|&id| !groups[id].is_aggregate());
    let holed: Vec<usize> = bounded.filter(has_hole).collect();
    let mut open = Border::sum(&leaves).0;
    open.extend(gained.into_iter().flatten());
    // Where an open edge has met others, which direction is left over depends on the level.
    excuse(&mut lost, open.into_iter().flat_map(|edge| [edge, edge ^ 1]).collect());

    // An open edge that moves onto a shared one cancels it, though both are there. It is rare
    // enough to read the clusters again.
    let overlaid = lost.par_iter().flat_map_iter(|(id, lost)| {
        let present = edges(&read_clusters(reader, groups, &replacing[*id]));
        lost.iter().filter(move |edge| present.contains(edge)).flat_map(|&edge| [edge, edge ^ 1])
    });
    let overlaid = overlaid.collect();
    excuse(&mut lost, overlaid);
    let crack = "loses an edge that a neighbour shares, which is a crack";
    let holed = holed.into_iter().map(|id| (id, "is replaced by a surface with a hole in it"));
    lost.into_iter().map(|(id, _)| (id, crack)).chain(holed).collect()
}

/// Strikes `harmless` edges from each group's list, and drops the groups that have none left.
fn excuse(lost: &mut Vec<(usize, Vec<u64>)>, mut harmless: Vec<u64>) {
    harmless.par_sort_unstable();
    lost.par_iter_mut().for_each(|(_, edges)| edges.retain(|e| harmless.binary_search(e).is_err()));
    lost.retain(|(_, edges)| !edges.is_empty());
}

/// A page that can no longer be read excuses nothing.
fn read_clusters(reader: &Reader, groups: &[GroupRecord], cells: &[&Cell]) -> Vec<Cluster> {
    let mut clusters = Vec::new();
    for cells in cells.chunk_by(|a, b| a.group == b.group) {
        let group = &groups[cells[0].group.0 as usize];
        if let Ok(page) = reader.read_page(group.page) {
            let shapes = group.clusters().map(|index| page.shape(index));
            clusters.extend(shapes.filter(|own| cells.iter().any(|c| c.finer == own.finer_group)));
        }
    }
    clusters
}
