//! The mesh that every generator returns.

use std::collections::HashMap;

use glam::{Affine3A, Vec2, Vec3};
use rayon::prelude::*;

/// Indexed triangles. A vertex attribute is empty or has one value for each position.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    /// Positions.
    pub positions: Vec<Vec3>,
    /// Unit normals.
    pub normals: Vec<Vec3>,
    /// Texture coordinates, with v running down as in glTF.
    pub uvs: Vec<Vec2>,
    /// sRGB colours with linear alpha.
    pub colors: Vec<[u8; 4]>,
    /// Counter-clockwise triangles.
    pub triangles: Vec<[u32; 3]>,
    /// A material for each triangle, or empty for material 0.
    pub materials: Vec<u32>,
}

impl Mesh {
    /// Adds smooth normals, weighted by area.
    pub fn with_normals(mut self) -> Self {
        let mut normals = vec![Vec3::ZERO; self.positions.len()];
        for triangle in &self.triangles {
            let [a, b, c] = triangle.map(|vertex| self.positions[vertex as usize]);
            let normal = (b - a).cross(c - a);
            for &vertex in triangle {
                normals[vertex as usize] += normal;
            }
        }
        normals.par_iter_mut().for_each(|normal| *normal = normal.normalize_or(Vec3::Y));
        self.normals = normals;
        self
    }

    /// Gives each vertex the sRGB colour, from 0 to 1, of its position.
    pub fn with_colors(mut self, paint: impl Fn(Vec3) -> Vec3 + Sync) -> Self {
        self.colors = self.positions.par_iter().map(|&point| opaque(paint(point))).collect();
        self
    }

    /// Gives every triangle one material.
    pub fn with_material(mut self, material: u32) -> Self {
        self.materials = vec![material; self.triangles.len()];
        self
    }

    /// The same surface with three vertices of its own for each triangle, and flat normals.
    pub fn flat_shaded(&self) -> Self {
        let apart = (0..self.triangles.len() as u32).map(|t| [3 * t, 3 * t + 1, 3 * t + 2]);
        let mesh = self.gather(self.triangles.as_flattened(), apart.collect());
        Self { materials: self.materials.clone(), ..mesh }.with_normals()
    }

    /// New triangles over a selection of the vertices.
    pub(crate) fn gather(&self, vertices: &[u32], triangles: Vec<[u32; 3]>) -> Self {
        fn pick<T: Copy>(values: &[T], vertices: &[u32]) -> Vec<T> {
            vertices.iter().filter_map(|&vertex| values.get(vertex as usize).copied()).collect()
        }
        Self {
            positions: pick(&self.positions, vertices),
            normals: pick(&self.normals, vertices),
            uvs: pick(&self.uvs, vertices),
            colors: pick(&self.colors, vertices),
            triangles,
            materials: Vec::new(),
        }
    }

    /// Applies a transform that does not mirror.
    pub fn transformed(mut self, transform: Affine3A) -> Self {
        let for_normals = transform.matrix3.inverse().transpose();
        self.positions.iter_mut().for_each(|point| *point = transform.transform_point3(*point));
        self.normals.iter_mut().for_each(|normal| *normal = (for_normals * *normal).normalize());
        self
    }

    /// Adds another mesh, which must have the same attributes.
    pub fn append(&mut self, other: &Mesh) {
        let first = self.positions.len() as u32;
        if !(self.materials.is_empty() && other.materials.is_empty()) {
            self.materials.resize(self.triangles.len(), 0);
            self.materials.extend(&other.materials);
            self.materials.resize(self.triangles.len() + other.triangles.len(), 0);
        }
        self.positions.extend(&other.positions);
        self.normals.extend(&other.normals);
        self.uvs.extend(&other.uvs);
        self.colors.extend(&other.colors);
        self.triangles.extend(other.triangles.iter().map(|corners| corners.map(|v| v + first)));
    }

    /// The least and greatest corner of the bounding box.
    pub fn bounds(&self) -> (Vec3, Vec3) {
        let empty = (Vec3::INFINITY, Vec3::NEG_INFINITY);
        self.positions.iter().fold(empty, |(min, max), &point| (min.min(point), max.max(point)))
    }

    /// The edges that no triangle runs along the other way, with vertices compared by position.
    pub fn open_edges(&self) -> usize {
        let mut balance = HashMap::<_, i32>::new();
        for triangle in &self.triangles {
            let [a, b, c] = triangle
                .map(|vertex| (self.positions[vertex as usize] + 0.0).to_array().map(f32::to_bits));
            for (from, to) in [(a, b), (b, c), (c, a)] {
                *balance.entry((from.min(to), from.max(to))).or_default() += from.cmp(&to) as i32;
            }
        }
        balance.values().map(|count| count.unsigned_abs() as usize).sum()
    }
}

impl FromIterator<Mesh> for Mesh {
    fn from_iter<I: IntoIterator<Item = Mesh>>(parts: I) -> Self {
        let mut whole = Self::default();
        parts.into_iter().for_each(|part| whole.append(&part));
        whole
    }
}

/// Bytes for a colour whose channels run from 0 to 1.
pub(crate) fn opaque(color: Vec3) -> [u8; 4] {
    color.extend(1.0).to_array().map(|channel| (channel * 255.0 + 0.5) as u8)
}
