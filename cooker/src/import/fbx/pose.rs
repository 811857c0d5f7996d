//! The shape that blend shapes and a skin give an FBX mesh. It is baked in, since nothing animates.

use glam::{DAffine3, DVec3};

use super::{affine, vector};

/// The positions with the blend shapes added at their weights.
pub fn morphed_positions(mesh: &ufbx::Mesh) -> Vec<DVec3> {
    let mut positions = mesh.vertices.to_vec();
    for blend in mesh.blend_deformers.iter() {
        ufbx::add_blend_vertex_offsets(blend, &mut positions, 1.0);
    }
    positions.iter().map(vector).collect()
}

/// How the joints move each vertex, within the space of the mesh at `node`. `None` without a skin.
pub fn skin_motions(node: &ufbx::Node, mesh: &ufbx::Mesh) -> Option<Vec<DAffine3>> {
    let skin = mesh.skin_deformers.first()?;
    let mesh_from_world =
        Some(affine(&node.geometry_to_world).inverse()).filter(DAffine3::is_finite)?;
    let motion = |vertex| match vertex < skin.vertices.len() {
        true => {
            mesh_from_world * affine(&skin.get_skin_vertex_matrix(vertex, &node.geometry_to_world))
        }
        false => DAffine3::IDENTITY,
    };
    Some((0..mesh.vertices.len()).map(motion).collect())
}
