//! The cluster hierarchy: cluster, group, simplify, measure, and repeat.

mod assembly;
mod deviation;
mod families;
mod fences;
mod group;
mod intern;
mod leaves;
mod levels;
mod loose;
mod neighbours;
mod output;
mod patch;
mod progress;
mod replace;
mod resume;
mod scatter;
mod seen;
mod simplify;
mod sphere;
mod split;
mod triangle;
mod vectors;

pub use crate::build_error::BuildError;
pub(crate) use assembly::assemble;
pub use output::{Dag, Group};
pub(crate) use seen::{MOST_REVIEWED_TRIANGLES, Palette, baked_materials};

use crate::clean::{self, CleanMesh, Placement};
use crate::instances::{self, Instance};
use crate::paging::{keep_pace, paged};
use crate::{Material, Mesh, Monitor, Node, Settings, Stage};
use families::Families;
use fences::Fences;
use levels::{Builder, Formed};
use patch::Attributes;
use progress::Progress;
use rayon::prelude::*;
use std::sync::Arc;
use vgeo_format::ROOT_ERROR;

/// The file promises that a group's error is above its children's by this factor.
const ERROR_GROWTH: f32 = 1.002;

/// Builds the hierarchy of each mesh, on all of rayon's threads.
///
/// The nodes say where meshes meet, so that they stay sealed there, and how large they are in the
/// world. The result does not depend on the number of threads.
///
/// ```
/// use vgeo_cook::{Mesh, Settings, dag, glam::Vec3};
///
/// let positions = vec![Vec3::ZERO, Vec3::X, Vec3::Y];
/// let mesh = Mesh { positions, triangles: vec![[0, 1, 2]], ..Mesh::default() };
/// let dags = dag::build_all(vec![mesh], &[], &[], &Settings::default(), &())?;
/// assert_eq!(dags[0].groups[0].clusters[0].normals[0], Vec3::Z);
/// # Ok::<(), dag::BuildError>(())
/// ```
pub fn build_all(
    meshes: Vec<Mesh>,
    nodes: &[Node],
    materials: &[Material],
    settings: &Settings,
    monitor: &dyn Monitor,
) -> Result<Vec<Dag>, BuildError> {
    let palette = Palette::new(materials, Vec::new());
    build_as_seen(meshes, nodes, (materials, &palette), settings, monitor)
}

/// Like [`build_all`], with a palette that knows the materials' textures.
pub(crate) fn build_as_seen(
    meshes: Vec<Mesh>,
    nodes: &[Node],
    (materials, palette): (&[Material], &Palette),
    settings: &Settings,
    monitor: &dyn Monitor,
) -> Result<Vec<Dag>, BuildError> {
    let progress = Progress::new(monitor, meshes.iter().map(|mesh| mesh.triangles.len()).sum());
    progress.advance(0)?;
    meshes.iter().try_for_each(|mesh| clean::validate(mesh, materials.len()))?;
    let placements = clean::place_on_lattices(&meshes, nodes, settings)?;
    let mut instances = instances::of_nodes(nodes, meshes.len());
    if nodes.is_empty() {
        let unmoved = |mesh| Instance { mesh, world_from_node: glam::DAffine3::IDENTITY };
        instances.extend((0..meshes.len()).map(unmoved));
    }
    let fences = fences::find(&meshes, &instances, palette);
    let each = meshes.into_par_iter().zip(placements).zip(fences).with_max_len(1);
    let dags = each.map(|((mesh, placement), fences)| {
        let fences = Fences::new(fences, |point| placement.lattice.snap(mesh.origin, point).0);
        build(
            CleanMesh::new(mesh, &placement, materials),
            &placement,
            fences,
            (materials, palette),
            settings,
            &progress,
        )
    });
    let mut dags: Vec<Dag> = dags.collect::<Result<_, _>>()?;
    seen::review(&mut dags, &instances, palette, &progress)?;
    monitor.progress(Stage::Hierarchy, 1.0);
    Ok(dags)
}

fn build(
    mut mesh: CleanMesh,
    placement: &Placement,
    fences: Fences,
    (materials, palette): (&[Material], &Palette),
    settings: &Settings,
    progress: &Progress,
) -> Result<Dag, BuildError> {
    let kept = std::mem::take(&mut mesh.kept);
    let triangles = kept.len();
    progress.advance(triangles / 4)?;
    let families = Families::of_mesh(&mesh.source, materials);
    let lots = loose::set_apart(&mesh, kept).map(|items| leaves::cluster(&mesh, items, &families));
    let (attributes, snap_error) = (Attributes::of(&mesh), round_up(mesh.snap_error));
    let pinned = std::mem::take(&mut mesh.pinned);
    drop(mesh);
    progress.advance(triangles / 4)?;

    let (keeps_bound, groups) = (settings.keep_bound, Vec::new());
    let mut builder = Builder {
        attributes,
        families,
        snap_error,
        palette,
        fences,
        keeps_bound,
        pinned,
        progress,
        groups,
    };
    builder.build(lots)?;

    let (origin, step) = (placement.lattice.origin, placement.lattice.step);
    let mut pinned = Vec::from_iter(builder.pinned);
    pinned.sort_unstable_by_key(|point| point.to_array());
    let groups =
        builder.groups.into_par_iter().map(|group| finish(group, step, snap_error)).collect();
    Ok(Dag {
        origin,
        step: step as f32,
        quantization_error: round_up(f64::from(snap_error) * step),
        groups,
        pinned,
    })
}

/// From lattice steps and distances from the leaves, to mesh space and distances from the source.
fn finish(group: Formed, step: f64, snap_error: f32) -> Group {
    group.clusters.iter().for_each(|_| keep_pace());
    let in_mesh_space = |error: f32| round_up(f64::from(error) * step);
    Group {
        clusters: paged(|| group.clusters.into_iter().map(Arc::unwrap_or_clone).collect()),
        lod_sphere: group.ball.in_mesh_space(step),
        lod_error: group.errors.map_or(ROOT_ERROR, |errors| in_mesh_space(errors.lod)),
        deviation: group
            .errors
            .map_or(ROOT_ERROR, |errors| in_mesh_space(errors.deviation + snap_error)),
        level: group.level,
        aggregate: group.errors.is_some_and(|errors| errors.is_aggregate),
    }
}

fn round_up(value: f64) -> f32 {
    let rounded = value as f32;
    if f64::from(rounded) < value { rounded.next_up() } else { rounded }
}
