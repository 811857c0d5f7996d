//! The first clustering: space is halved on all threads, down to patches that one thread finishes.

use super::families::Families;
use super::intern::Interner;
use super::patch::{Attributes, Patch, WHITE, Wedge};
use super::split::{self, Item};
use crate::clean::CleanMesh;
use glam::{Vec2, Vec3, Vec4};
use rayon::prelude::*;
use vgeo_format::{Cluster, MAX_CLUSTER_TRIANGLES};

/// Small enough for a core's cache, and large enough that few clusters are left part full.
const PATCH_TRIANGLES: usize = 32 * MAX_CLUSTER_TRIANGLES;
/// The format's UV grids reach this far.
const MAX_UV: f32 = 1e30;

impl Attributes {
    pub fn of(mesh: &CleanMesh) -> Self {
        let mesh = &mesh.source;
        Self {
            tangents: !mesh.tangents.is_empty(),
            uvs: [0, 1].map(|set| !mesh.uvs[set].is_empty()),
            colors: !mesh.colors.is_empty(),
        }
    }
}

/// An item for each triangle.
pub(super) fn items(mesh: &CleanMesh, triangles: Vec<u32>) -> Vec<Item> {
    triangles.into_par_iter().map(|triangle| Item::new(triangle, mesh.corners(triangle))).collect()
}

pub(super) fn cluster(mesh: &CleanMesh, mut items: Vec<Item>, families: &Families) -> Vec<Cluster> {
    let material = |item: &Item| families.of(mesh.source.material_of(item.id as usize));
    if mesh.source.materials.len() <= 1 {
        return divide(mesh, families, &mut items);
    }
    items.par_sort_unstable_by_key(|item| (material(item), item.id));
    let by_material = items.par_chunk_by_mut(|a, b| material(a) == material(b));
    by_material.flat_map_iter(|items| divide(mesh, families, items)).collect()
}

fn divide(mesh: &CleanMesh, families: &Families, items: &mut [Item]) -> Vec<Cluster> {
    if items.len() > PATCH_TRIANGLES {
        let clusters = items.len().div_ceil(MAX_CLUSTER_TRIANGLES);
        let (first, second) = split::halve(items, clusters / 2 * MAX_CLUSTER_TRIANGLES);
        let (mut first, second) =
            rayon::join(|| divide(mesh, families, first), || divide(mesh, families, second));
        first.extend(second);
        return first;
    }
    items.sort_unstable_by_key(|item| item.id);
    let (patch, attributes, mut slots) = (patch_of(mesh, items), Attributes::of(mesh), Vec::new());
    let clusters = split::into_clusters(&patch, families);
    let clusters = clusters.iter().map(|own| patch.to_cluster(own, attributes, &mut slots));
    crate::paging::page_out(clusters.collect())
}

fn patch_of(mesh: &CleanMesh, items: &[Item]) -> Patch {
    let (source, corners) = (&mesh.source, 3 * items.len());
    let (mut points, mut wedges) = (Interner::new(corners), Interner::new(corners));
    let (mut vertices, mut wedge_of_vertex) = (Interner::new(corners), Vec::new());
    let mut wedge_at = |corner: usize| {
        let vertex = source.triangles[corner / 3][corner % 3];
        let (id, is_new) = vertices.insert([vertex, mesh.normal_key(corner)]);
        if is_new {
            let (vertex, normal) = (vertex as usize, mesh.normal(corner));
            let uv =
                |set: usize| source.uvs[set].get(vertex).copied().map_or(Vec2::ZERO, finite_uv);
            let tangent = source.tangents.get(vertex).map(|&tangent| unit_tangent(tangent, normal));
            let wedge = Wedge {
                point: points.insert(mesh.weld[vertex]).0,
                material: source.material_of(corner / 3),
                normal: normal + 0.0,
                tangent: tangent.unwrap_or_default(),
                uvs: [uv(0), uv(1)],
                color: source.colors.get(vertex).copied().unwrap_or(WHITE),
            };
            wedge_of_vertex.push(wedges.insert(wedge).0);
        }
        wedge_of_vertex[id as usize]
    };
    let corners_of = |item: &Item| [0, 1, 2].map(|k| wedge_at(3 * item.id as usize + k));
    let triangles = items.iter().map(corners_of).collect();
    let points = points.keys.iter().map(|&vertex| mesh.points[vertex as usize]).collect();
    Patch { points, wedges: wedges.keys, triangles }
}

/// Exporters leave NaN in the UVs of faces that were never unwrapped.
fn finite_uv(uv: Vec2) -> Vec2 {
    Vec2::select(uv.abs().cmple(Vec2::splat(MAX_UV)), uv, Vec2::ZERO)
}

/// A unit tangent at right angles to the normal.
pub(super) fn unit_tangent(tangent: Vec4, normal: Vec3) -> [f32; 4] {
    let along = tangent.truncate().reject_from_normalized(normal).try_normalize();
    let along = along.unwrap_or_else(|| normal.any_orthonormal_vector());
    along.extend(if tangent.w < 0.0 { -1.0 } else { 1.0 }).into()
}
