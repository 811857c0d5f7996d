//! The cluster hierarchy: cluster, group, simplify, measure, and repeat.

mod canopy;
mod coverage;
mod deviation;
mod families;
mod group;
mod intern;
mod leaves;
mod levels;
mod output;
mod patch;
mod progress;
mod replace;
mod scatter;
mod simplify;
mod sphere;
mod split;
mod triangle;
mod vectors;
mod wires;

pub use crate::build_error::BuildError;
pub use output::{Dag, Group};
pub(crate) use scatter::Scatter;

use crate::clean::{self, CleanMesh, Placement};
use crate::{Material, Mesh, Monitor, Node, Settings, Stage};
use families::Families;
use levels::{Builder, Formed, Kind};
use patch::Attributes;
use progress::Progress;
use rayon::prelude::*;
use split::Item;
use std::sync::Arc;
use vgeo_format::{MaterialRecord, ROOT_ERROR};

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
    let progress = Progress::new(monitor, meshes.iter().map(|mesh| mesh.triangles.len()).sum());
    progress.advance(0)?;
    meshes.iter().try_for_each(|mesh| clean::validate(mesh, materials.len()))?;
    let placements = clean::place_on_lattices(&meshes, nodes, settings)?;
    let each = meshes.into_par_iter().zip(placements).with_max_len(1);
    let dags = each.map(|(mesh, placement)| build(mesh, &placement, materials, &progress));
    let dags = dags.collect::<Result<_, _>>()?;
    monitor.progress(Stage::Hierarchy, 1.0);
    Ok(dags)
}

fn build(
    mesh: Mesh,
    placement: &Placement,
    materials: &[Material],
    progress: &Progress,
) -> Result<Dag, BuildError> {
    let mut mesh = CleanMesh::new(mesh, placement, materials);
    let mut solid = std::mem::take(&mut mesh.kept);
    let triangles = solid.len();
    progress.advance(triangles / 4)?;
    let families = Families::of_mesh(&mesh.source, materials);
    let canopy = clean::take_canopy(&mesh, &mut solid);
    let canopy = leaves::cluster(
        &mesh,
        canopy.into_iter().map(|(id, place)| Item { place, id }).collect(),
        &families,
    );
    let solid = leaves::cluster(&mesh, leaves::items(&mesh, solid), &families);
    let (attributes, snap_error) = (Attributes::of(&mesh), round_up(mesh.snap_error));
    let pinned = std::mem::take(&mut mesh.pinned);
    drop(mesh);
    progress.advance(triangles / 4)?;

    let masked = materials.iter().map(|m| m.record.flags & MaterialRecord::MASKED != 0).collect();
    let mut builder =
        Builder { attributes, families, snap_error, masked, pinned, progress, groups: Vec::new() };
    builder.build(solid, Kind::Solid)?;
    builder.build(canopy, Kind::Canopy)?;

    let (origin, step) = (placement.lattice.origin, placement.lattice.step);
    let groups =
        builder.groups.into_par_iter().map(|group| finish(group, step, snap_error)).collect();
    Ok(Dag {
        origin,
        step: step as f32,
        quantization_error: round_up(f64::from(snap_error) * step),
        groups,
    })
}

/// From lattice steps and distances from the leaves, to mesh space and distances from the source.
fn finish(group: Formed, step: f64, snap_error: f32) -> Group {
    let in_mesh_space = |error: f32| round_up(f64::from(error) * step);
    Group {
        clusters: group.clusters.into_iter().map(Arc::unwrap_or_clone).collect(),
        lod_sphere: group.ball.in_mesh_space(step),
        lod_error: group.errors.map_or(ROOT_ERROR, |errors| in_mesh_space(errors.lod)),
        deviation: group
            .errors
            .map_or(ROOT_ERROR, |errors| in_mesh_space(errors.deviation + snap_error)),
        level: group.level,
        aggregate: group.aggregate,
    }
}

fn round_up(value: f64) -> f32 {
    let rounded = value as f32;
    if f64::from(rounded) < value { rounded.next_up() } else { rounded }
}
