//! Rounds the normals of rough meshes, whose low bits are noise and would fill the pages.

use crate::dag::Dag;
use glam::Vec3;
use rayon::prelude::*;
use vgeo_format::{Cluster, MAX_CLUSTER_VERTICES, round_normal};

/// What a page holds.
const FULL_BITS: u32 = 11;
/// The fewest bits, and the greatest step as a share of the roughness. A source's own normals stay
/// within half a degree, and rounding adds a few percent to their roughness.
const GIVEN: (u32, f32) = (9, 0.5);
/// A generated normal is an estimate that is off by about the roughness already. It stays within two
/// degrees, and rounding moves it by less than that roughness on average.
const GENERATED: (u32, f32) = (7, 2.0);
const SAMPLED_CLUSTERS: usize = 256;

/// One precision serves a whole mesh, so that a vertex has the same normal in all its clusters.
pub fn round(dag: &mut Dag, are_generated: bool) {
    let (least, step_a_roughness) = if are_generated { GENERATED } else { GIVEN };
    let coarsest_step = roughness(dag) * step_a_roughness;
    let step = |bits: u32| std::f32::consts::PI / (1 << bits) as f32;
    let Some(bits) = (least..FULL_BITS).find(|&bits| step(bits) <= coarsest_step) else { return };
    dag.groups.par_iter_mut().flat_map_iter(|group| &mut group.clusters).for_each(|cluster| {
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

/// The median angle between a normal and the mean of its neighbours'. Unlike the angle between
/// neighbours, it is small on a smooth curve, however tight.
fn cluster_roughness(cluster: &Cluster) -> f32 {
    let mut sums = [Vec3::ZERO; MAX_CLUSTER_VERTICES];
    let mut edges = [[0u128; 2]; MAX_CLUSTER_VERTICES];
    for &[a, b, c] in &cluster.triangles {
        for [own, next, last] in [[a, b, c], [b, c, a], [c, a, b]].map(|it| it.map(usize::from)) {
            sums[own] += cluster.normals[next];
            edges[own] = [edges[own][0] | 1 << next, edges[own][1] | 1 << last];
        }
    }
    // On a border, the neighbours lie to one side.
    let around = cluster.normals.iter().zip(sums).zip(edges).filter(|(_, [to, from])| to == from);
    let mut angles: Vec<f32> =
        around.map(|((normal, sum), _)| normal.distance(sum.normalize_or(*normal))).collect();
    angles.sort_unstable_by(f32::total_cmp);
    angles.get(angles.len() / 2).copied().unwrap_or(0.0)
}
