//! MikkTSpace tangents, the frame that glTF's normal maps are baked in.

use crate::{Material, Mesh};
use glam::{Mat2, Vec3, Vec4};
use rayon::prelude::*;
use vgeo_format::{TextureRole, TextureSlot};

/// MikkTSpace is serial and takes some hundred bytes a triangle, so it is given slabs of this size.
const SLAB_TRIANGLES: usize = 1 << 15;

/// Gives tangents to the triangles that have a normal texture and lack them.
///
/// They follow the UVs that the texture is read with, its transform included. A vertex whose
/// corners disagree, as on the seam of mirrored UVs, is split.
pub fn generate_tangents(mesh: &mut Mesh, materials: &[Material]) {
    generate_in_slabs(mesh, materials, SLAB_TRIANGLES);
}

fn generate_in_slabs(mesh: &mut Mesh, materials: &[Material], slab_triangles: usize) {
    if materials.iter().all(|material| normal_slot(material).texture == TextureSlot::NO_TEXTURE) {
        return;
    }
    let face_of = |triangle: usize| {
        let material = mesh.material_of(triangle);
        let slot = normal_slot(materials.get(material as usize)?);
        let corners = mesh.triangles[triangle].map(|vertex| vertex as usize);
        let usable = mesh.uvs.get(usize::from(slot.uv_set))?.len().min(mesh.positions.len());
        let lacks = |&v: &usize| mesh.tangents.get(v).is_none_or(|t| t.truncate() == Vec3::ZERO);
        let is_wanted = slot.texture != TextureSlot::NO_TEXTURE
            && corners.iter().all(|&vertex| vertex < usable)
            && corners.iter().any(lacks);
        is_wanted.then_some(Face { triangle: triangle as u32, material })
    };
    let faces: Vec<Face> = (0..mesh.triangles.len()).into_par_iter().filter_map(face_of).collect();
    if faces.is_empty() {
        return;
    }
    let normals = normals(mesh, &faces);
    let borders = Borders::new(mesh, &faces, slab_triangles);
    let solve = |(index, faces)| {
        let mut slab = Slab {
            mesh,
            materials,
            normals: &normals,
            borders: &borders,
            index,
            faces,
            found: vec![],
        };
        bevy_mikktspace::generate_tangents(&mut slab).map(|()| slab.found).unwrap_or_default()
    };
    let found: Vec<_> = borders.deal(mesh, &faces).into_par_iter().enumerate().map(solve).collect();
    store(mesh, found.into_iter().flatten());
}

fn normal_slot(material: &Material) -> &TextureSlot {
    &material.record.textures[TextureRole::Normal as usize]
}

#[derive(Clone, Copy)]
struct Face {
    triangle: u32,
    material: u32,
}

/// The mesh's normals, with smooth ones standing in for those that cleaning will generate.
fn normals(mesh: &Mesh, faces: &[Face]) -> Vec<Vec3> {
    let mut normals = vec![Vec3::ZERO; mesh.positions.len()];
    for face in faces {
        let corners = mesh.triangles[face.triangle as usize].map(|vertex| vertex as usize);
        let [a, b, c] = corners.map(|vertex| mesh.positions[vertex]);
        corners.into_iter().for_each(|vertex| normals[vertex] += (b - a).cross(c - a));
    }
    for (vertex, normal) in normals.iter_mut().enumerate() {
        let given = mesh.normals.get(vertex).and_then(|normal| normal.try_normalize());
        *normal = given.unwrap_or(normal.normalize_or(Vec3::Z));
    }
    normals
}

/// Planes that deal vertices into slabs. A tangent depends only on the triangles around its
/// position, and a slab has all of those, so the split does not show.
struct Borders(Vec<f32>);

impl Borders {
    /// Oblique, so that no flat part of a model lies in one plane.
    const ACROSS: Vec3 = Vec3::new(0.67, 0.53, 0.41);

    fn new(mesh: &Mesh, faces: &[Face], slab_triangles: usize) -> Self {
        let first_corner = |face: &Face| mesh.triangles[face.triangle as usize][0] as usize;
        let height = |face| mesh.positions[first_corner(face)].dot(Self::ACROSS);
        let mut heights: Vec<f32> = faces.iter().map(height).collect();
        heights.par_sort_unstable_by(f32::total_cmp);
        Self(heights.into_iter().step_by(slab_triangles).skip(1).collect())
    }

    fn slab_of(&self, position: Vec3) -> usize {
        self.0.partition_point(|&border| border <= position.dot(Self::ACROSS))
    }

    /// The faces that touch each slab.
    fn deal(&self, mesh: &Mesh, faces: &[Face]) -> Vec<Vec<Face>> {
        let mut slabs = vec![Vec::new(); self.0.len() + 1];
        for &face in faces {
            let corners = mesh.triangles[face.triangle as usize];
            let touched = corners.map(|vertex| self.slab_of(mesh.positions[vertex as usize]));
            for corner in (0..3).filter(|&corner| !touched[..corner].contains(&touched[corner])) {
                slabs[touched[corner]].push(face);
            }
        }
        slabs
    }
}

/// A triangle, one of its corners, and the tangent there.
type Corner = (u32, u8, [f32; 4]);

struct Slab<'a> {
    mesh: &'a Mesh,
    materials: &'a [Material],
    normals: &'a [Vec3],
    borders: &'a Borders,
    index: usize,
    faces: Vec<Face>,
    found: Vec<Corner>,
}

impl Slab<'_> {
    fn vertex(&self, face: usize, corner: usize) -> usize {
        self.mesh.triangles[self.faces[face].triangle as usize][corner] as usize
    }
}

