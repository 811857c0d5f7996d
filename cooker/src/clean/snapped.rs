//! A mesh on its lattice, while it is being repaired.

use super::seals::Placement;
use super::weld::first_equal;
use crate::Mesh;
use glam::{DVec3, IVec3};
use std::collections::HashSet;

pub(super) struct Snapped {
    pub mesh: Mesh,
    /// The lattice point of each vertex.
    pub points: Vec<IVec3>,
    /// For each vertex, the first one at the same point.
    pub weld: Vec<u32>,
    /// Points that must not move.
    pub pinned: HashSet<IVec3>,
    /// How far the surface lies from the source, in steps.
    pub error: f64,
}

impl Snapped {
    pub fn new(mesh: Mesh, placement: &Placement) -> Self {
        let (points, error, pinned) = placement.snap(&mesh);
        Self { weld: first_equal(&points), mesh, points, pinned, error }
    }

    /// A vertex's lattice point.
    pub fn at(&self, vertex: u32) -> DVec3 {
        self.points[vertex as usize].as_dvec3()
    }

    pub fn is_pinned(&self, vertex: u32) -> bool {
        self.pinned.contains(&self.points[vertex as usize])
    }

    /// Adds a vertex at the point of `place`, whose attributes lie `share` of the way between those
    /// of two others.
    pub fn add_vertex(&mut self, place: u32, between: [u32; 2], share: f32) -> u32 {
        fn add<T: Copy>(values: &mut Vec<T>, between: [u32; 2], blend: impl Fn(T, T) -> T) {
            if !values.is_empty() {
                values.push(blend(values[between[0] as usize], values[between[1] as usize]));
            }
        }
        let Self { mesh, points, weld, .. } = self;
        add(&mut mesh.normals, between, |a, b| a.lerp(b, share));
        add(&mut mesh.tangents, between, |a, b| a.lerp(b, share).with_w(a.w));
        mesh.uvs.iter_mut().for_each(|uvs| add(uvs, between, |a, b| a.lerp(b, share)));
        add(&mut mesh.colors, between, |a, b| {
            let [a, b] = [a, b].map(|color| glam::Vec4::from(color.map(f32::from)));
            (a.lerp(b, share) + 0.5).to_array().map(|channel| channel as u8)
        });
        mesh.positions.push(mesh.positions[place as usize]);
        points.push(points[place as usize]);
        weld.push(weld[place as usize]);
        points.len() as u32 - 1
    }

    /// Adds a triangle with the material and smoothing group of another.
    pub fn add_triangle(&mut self, vertices: [u32; 3], like: usize) {
        let mesh = &mut self.mesh;
        mesh.triangles.push(vertices);
        mesh.smoothing_groups.extend(mesh.smoothing_groups.get(like).copied());
        if mesh.materials.len() > 1 {
            mesh.materials.push(mesh.materials[like]);
        }
    }
}
