//! What the cluster hierarchy promises, held against generated meshes.

mod attributes;
mod bound;
mod cleaning;
mod cuts;
#[allow(dead_code)]
#[path = "../../examples/bench_cook/distance.rs"]
mod distance;
mod hard_meshes;
mod layers;
mod pieces;
mod repairs;
mod seals;
#[path = "../../examples/bench_cook/silhouette.rs"]
mod silhouette;

use distance::Triangle;
use glam::IVec3;
use std::collections::HashMap;
use vgeo_cook::dag::{self, Dag};
use vgeo_cook::format::{Cluster, MaterialRecord, ROOT_ERROR};
use vgeo_cook::{Material, Mesh, Settings};

fn mesh_of(generated: vgeo_testdata::Mesh) -> Mesh {
    let vgeo_testdata::Mesh { positions, normals, uvs, colors, triangles, materials } = generated;
    Mesh {
        positions,
        normals,
        uvs: [uvs, Vec::new()],
        colors,
        triangles,
        materials,
        ..Mesh::default()
    }
}

fn build(mesh: &Mesh) -> Dag {
    build_with(mesh, &Settings::default(), &[])
}

fn build_with(mesh: &Mesh, settings: &Settings, masked_materials: &[u32]) -> Dag {
    let material = |index| {
        let flags = if masked_materials.contains(&index) { MaterialRecord::MASKED } else { 0 };
        Material { record: MaterialRecord { flags, ..Default::default() }, ..Default::default() }
    };
    let materials: Vec<_> =
        (0..=mesh.materials.iter().copied().max().unwrap_or(0)).map(material).collect();
    dag::build_all(vec![mesh.clone()], &[], &materials, settings, &()).unwrap().remove(0)
}

fn triangles_of(mesh: &Mesh) -> Vec<Triangle> {
    let corner = |vertex: u32| mesh.origin + mesh.positions[vertex as usize].as_dvec3();
    mesh.triangles.iter().map(|triangle| triangle.map(corner)).collect()
}

/// The clusters that are drawn when some groups are replaced.
struct Drawn<'a> {
    dag: &'a Dag,
    clusters: Vec<&'a Cluster>,
    /// For each group, whether its replacement is used.
    replaced: Vec<bool>,
    /// The error that the cut claims.
    error: f64,
}

impl<'a> Drawn<'a> {
    /// Replaces the groups that `wanted` picks, as far as their finer groups are replaced too.
    fn new(dag: &'a Dag, mut wanted: impl FnMut(&dag::Group) -> bool) -> Self {
        let (mut replaced, mut error) = (Vec::<bool>::new(), dag.quantization_error);
        let is_ready = |replaced: &[bool], c: &Cluster| {
            c.finer_group.is_none_or(|finer| replaced[finer.0 as usize])
        };
        let mut clusters = Vec::new();
        for group in &dag.groups {
            let ready = group.clusters.iter().filter(|cluster| is_ready(&replaced, cluster));
            let goes = group.deviation < ROOT_ERROR
                && ready.clone().count() == group.clusters.len()
                && wanted(group);
            if goes {
                error = error.max(group.deviation);
            } else {
                clusters.extend(ready);
            }
            replaced.push(goes);
        }
        Self { dag, clusters, replaced, error: error.into() }
    }

    fn leaves(dag: &'a Dag) -> Self {
        Self::new(dag, |_| false)
    }

    fn roots(dag: &'a Dag) -> Self {
        Self::new(dag, |_| true)
    }

    /// The finest cut of uniform visible error within a budget, or else the roots.
    fn within(dag: &'a Dag, budget: usize) -> Self {
        let mut errors: Vec<f32> = dag.groups.iter().map(|group| group.lod_error).collect();
        errors.sort_by(f32::total_cmp);
        let at = |error: f32| Self::new(dag, |group| group.lod_error <= error);
        let first = errors.partition_point(|&error| at(error).size() > budget);
        at(errors[first.min(errors.len() - 1)])
    }

    fn size(&self) -> usize {
        self.clusters.iter().map(|cluster| cluster.triangles.len()).sum()
    }

    fn points(&self) -> impl Iterator<Item = [IVec3; 3]> {
        self.clusters.iter().flat_map(|cluster| corners_of(cluster))
    }

    fn triangles(&self) -> Vec<Triangle> {
        self.clusters.iter().flat_map(|cluster| placed(self.dag, cluster)).collect()
    }
}

/// A cluster's triangles in mesh space.
fn placed(dag: &Dag, cluster: &Cluster) -> Vec<Triangle> {
    let place = |point: IVec3| dag.origin + point.as_dvec3() * f64::from(dag.step);
    corners_of(cluster).map(|corners| corners.map(place)).collect()
}

fn corners_of(cluster: &Cluster) -> impl Iterator<Item = [IVec3; 3]> {
    cluster
        .triangles
        .iter()
        .map(|triangle| triangle.map(|vertex| cluster.positions[usize::from(vertex)]))
}

/// The edges that are not run along equally often in both directions.
fn open_edges<P: Copy + Ord + std::hash::Hash>(
    triangles: impl Iterator<Item = [P; 3]>,
) -> Vec<[P; 2]> {
    let mut balance: HashMap<[P; 2], i32> = HashMap::new();
    for [a, b, c] in triangles {
        for (from, to) in [(a, b), (b, c), (c, a)] {
            *balance.entry([from.min(to), from.max(to)]).or_default() += from.cmp(&to) as i32;
        }
    }
    let mut open: Vec<_> =
        balance.into_iter().filter(|edge| edge.1 != 0).map(|edge| edge.0).collect();
    open.sort_unstable();
    open
}

fn is_closed(drawn: &Drawn) -> bool {
    open_edges(drawn.points().map(|corners| corners.map(|point| point.to_array()))).is_empty()
}
