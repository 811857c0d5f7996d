//! The geometry of an FBX mesh.

use super::{pose, vector};
use crate::Mesh;
use crate::import::color::{byte, unit};
use crate::import::error::Result;
use crate::import::polygon::Triangulator;
use crate::import::soup::{self, Channel, Mapping, Soup};

/// `materials` are those of the mesh's slots; faces of any other slot get `no_material`.
pub fn read(
    node: &ufbx::Node,
    mesh: &ufbx::Mesh,
    name: &str,
    materials: &[u32],
    no_material: u32,
) -> Result<Mesh> {
    let mut positions = pose::morphed_positions(mesh);
    let motions = pose::skin_motions(node, mesh);
    for (position, motion) in positions.iter_mut().zip(motions.iter().flatten()) {
        *position = motion.transform_point3(*position);
    }

    // Triangles of the file's polygon corners, by which every attribute is indexed.
    let mut corners = Vec::with_capacity(mesh.num_triangles);
    let mut triangle_materials = Vec::with_capacity(mesh.num_triangles);
    let mut triangulator = Triangulator::default();
    // Maya marks the faces that it does not draw as holes.
    let is_drawn = |&(index, _): &(usize, _)| mesh.face_hole.get(index) != Some(&true);
    for (index, face) in mesh.faces.iter().enumerate().filter(is_drawn) {
        let position = |corner: usize| {
            positions[mesh.vertex_indices[face.index_begin as usize + corner] as usize]
        };
        let triangles = triangulator.cut(face.num_indices as usize, position)?;
        corners.extend(
            triangles.iter().map(|triangle| triangle.map(|corner| face.index_begin + corner)),
        );
        let slot = mesh.face_material.get(index).copied().unwrap_or(0);
        triangle_materials
            .resize(corners.len(), materials.get(slot as usize).copied().unwrap_or(no_material));
    }
    let through = |indices: &[u32]| -> Vec<[u32; 3]> {
        let index = |corner: u32| indices.get(corner as usize).copied().unwrap_or(u32::MAX);
        let corners = corners.iter().filter(|_| !indices.is_empty());
        corners.map(|triangle| triangle.map(index)).collect()
    };

    let (normals, colors) = (&mesh.vertex_normal, &mesh.vertex_color);
    let color = |value: &ufbx::Vec4| {
        [value.x, value.y, value.z, value.w].map(|channel| byte(unit(channel as f32)))
    };
    let uvs = |set: &ufbx::UvSet| {
        let values = set.vertex_uv.values.iter().map(|uv| soup::flipped_uv(uv.x, uv.y));
        Channel::new(values.collect(), Mapping::Indexed(through(&set.vertex_uv.indices)))
    };
    let written: Vec<_> = normals.values.iter().map(vector).map(soup::normal).collect();
    let normals = match &motions {
        None => Channel::new(written, Mapping::Indexed(through(&normals.indices))),
        Some(motions) => {
            let turned = corners.as_flattened().iter().map(|&corner| {
                let index = normals.indices.get(corner as usize);
                let normal = index.and_then(|&index| written.get(index as usize));
                let motion = motions[mesh.vertex_indices[corner as usize] as usize];
                soup::turned_normal(motion.matrix3, normal.copied().unwrap_or_default())
            });
            Channel::new(turned.collect(), Mapping::Corner)
        }
    };
    let soup = Soup {
        triangles: through(&mesh.vertex_indices),
        normals,
        uvs: [0, 1].map(|set| mesh.uv_sets.get(set).map(uvs).unwrap_or_default()),
        colors: Channel::new(
            colors.values.iter().map(color).collect(),
            Mapping::Indexed(through(&colors.indices)),
        ),
        materials: triangle_materials,
        smoothing_groups: Vec::new(),
        positions,
    };
    drop(corners);
    Ok(soup.into_mesh(name.into()))
}
