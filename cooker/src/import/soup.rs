//! Geometry as OBJ, PLY, STL and FBX hold it, and the meshes made from it.

use std::ops::Range;

use glam::{DMat3, DVec3, Vec2, Vec3};
use rayon::prelude::*;

use super::color::WHITE;
use super::corners::{self, Corner, GRAIN};
use super::recentre::{self, Bounds};
use crate::Mesh;
use crate::clean::Bulk;

/// Triangles over double-precision positions, with attributes that are indexed apart.
#[derive(Default)]
pub struct Soup {
    pub positions: Vec<DVec3>,
    pub triangles: Vec<[u32; 3]>,
    pub normals: Channel<Vec3>,
    pub uvs: [Channel<Vec2>; 2],
    pub colors: Channel<[u8; 4]>,
    /// As [`Mesh::materials`].
    pub materials: Vec<u32>,
    /// As [`Mesh::smoothing_groups`].
    pub smoothing_groups: Vec<u32>,
}

/// One attribute; absent when it has no values.
#[derive(Default)]
pub struct Channel<T> {
    pub values: Vec<T>,
    pub mapping: Mapping,
}

/// Which of a channel's values a corner has.
#[derive(Default)]
pub enum Mapping {
    #[default]
    Position,
    Triangle,
    Corner,
    /// An index past the values stands for none.
    Indexed(Vec<[u32; 3]>),
}

/// The triangles of one mesh.
pub struct Part {
    pub name: String,
    pub triangles: Vec<Range<usize>>,
}

impl<T: Copy + PartialEq + Send + Sync> Channel<T> {
    pub fn new(values: Vec<T>, mapping: Mapping) -> Self {
        Self { values, mapping }
    }

    #[inline]
    fn get(&self, Corner { position, number }: Corner) -> Option<T> {
        let index = match &self.mapping {
            Mapping::Position => position,
            Mapping::Triangle => number / 3,
            Mapping::Corner => number,
            Mapping::Indexed(indices) => *indices.as_flattened().get(number as usize)?,
        };
        self.values.get(index as usize).copied()
    }

    fn has_seams(&self) -> bool {
        !self.values.is_empty() && !matches!(self.mapping, Mapping::Position)
    }

    /// The value of each vertex, or nothing if all are `absent`.
    fn gather(&self, vertices: &[Corner], absent: T) -> Vec<T> {
        let values =
            vertices.par_iter().with_min_len(GRAIN).map(|&at| self.get(at).unwrap_or(absent));
        let is_used = !self.values.is_empty() && values.clone().any(|value| value != absent);
        if is_used { values.collect() } else { Vec::new() }
    }
}

impl Soup {
    pub fn into_mesh(mut self, name: String) -> Mesh {
        let triangles = std::mem::take(&mut self.triangles);
        let origin = recentre::origins(&[self.bounds(&[&triangles])])[0];
        let mesh = self.share_vertices(triangles, origin, |triangle| triangle);
        Mesh {
            name,
            materials: one_if_uniform(self.materials),
            smoothing_groups: self.smoothing_groups,
            ..mesh
        }
    }

    /// `parts` hold every triangle once.
    pub fn into_meshes(self, mut parts: Vec<Part>) -> Vec<Mesh> {
        if parts.len() == 1 {
            return vec![self.into_mesh(parts.remove(0).name)];
        }
        let bounds = |part: &Part| {
            let runs = part.triangles.iter().map(|range| &self.triangles[range.clone()]);
            self.bounds(&runs.collect::<Vec<_>>())
        };
        let origins = recentre::origins(&parts.par_iter().map(bounds).collect::<Vec<_>>());
        let mesh = |(part, origin): (Part, DVec3)| {
            let members: Vec<u32> =
                part.triangles.into_iter().flatten().map(|at| at as u32).collect();
            let triangles = pick(&self.triangles, &members);
            Mesh {
                name: part.name,
                materials: one_if_uniform(pick(&self.materials, &members)),
                smoothing_groups: pick(&self.smoothing_groups, &members),
                ..self.share_vertices(triangles, origin, |triangle| members[triangle as usize])
            }
        };
        parts.into_par_iter().zip(origins).map(mesh).map(crate::paging::page_out).collect()
    }

