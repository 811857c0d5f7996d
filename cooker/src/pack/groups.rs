//! A hierarchy's groups in the file's order, with their records.

use crate::dag::{Dag, Group};
use glam::IVec3;
use rayon::prelude::*;
use vgeo_format::{Cluster, GroupCounts, GroupId, GroupRecord, MeshRecord, PageId, ROOT_ERROR};

/// A mesh whose groups are sorted by falling error. The three lists are indexed by [`GroupId`].
pub struct SortedMesh {
    /// Its places in the file's tables are not yet set.
    pub record: MeshRecord,
    /// Nor are their places in pages.
    pub groups: Vec<GroupRecord>,
    pub counts: Vec<GroupCounts>,
    pub clusters: Vec<Vec<Cluster>>,
}

impl SortedMesh {
    /// The groups that the clusters of one were simplified from; some more than once.
    pub fn finer_groups(&self, group: usize) -> impl Iterator<Item = usize> {
        self.clusters[group].iter().filter_map(|cluster| Some(cluster.finer_group?.0 as usize))
    }
}

pub fn sort(dag: Dag, source_triangles: u64) -> SortedMesh {
    let Dag { groups: mut unsorted, step, .. } = dag;
    let mut order = Vec::from_iter(0..unsorted.len());
    order.par_sort_by(|&a, &b| unsorted[b].lod_error.total_cmp(&unsorted[a].lod_error));
    let mut ids = vec![GroupId::NONE; order.len()];
    (0..).zip(&order).for_each(|(id, &old)| ids[old] = GroupId(id));

    // The clusters are visited in the order in which they were made, and lie in memory.
    let describe = |group: &Group| {
        group.clusters.iter().for_each(|_| crate::paging::keep_pace());
        (record(group, step), count(group))
    };
    let described: Vec<_> = unsorted.par_iter().map(describe).collect();
    let (groups, mut counts): (Vec<_>, Vec<_>) = order.iter().map(|&old| described[old]).unzip();
    for cluster in unsorted.iter_mut().flat_map(|group| &mut group.clusters) {
        if let Some(finer) = &mut cluster.finer_group {
            *finer = ids[finer.0 as usize];
            counts[finer.0 as usize].coarser_triangles += cluster.triangles.len() as u32;
        }
    }
    let clusters = order.iter().map(|&old| std::mem::take(&mut unsorted[old].clusters)).collect();

    let record = MeshRecord {
        origin: dag.origin.into(),
        source_triangles,
        step: if groups.is_empty() { 1.0 } else { step },
        quantization_error: dag.quantization_error,
        group_count: groups.len() as u32,
        root_groups: groups.partition_point(|group| group.lod_error == ROOT_ERROR) as u32,
        ..bytemuck::Zeroable::zeroed()
    };
    SortedMesh { record, groups, counts, clusters }
}

fn record(group: &Group, step: f32) -> GroupRecord {
    let boxes = group.clusters.iter().map(Cluster::bounds);
    let [min, max] = boxes.fold([IVec3::MAX, IVec3::MIN], |a, b| [a[0].min(b[0]), a[1].max(b[1])]);
    // A lattice coordinate may have more bits than an f32.
    let round_up = |steps: i32| {
        let nearest = steps as f32;
        step * if f64::from(nearest) < f64::from(steps) { nearest.next_up() } else { nearest }
    };
    GroupRecord {
        lod_sphere: group.lod_sphere,
        min: min.to_array().map(|steps| -round_up(-steps)),
        lod_error: group.lod_error,
        max: max.to_array().map(round_up),
        deviation: group.deviation,
        page: PageId(0),
        first_cluster: 0,
        cluster_count: group.clusters.len() as u16,
        triangles: group.clusters.iter().map(|cluster| cluster.triangles.len() as u32).sum(),
        level: group.level,
        flags: if group.aggregate { GroupRecord::AGGREGATE } else { 0 },
    }
}

fn count(group: &Group) -> GroupCounts {
    let sum = |of: fn(&Cluster) -> usize| group.clusters.iter().map(of).sum::<usize>();
    GroupCounts {
        coarser_triangles: 0,
        decoded_bytes: sum(Cluster::decoded_bytes) as u32,
        vertices: sum(|cluster| cluster.positions.len()) as u16,
        filled: sum(|cluster| cluster.positions.len().max(cluster.triangles.len())) as u16,
    }
}
