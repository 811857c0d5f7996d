//! The exact box around a scene, without transforming every vertex of every instance.

use super::groups::SortedMesh;
use glam::{DVec3, Vec3};
use rayon::prelude::*;
use vgeo_format::Instance;

/// The corners of the box around the leaves of all instances, in world space.
pub fn exact(meshes: &[SortedMesh], instances: &[Instance]) -> [DVec3; 2] {
    let boxes: Vec<[Vec3; 2]> = meshes.par_iter().map(mesh_box).collect();
    let directions = [DVec3::X, DVec3::Y, DVec3::Z, DVec3::NEG_X, DVec3::NEG_Y, DVec3::NEG_Z];
    let extremes: Vec<f64> = directions
        .par_iter()
        .map(|&along| scene_extreme(meshes, &boxes, instances, along))
        .collect();
    [0.0 - DVec3::from_slice(&extremes[3..]), DVec3::from_slice(&extremes)]
}

fn mesh_box(mesh: &SortedMesh) -> [Vec3; 2] {
    mesh.groups.iter().fold([Vec3::MAX, Vec3::MIN], |[min, max], group| {
        [min.min(group.min.into()), max.max(group.max.into())]
    })
}

fn box_extreme([min, max]: [Vec3; 2], along: DVec3) -> f64 {
    (min.as_dvec3() * along).max(max.as_dvec3() * along).element_sum()
}

/// The greatest of `floor` and the `exact` value of each candidate, given an upper bound on each.
fn branch_and_bound(
    bounds: impl Iterator<Item = f64>,
    floor: f64,
    exact: impl Fn(usize, f64) -> f64,
) -> f64 {
    let mut candidates: Vec<_> = bounds.enumerate().filter(|(_, bound)| *bound > floor).collect();
    candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
    candidates.iter().fold(
        floor,
        |best, &(index, bound)| {
            if bound > best { best.max(exact(index, best)) } else { best }
        },
    )
}

fn scene_extreme(
    meshes: &[SortedMesh],
    boxes: &[[Vec3; 2]],
    instances: &[Instance],
    along: DVec3,
) -> f64 {
    let in_mesh_space = |Instance { world_from_mesh, .. }: &Instance| {
        (world_from_mesh.matrix3.transpose() * along, world_from_mesh.translation.dot(along))
    };
    let bounds = instances.iter().map(|instance| {
        let (along, offset) = in_mesh_space(instance);
        box_extreme(boxes[instance.mesh as usize], along) + offset
    });
    branch_and_bound(bounds, f64::NEG_INFINITY, |index, best| {
        let mesh = &meshes[instances[index].mesh as usize];
        let (along, offset) = in_mesh_space(&instances[index]);
        let boxes = mesh.groups.iter().map(|group| [group.min.into(), group.max.into()]);
        let bounds = boxes.map(|corners| box_extreme(corners, along) + offset);
        let along_lattice = along * f64::from(mesh.record.step);
        branch_and_bound(bounds, best, |group, best| {
            let leaves = mesh.clusters[group].iter().filter(|c| c.finer_group.is_none());
            let points = leaves.flat_map(|cluster| &cluster.positions);
            points.fold(best, |best, point| best.max(point.as_dvec3().dot(along_lattice) + offset))
        })
    })
}
