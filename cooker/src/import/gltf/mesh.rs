//! Joining a mesh's primitives.

use glam::{Vec2, Vec3, Vec4};
use rayon::prelude::*;
use vgeo_format::{MaterialRecord, TextureRole, TextureSlot};

use super::buffers::Buffers;
use super::json::{self, get};
use super::pose::Pose;
use super::primitive;
use crate::import::color::WHITE;
use crate::import::draft::Job;
use crate::import::error::Result;
use crate::import::soup;
use crate::{Material, Mesh};

/// The last of `materials` is for primitives that name none. `uv_sets` has an entry for each.
pub fn read(
    buffers: &Buffers,
    pose: &Pose,
    materials: &[Material],
    uv_sets: &[[u32; 2]],
    job: &Job,
) -> Result<Mesh> {
    let index = pose.mesh;
    let json = &buffers.document.meshes[index];
    let place = if json.name.is_empty() {
        format!("mesh {index}")
    } else {
        format!("mesh {:?}", json.name)
    };
    let read_piece = |primitive: &json::Primitive| {
        primitive
            .material
            .map(|material| get(&buffers.document.materials, material, "material"))
            .transpose()?;
        let material = primitive.material.unwrap_or(materials.len() - 1);
        Ok(Mesh {
            materials: vec![material as u32],
            ..primitive::read(buffers, primitive, pose, uv_sets[material], &place)?
        })
    };
    let pieces: Vec<Result<Mesh>> = json.primitives.par_iter().map(read_piece).collect();
    let mut pieces = pieces.into_iter().collect::<Result<Vec<_>>>()?;
    pieces.retain(|piece| !piece.triangles.is_empty());

    // Tangents are generated for a whole mesh or not at all.
    let lacks_tangents = |piece: &Mesh| {
        let normal_map =
            materials[piece.materials[0] as usize].record.textures[TextureRole::Normal as usize];
        piece.tangents.is_empty() && normal_map.texture != TextureSlot::NO_TEXTURE
    };
    if pieces.iter().any(lacks_tangents) {
        pieces.iter_mut().for_each(|piece| piece.tangents = Vec::new());
    }
    let smoothing_groups =
        if job.settings.smooth_normals { Vec::new() } else { flat_where_lit(&pieces, materials) };
    let mesh = if pieces.len() == 1 { pieces.remove(0) } else { join(pieces) };
    Ok(Mesh { name: json.name.clone(), smoothing_groups, ..mesh })
}

/// glTF demands flat faces where there are no normals. Under an unlit material, as many scans have,
/// they would take three times the vertices and look the same.
fn flat_where_lit(pieces: &[Mesh], materials: &[Material]) -> Vec<u32> {
    let is_flat = |piece: &Mesh| {
        let flags = materials[piece.materials[0] as usize].record.flags;
        piece.normals.is_empty() && flags & MaterialRecord::UNLIT == 0
    };
    let groups =
        |piece: &Mesh| std::iter::repeat_n(u32::from(!is_flat(piece)), piece.triangles.len());
    if pieces.iter().any(is_flat) { pieces.iter().flat_map(groups).collect() } else { Vec::new() }
}

fn join(pieces: Vec<Mesh>) -> Mesh {
    let mut mesh = Mesh::default();
    for piece in pieces {
        let range = mesh.positions.len()..mesh.positions.len() + piece.positions.len();
        mesh.triangles.extend(
            piece.triangles.iter().map(|corners| corners.map(|at| at + range.start as u32)),
        );
        mesh.materials.resize(mesh.triangles.len(), piece.materials[0]);
        mesh.positions.extend(piece.positions);
        extend(&mut mesh.normals, &piece.normals, &range, Vec3::ZERO);
        extend(&mut mesh.tangents, &piece.tangents, &range, Vec4::X + Vec4::W);
        extend(&mut mesh.uvs[0], &piece.uvs[0], &range, Vec2::ZERO);
        extend(&mut mesh.uvs[1], &piece.uvs[1], &range, Vec2::ZERO);
        extend(&mut mesh.colors, &piece.colors, &range, WHITE);
    }
    Mesh { materials: soup::one_if_uniform(mesh.materials), ..mesh }
}

/// Once any piece has an attribute, the vertices of the others get `absent`.
fn extend<T: Copy>(all: &mut Vec<T>, piece: &[T], range: &std::ops::Range<usize>, absent: T) {
    if !all.is_empty() || !piece.is_empty() {
        all.resize(range.start, absent);
        all.extend_from_slice(piece);
        all.resize(range.end, absent);
    }
}