impl bevy_mikktspace::Geometry for Slab<'_> {
    fn num_faces(&self) -> usize {
        self.faces.len()
    }

    fn num_vertices_of_face(&self, _face: usize) -> usize {
        3
    }

    fn position(&self, face: usize, corner: usize) -> [f32; 3] {
        self.mesh.positions[self.vertex(face, corner)].into()
    }

    fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
        self.normals[self.vertex(face, corner)].into()
    }

    /// Bakers have v running up, and so has a normal map's green.
    fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
        let slot = normal_slot(&self.materials[self.faces[face].material as usize]);
        let uv = self.mesh.uvs[usize::from(slot.uv_set)][self.vertex(face, corner)];
        let turn = Mat2::from_cols(slot.transform[0].into(), slot.transform[1].into());
        let uv = if turn.determinant().is_normal() { turn * uv } else { uv };
        [uv.x, 0.0 - uv.y]
    }

    fn set_tangent(
        &mut self,
        space: Option<bevy_mikktspace::TangentSpace>,
        face: usize,
        corner: usize,
    ) {
        if let Some(space) = space
            && self.borders.slab_of(self.position(face, corner).into()) == self.index
        {
            self.found.push((self.faces[face].triangle, corner as u8, space.tangent_encoded()));
        }
    }
}

fn store(mesh: &mut Mesh, corners: impl Iterator<Item = Corner>) {
    mesh.tangents.resize(mesh.positions.len(), Vec4::ZERO);
    let mut copies = std::collections::HashMap::new();
    for (triangle, corner, tangent) in corners.filter(|corner| Vec4::from(corner.2).is_finite()) {
        let vertex = mesh.triangles[triangle as usize][usize::from(corner)] as usize;
        if mesh.tangents[vertex].truncate() == Vec3::ZERO {
            mesh.tangents[vertex] = tangent.into();
        } else if mesh.tangents[vertex] != tangent.into() {
            let copy = copies.entry((vertex, tangent.map(f32::to_bits))).or_insert_with(|| {
                mesh.tangents.push(tangent.into());
                mesh.positions.push(mesh.positions[vertex]);
                mesh.normals.extend(mesh.normals.get(vertex).copied());
                mesh.colors.extend(mesh.colors.get(vertex).copied());
                mesh.uvs.iter_mut().for_each(|uvs| uvs.extend(uvs.get(vertex).copied()));
                mesh.positions.len() as u32 - 1
            });
            mesh.triangles[triangle as usize][usize::from(corner)] = *copy;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use glam::Vec2;

    fn bumpy() -> Material {
        let mut material = Material::default();
        material.record.textures[TextureRole::Normal as usize].texture = 0;
        material
    }

    /// A bumpy sheet facing +Z whose texture is mirrored about x = 0, with its top toward +Y.
    fn mirrored_sheet() -> Mesh {
        let points = (0..81).map(|at| Vec2::new((at % 9) as f32 - 4.0, (at / 9) as f32));
        let quads = (0..72).filter(|at| at % 9 < 8);
        Mesh {
            positions: points.clone().map(|p| p.extend(0.1 * (p.x * p.y).sin())).collect(),
            uvs: [points.map(|p| Vec2::new(p.x.abs(), -p.y)).collect(), Vec::new()],
            triangles: quads
                .flat_map(|at| [[at, at + 1, at + 10], [at, at + 10, at + 9]])
                .collect(),
            ..Default::default()
        }
    }

    fn corner_tangents(mesh: &Mesh) -> Vec<Vec4> {
        mesh.triangles.as_flattened().iter().map(|&vertex| mesh.tangents[vertex as usize]).collect()
    }

    #[test]
    fn tangents_follow_u_and_split_where_it_is_mirrored() {
        let mut mesh = mirrored_sheet();
        generate_tangents(&mut mesh, &[bumpy()]);
        assert_eq!((mesh.positions.len(), mesh.uvs[0].len()), (90, 90));
        for (corners, tangents) in mesh.triangles.iter().zip(corner_tangents(&mesh).chunks(3)) {
            let side = corners.iter().map(|&v| mesh.positions[v as usize].x).sum::<f32>().signum();
            for tangent in tangents {
                assert!(tangent.x * side > 0.9);
                assert!((Vec3::Z.cross(tangent.truncate()) * tangent.w).y > 0.9);
            }
        }
    }

    #[test]
    fn slabs_do_not_show_in_the_tangents() {
        let materials = [bumpy()];
        let (mut whole, mut sliced) = (mirrored_sheet(), mirrored_sheet());
        generate_tangents(&mut whole, &materials);
        generate_in_slabs(&mut sliced, &materials, 10);
        assert_eq!(corner_tangents(&whole), corner_tangents(&sliced));
    }

    #[test]
    fn a_texture_transform_turns_the_tangents_as_the_same_change_of_the_uvs_does() {
        for linear in [Mat2::from_angle(2.0), Mat2::from_diagonal(Vec2::new(-2.0, 0.5))] {
            let (mut transformed, mut baked, mut material) =
                (mirrored_sheet(), mirrored_sheet(), bumpy());
            material.record.textures[TextureRole::Normal as usize].transform[..2]
                .copy_from_slice(&linear.to_cols_array_2d());
            generate_tangents(&mut transformed, &[material]);
            baked.uvs[0].iter_mut().for_each(|uv| *uv = linear * *uv);
            generate_tangents(&mut baked, &[bumpy()]);
            assert_eq!(corner_tangents(&transformed), corner_tangents(&baked));
        }
    }
}
