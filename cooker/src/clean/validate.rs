//! Refuses meshes whose arrays disagree, so that later stages can index freely, and sizes that
//! the runtime cannot draw.

use crate::Mesh;
use crate::build_error::BuildError;
use rayon::prelude::*;
use std::ops::RangeInclusive;

/// Squared areas of a mesh this large still fit the lattice's `f32` step.
const MAX_COORDINATE: f32 = 1e30;
/// The runtime squares distances in `f32`, from a camera that may be far off or very near.
const WORLD_SIZES: RangeInclusive<f64> = 1e-12..=1e15;
/// A mesh's own units, which a node may scale to those.
const OWN_SIZES: RangeInclusive<f64> = 1e-21..=1e21;

pub(crate) fn validate(mesh: &Mesh, materials: usize) -> Result<(), BuildError> {
    match fault(mesh, materials.max(1)) {
        Some(cause) => Err(BuildError::InvalidMesh { mesh: mesh.name.clone(), cause }),
        None => Ok(()),
    }
}

/// Takes each mesh's longest side, and the most that a node enlarges it. One mesh may be too small
/// to see, as long as another is not.
pub(super) fn sizes(meshes: &[Mesh], sizes: &[(f64, f64)]) -> Result<(), BuildError> {
    let largest = sizes.iter().map(|(own, scale)| own * scale).fold(0.0, f64::max);
    for (mesh, &(own, scale)) in meshes.iter().zip(sizes).filter(|(_, size)| size.0 > 0.0) {
        let world = own * scale;
        let cause = if world == largest && !WORLD_SIZES.contains(&world) {
            format!(
                "it is {world:.1e} across, and only sizes of {:e} to {:e} can be drawn; cook it \
                 with a scale, such as --scale 1e{:.0}",
                WORLD_SIZES.start(),
                WORLD_SIZES.end(),
                -world.log10().floor()
            )
        } else if WORLD_SIZES.contains(&world) && !OWN_SIZES.contains(&own) {
            format!(
                "it is {own:.1e} across before it is scaled, and only {:e} to {:e} can be stored; \
                 export it in other units",
                OWN_SIZES.start(),
                OWN_SIZES.end()
            )
        } else {
            continue;
        };
        return Err(BuildError::InvalidMesh { mesh: mesh.name.clone(), cause });
    }
    Ok(())
}

fn fault(mesh: &Mesh, materials: usize) -> Option<String> {
    let (vertices, triangles) = (mesh.positions.len(), mesh.triangles.len());
    if triangles.max(vertices.div_ceil(3)) > Mesh::MAX_TRIANGLES {
        return Some(format!(
            "it has more than the {} triangles that a mesh may have",
            Mesh::MAX_TRIANGLES
        ));
    }
    let per_triangle = if mesh.materials.len() == 1 { 0 } else { mesh.materials.len() };
    let arrays = [
        ("normals", mesh.normals.len(), vertices, "positions"),
        ("tangents", mesh.tangents.len(), vertices, "positions"),
        ("UVs", mesh.uvs[0].len(), vertices, "positions"),
        ("second UVs", mesh.uvs[1].len(), vertices, "positions"),
        ("colours", mesh.colors.len(), vertices, "positions"),
        ("material indices", per_triangle, triangles, "triangles"),
        ("smoothing groups", mesh.smoothing_groups.len(), triangles, "triangles"),
    ];
    if let Some((name, found, wanted, of)) = arrays.iter().find(|a| a.1 != 0 && a.1 != a.2) {
        return Some(format!("it has {found} {name} for {wanted} {of}"));
    }
    if let Some(index) = mesh.materials.par_iter().find_first(|&&m| m as usize >= materials) {
        return Some(format!("it uses material {index} of {materials}"));
    }
    let first_vertex_that = |is_bad: &(dyn Fn([u32; 3]) -> Option<u32> + Sync)| {
        mesh.triangles
            .par_chunks(4096)
            .find_map_first(|chunk| chunk.iter().copied().find_map(is_bad))
    };
    if let Some(index) = first_vertex_that(&|t| t.into_iter().find(|&v| v as usize >= vertices)) {
        return Some(format!("a triangle uses vertex {index} of {vertices}"));
    }
    if !mesh.origin.is_finite() {
        return Some("its origin is not finite".into());
    }
    let usable = |v: u32| mesh.positions[v as usize].abs().cmple([MAX_COORDINATE; 3].into()).all();
    let vertex = first_vertex_that(&|triangle| triangle.into_iter().find(|&v| !usable(v)))?;
    Some(format!(
        "vertex {vertex} has a coordinate that is not finite or is past {MAX_COORDINATE:e}"
    ))
}
