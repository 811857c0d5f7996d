//! A cooked model's triangles and material, as Bevy's meshlets.

use bevy::asset::saver::{AssetSaver, SavedAsset};
use bevy::mesh::{Indices, PrimitiveTopology};
use bevy::pbr::experimental::meshlet::{
    MESHLET_DEFAULT_VERTEX_POSITION_QUANTIZATION_FACTOR, MeshletMesh, MeshletMeshSaver,
};
use bevy::prelude::*;
use bevy_vgeo::vgeo::format::Reader;
use bevy_vgeo::vgeo::format::cut::{Detail, SceneCut};
use std::path::{Path, PathBuf};

/// Returns the file of meshlets, which is named by the model's content.
pub fn build(model: &Path, reader: &Reader, fitted: Transform) -> Result<PathBuf> {
    let path = model.with_file_name(format!("{}.meshlet_mesh", reader.content_hash()));
    if path.exists() {
        return Ok(path);
    }
    let full = SceneCut::new(reader.tables(), Detail::Full).to_mesh(reader)?;
    let positions = full.positions.iter().map(|at| fitted * Vec3::from(at.as_vec3().to_array()));
    let mut mesh = Mesh::new(PrimitiveTopology::TriangleList, default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, Vec::from_iter(positions))
        .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, vec![Vec2::ZERO; full.positions.len()])
        .with_inserted_indices(Indices::U32(full.triangles.into_flattened()));
    // Bevy's default weights, by angle, leave out triangles as small as a scan's.
    mesh.compute_area_weighted_normals();

    let meshlets =
        MeshletMesh::from_mesh(&mesh, MESHLET_DEFAULT_VERTEX_POSITION_QUANTIZATION_FACTOR)?;
    let mut bytes = Vec::new();
    bevy::tasks::block_on(MeshletMeshSaver.save(
        &mut bytes,
        SavedAsset::from_asset(&meshlets),
        &(),
        default(),
    ))?;
    std::fs::write(&path, bytes)?;
    Ok(path)
}

pub fn material(reader: &Reader) -> StandardMaterial {
    let record = &reader.tables().materials[0];
    StandardMaterial {
        base_color: LinearRgba::from_f32_array(record.base_color).into(),
        perceptual_roughness: record.roughness,
        metallic: record.metallic,
        ..default()
    }
}
