//! Rounds the normals of rough meshes, whose low bits are noise and would fill the pages.

use crate::dag::Dag;
use rayon::prelude::*;
use vgeo_format::{Cluster, round_normal};

/// What a page holds.
const FULL_BITS: u32 = 11;
/// The fewest bits, and the greatest step as a share of the roughness. A source's own normals stay
/// within 0.6°, and rounding adds about 1% to their roughness.
const GIVEN: (u32, f32) = (9, 0.25);
/// A generated normal is an estimate that is off by about the roughness already. It stays within
/// 2.2°, and rounding adds about a tenth to that roughness.
const GENERATED: (u32, f32) = (7, 1.0);
const SAMPLED_CLUSTERS: usize = 256;

/// One precision serves a whole mesh, so that a vertex has the same normal in all its clusters.
pub fn round(dag: &mut Dag, are_generated: bool) {
    let (least, step_a_roughness) = if are_generated { GENERATED } else { GIVEN };
    let coarsest_step = roughness(dag) * step_a_roughness;
    let step = |bits: u32| std::f32::consts::PI / (1 << bits) as f32;
    let Some(bits) = (least..FULL_BITS).find(|&bits| step(bits) <= coarsest_step) else { return };
    dag.groups.par_iter_mut().flat_map_iter(|group| &mut group.clusters).for_each(|cluster| {
        crate::paging::keep_pace();
        cluster.normals.iter_mut().for_each(|normal| *normal = round_normal(*normal, bits));
    });
}

/// In radians, that of the smoother leaves: a mesh that is partly smooth keeps its precision.
fn roughness(dag: &Dag) -> f32 {
    let clusters = dag.groups.iter().flat_map(|group| &group.clusters);
    let leaves: Vec<&Cluster> = clusters.filter(|cluster| cluster.finer_group.is_none()).collect();
    let sampled = leaves.iter().step_by(leaves.len() / SAMPLED_CLUSTERS + 1);
    let mut each: Vec<f32> = sampled.map(|cluster| cluster_roughness(cluster)).collect();
    each.sort_unstable_by(f32::total_cmp);
    each.get(each.len() / 8).copied().unwrap_or(0.0)
}

/// How far normals stray from a smooth surface's, as a root mean square. On such a surface the sum
/// of an edge's two normals is at right angles to it, however it is curved or tessellated.
fn cluster_roughness(cluster: &Cluster) -> f32 {
    let squares = cluster.triangles.iter().map(|triangle| {
        let [from, to, _] = triangle.map(usize::from);
        let along = (cluster.positions[to] - cluster.positions[from]).as_vec3().normalize_or_zero();
        (cluster.normals[from] + cluster.normals[to]).dot(along).powi(2)
    });
    (squares.sum::<f32>() / cluster.triangles.len() as f32).sqrt()
}