    /// Without what lies far from the rest, so that the origin is near the detail.
    fn bounds(&self, runs: &[&[[u32; 3]]]) -> Bounds {
        let position = |vertex: u32| self.positions[vertex as usize];
        let count = runs.iter().map(|run| run.len()).sum();
        let bulk = Bulk::of(runs.iter().copied().flatten(), count, position);
        let corners = runs.par_iter().flat_map(|run| run.as_flattened()).map(|&at| position(at));
        Bounds::of(corners.filter(|&at| recentre::is_finite(at) && !bulk.is_outlier(at)))
    }

    /// `in_soup` gives the soup's number for each of `triangles`.
    fn share_vertices(
        &self,
        mut triangles: Vec<[u32; 3]>,
        origin: DVec3,
        in_soup: impl Fn(u32) -> u32 + Sync,
    ) -> Mesh {
        let in_soup = |corner: Corner| Corner {
            number: in_soup(corner.number / 3) * 3 + corner.number % 3,
            ..corner
        };
        let attributes = |corner| {
            let corner = in_soup(corner);
            let normal = self.normals.get(corner).unwrap_or_default();
            let uvs = self.uvs.each_ref().map(|uvs| uvs.get(corner).unwrap_or_default());
            let color = self.colors.get(corner).unwrap_or(WHITE);
            (bytemuck::cast::<_, [u32; 3]>(normal), bytemuck::cast::<_, [u32; 4]>(uvs), color)
        };
        let indices = triangles.as_flattened_mut();
        let has_seams = self.normals.has_seams()
            || self.colors.has_seams()
            || self.uvs.iter().any(Channel::has_seams);
        let mut vertices = if has_seams {
            corners::share(indices, attributes)
        } else {
            corners::share(indices, |_| ())
        };
        vertices.par_iter_mut().with_min_len(GRAIN).for_each(|corner| *corner = in_soup(*corner));
        let narrow =
            |corner: &Corner| recentre::narrow(self.positions[corner.position as usize], origin);
        triangles.shrink_to_fit();
        Mesh {
            origin,
            positions: vertices.par_iter().with_min_len(GRAIN).map(narrow).collect(),
            normals: self.normals.gather(&vertices, Vec3::ZERO),
            uvs: self.uvs.each_ref().map(|uvs| uvs.gather(&vertices, Vec2::ZERO)),
            colors: self.colors.gather(&vertices, WHITE),
            triangles,
            ..Mesh::default()
        }
    }
}

/// The values of some triangles, from a list that has one for each, one for all, or none.
fn pick<T: Copy + Send + Sync>(values: &[T], members: &[u32]) -> Vec<T> {
    match values {
        [] | [_] => values.to_vec(),
        _ => members.par_iter().with_min_len(GRAIN).map(|&at| values[at as usize]).collect(),
    }
}

pub fn one_if_uniform(materials: Vec<u32>) -> Vec<u32> {
    match materials.first() {
        Some(&first) if materials.iter().all(|&material| material == first) => vec![first],
        _ => materials,
    }
}

/// A unit normal, or zero, which has one generated in its place.
pub fn normal(written: DVec3) -> Vec3 {
    written.normalize_or_zero().as_vec3()
}

/// The normal of a surface that `linear` has moved.
pub fn turned_normal(linear: DMat3, before: Vec3) -> Vec3 {
    normal(linear.inverse().transpose() * before.as_dvec3())
}

/// A UV from a format whose v runs up.
pub fn flipped_uv(u: f64, v: f64) -> Vec2 {
    Some(Vec2::new(u as f32, (1.0 - v) as f32)).filter(|uv| uv.is_finite()).unwrap_or_default()
}
