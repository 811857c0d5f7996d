//! Making OBJ, PLY, STL and FBX files look as they do in the tools that write them.

use vgeo_format::MaterialRecord;

use super::{BASE_COLOR, MASK, has_texture};
use crate::import::color::WHITE;
use crate::import::corners::{self, Corner};
use crate::{Mesh, Scene};

/// A texture wins over vertex colours and a grey factor; vertex colours win over any factor.
pub fn choose_colors(scene: &mut Scene) {
    let Scene { meshes, materials, .. } = scene;
    let is_textured: Vec<bool> =
        materials.iter().map(|material| has_texture(&material.record, BASE_COLOR)).collect();
    let mut is_painted = vec![false; materials.len()];
    for mesh in meshes.iter_mut().filter(|mesh| !mesh.colors.is_empty()) {
        if !mesh.uvs[0].is_empty() {
            drop_colors_under_textures(mesh, &is_textured);
        }
        for (index, triangle) in
            mesh.triangles.iter().enumerate().filter(|_| !mesh.colors.is_empty())
        {
            let is_painted = &mut is_painted[mesh.material_of(index) as usize];
            *is_painted = *is_painted
                || triangle.iter().any(|&at| mesh.colors[at as usize][..3] != WHITE[..3]);
            if *is_painted && mesh.materials.len() <= 1 {
                break;
            }
        }
    }
    for ((material, is_textured), is_painted) in
        materials.iter_mut().zip(is_textured).zip(is_painted)
    {
        let record = &mut material.record;
        let [red, green, blue, _] = record.base_color;
        let is_grey = red.max(green).max(blue) - red.min(green).min(blue) < 0.02;
        if is_painted || (is_textured && is_grey) {
            record.base_color[..3].fill(1.0);
        }
        if !is_textured && !has_texture(record, MASK) {
            record.flags &= !MaterialRecord::MASKED;
        }
    }
}

fn drop_colors_under_textures(mesh: &mut Mesh, is_textured: &[bool]) {
    let is_under_texture: Vec<bool> =
        mesh.materials.iter().map(|&material| is_textured[material as usize]).collect();
    if !is_under_texture.contains(&false) {
        mesh.colors = Vec::new();
    } else if is_under_texture.contains(&true) {
        let is_hidden = |corner: Corner| is_under_texture[corner.number as usize / 3];
        let vertices = corners::share(mesh.triangles.as_flattened_mut(), is_hidden);
        let color = |&corner: &Corner| {
            if is_hidden(corner) { WHITE } else { mesh.colors[corner.position as usize] }
        };
        mesh.colors = vertices.iter().map(color).collect();
        mesh.positions = pick(&mesh.positions, &vertices);
        mesh.normals = pick(&mesh.normals, &vertices);
        mesh.uvs = mesh.uvs.each_ref().map(|uvs| pick(uvs, &vertices));
    }
}

fn pick<T: Copy>(values: &[T], vertices: &[Corner]) -> Vec<T> {
    vertices.iter().filter_map(|corner| values.get(corner.position as usize).copied()).collect()
}
