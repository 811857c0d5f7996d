//! Triangles that are ready to be drawn.

use super::palette::Palette;
use crate::dag::patch::{Patch, Wedge};
use glam::{DAffine3, IVec3, Vec3A};
use vgeo_format::Cluster;

#[derive(Default)]
pub(in crate::dag) struct Model {
    pub positions: Vec<Vec3A>,
    pub wedges: Vec<Wedge>,
    /// Indices of wedges.
    pub triangles: Vec<[u32; 3]>,
    /// For each triangle, all that it takes to find its samples.
    pub(super) outlines: Vec<Outline>,
}

#[derive(Clone, Copy)]
pub(super) struct Outline {
    pub points: [u32; 3],
    pub is_two_sided: bool,
    /// It has no holes, and hides all that is behind it.
    pub is_solid: bool,
}

impl Model {
    pub fn of_patch(patch: &Patch, origin: IVec3, palette: &Palette) -> Self {
        let (wedges, triangles) = (patch.wedges.clone(), patch.triangles.clone());
        Self::new(patch.positions_from(origin), wedges, triangles, palette)
    }

    pub fn new(
        positions: Vec<Vec3A>,
        wedges: Vec<Wedge>,
        triangles: Vec<[u32; 3]>,
        palette: &Palette,
    ) -> Self {
        let mut model = Self { positions, wedges, triangles, outlines: Vec::new() };
        model.add_outlines(palette);
        model
    }

    fn add_outlines(&mut self, palette: &Palette) {
        for triangle in self.outlines.len()..self.triangles.len() {
            let corners = self.corners(triangle as u32);
            let finish = palette.finish(corners[0].material);
            self.outlines.push(Outline {
                points: corners.map(|wedge| wedge.point),
                is_two_sided: finish.is_two_sided,
                is_solid: finish.mask.is_none() && finish.opacity >= 1.0,
            });
        }
    }

    pub fn add(&mut self, cluster: &Cluster, model_from_lattice: &DAffine3, palette: &Palette) {
        let axes = model_from_lattice.matrix3;
        let is_mirrored = axes.determinant() < 0.0;
        let normal_matrix = axes.inverse().transpose();
        let first = self.wedges.len() as u32;
        for (vertex, point) in cluster.positions.iter().enumerate() {
            let wedge = Wedge::of(cluster, vertex, self.positions.len() as u32);
            let normal = (normal_matrix * wedge.normal.as_dvec3()).normalize_or_zero().as_vec3();
            self.wedges.push(Wedge { normal, ..wedge });
            self.positions.push(model_from_lattice.transform_point3(point.as_dvec3()).as_vec3a());
        }
        self.triangles.extend(cluster.triangles.iter().map(|triangle| {
            let [a, b, c] = triangle.map(|vertex| first + u32::from(vertex));
            if is_mirrored { [a, c, b] } else { [a, b, c] }
        }));
        self.add_outlines(palette);
    }

    #[inline]
    pub fn corners(&self, triangle: u32) -> [&Wedge; 3] {
        let [a, b, c] = self.triangles[triangle as usize];
        [&self.wedges[a as usize], &self.wedges[b as usize], &self.wedges[c as usize]]
    }
}
