//! Stand-ins of the parts' own triangles, welded into one mesh and simplified further.

use super::content::Content;
use super::{Bundle, StandIn, Workshop, hierarchy};
use crate::Mesh;
use crate::dag::BuildError;
use crate::dag::patch::{WHITE, Wedge};
use crate::instances::scale_of;
use glam::{DAffine3, DVec3, Vec4};
use vgeo_format::Cluster;

/// The parts are taken where they have this many times their roots' triangles. Any coarser, and they
/// spend most on their borders.
const TRIANGLES_PER_ROOT: usize = 2;
/// The stand-in keeps one triangle in this many, and no more than the second figure.
const REDUCTION: usize = 4;
const MOST_TRIANGLES: usize = 8192;
/// Its lattice, where no seal sets one.
const STEPS_ACROSS: f64 = 16_384.0;

impl Workshop<'_> {
    /// Below the root, the seals with other bundles stay pinned.
    pub(super) fn merge(
        &self,
        bundle: &Bundle,
        is_root: bool,
    ) -> Result<Option<StandIn>, BuildError> {
        let most = TRIANGLES_PER_ROOT * Content::of(self, bundle, f64::MAX).triangles();
        let content = Content::within(self, bundle, bundle.diagonal() / 1024.0, most);
        let sealed = content.sealed_frame();
        let world_from_frame = sealed.map_or(DAffine3::IDENTITY, |shown| *shown.world_from_frame);
        let step = sealed.map_or(bundle.diagonal() / STEPS_ACROSS, |shown| shown.dag.step.into());
        let middle = bundle.bounds[0].midpoint(bundle.bounds[1]);
        let origin = (world_from_frame.inverse().transform_point3(middle) / step).round() * step;
        let mesh_from_world = DAffine3::from_translation(-origin) * world_from_frame.inverse();

        let mut mesh = Mesh { origin, ..Mesh::default() };
        for (cluster, shown) in content.clusters() {
            append(&mut mesh, cluster, &(mesh_from_world * shown.world_from_lattice()));
        }
        let seals = content.shown.iter().filter(|_| !is_root).flat_map(|shown| {
            let transform = mesh_from_world * shown.world_from_lattice();
            let place = move |point: DVec3| transform.transform_point3(point).as_vec3().as_dvec3();
            shown.dag.pinned.iter().map(move |point| place(point.as_dvec3()))
        });
        let most = (mesh.triangles.len() / REDUCTION).min(MOST_TRIANGLES);
        let Some(mut dag) = self.hierarchy(mesh, step, &Vec::from_iter(seals))? else {
            return Ok(None);
        };

        let scale = scale_of(&world_from_frame);
        let own = (content.reached_error() / scale) as f32;
        let is_aggregate = content.clusters().any(|(cluster, shown)| {
            cluster.finer_group.is_some_and(|finer| shown.dag.groups[finer.0 as usize].aggregate)
        });
        hierarchy::add_error(&mut dag, |error| (error + own).next_up(), is_aggregate);
        let lod_error = f64::from(hierarchy::trim(&mut dag, most)) * scale;
        let frame = sealed.map_or(vgeo_format::StandIn::NO_FRAME, |shown| shown.frame);
        Ok(Some(StandIn { dag, record: vgeo_format::StandIn { lod_error, frame, flags: 0 } }))
    }
}

/// Adds a cluster. An attribute that only some vertices have gets its default at the others.
pub(super) fn append(mesh: &mut Mesh, cluster: &Cluster, mesh_from_lattice: &DAffine3) {
    fn extend<T: Clone>(
        values: &mut Vec<T>,
        (first, default): (usize, T),
        has_any: bool,
        new: impl Iterator<Item = T>,
    ) {
        if has_any || !values.is_empty() {
            values.resize(first, default);
            values.extend(new);
        }
    }
    let axes = mesh_from_lattice.matrix3;
    let (mirror, normal_matrix) = (axes.determinant().signum() as f32, axes.inverse().transpose());
    let first = mesh.positions.len();
    let wedges = || (0..cluster.positions.len()).map(|vertex| Wedge::of(cluster, vertex, 0));
    let position = |point: &glam::IVec3| mesh_from_lattice.transform_point3(point.as_dvec3());
    mesh.positions.extend(cluster.positions.iter().map(|point| position(point).as_vec3()));
    let normals =
        wedges().map(|wedge| (normal_matrix * wedge.normal.as_dvec3()).normalize_or_zero());
    mesh.normals.extend(normals.map(DVec3::as_vec3));
    let tangents = wedges().map(|wedge| Vec4::from(wedge.tangent)).map(|tangent| {
        let along = (axes * tangent.truncate().as_dvec3()).normalize_or_zero();
        along.as_vec3().extend(tangent.w * mirror)
    });
    extend(&mut mesh.tangents, (first, Vec4::ZERO), !cluster.tangents.is_empty(), tangents);
    for (set, uvs) in mesh.uvs.iter_mut().enumerate() {
        let new = wedges().map(|wedge| wedge.uvs[set]);
        extend(uvs, (first, glam::Vec2::ZERO), !cluster.uvs[set].is_empty(), new);
    }
    let colors = wedges().map(|wedge| wedge.color);
    extend(&mut mesh.colors, (first, WHITE), !cluster.colors.is_empty(), colors);
    for triangle in &cluster.triangles {
        let [a, b, c] = triangle.map(|vertex| first as u32 + u32::from(vertex));
        mesh.triangles.push(if mirror < 0.0 { [a, c, b] } else { [a, b, c] });
        mesh.materials.push(cluster.material_at(triangle[0].into()));
    }
}
