//! Painted triangles, while they are fitted to a survey.

use super::paint::Paint;
use crate::Mesh;
use crate::dag::patch::Wedge;
use crate::dag::seen::model::Model;
use crate::dag::seen::palette::Palette;
use glam::{Vec2, Vec3A};

#[derive(Clone, Copy)]
pub(super) struct Corner {
    pub point: u32,
    pub material: u32,
    pub paint: Paint,
}

#[derive(Default)]
pub(super) struct Figure {
    pub positions: Vec<Vec3A>,
    pub corners: Vec<Corner>,
    /// Indices of corners.
    pub triangles: Vec<[u32; 3]>,
}

impl Corner {
    fn wedge(&self) -> Wedge {
        self.paint.wedge(self.point, self.material)
    }
}

impl Figure {
    pub fn model(&self, palette: &Palette) -> Model {
        let wedges = self.corners.iter().map(Corner::wedge).collect();
        Model::new(self.positions.clone(), wedges, self.triangles.clone(), palette)
    }

    /// `None` if it has no triangles.
    pub fn into_mesh(self) -> Option<Mesh> {
        self.triangles.first()?;
        let wedges: Vec<Wedge> = self.corners.iter().map(Corner::wedge).collect();
        let uvs = |set: usize| {
            let uvs = Vec::from_iter(wedges.iter().map(|wedge| wedge.uvs[set]));
            if uvs.iter().all(|&uv| uv == Vec2::ZERO) { Vec::new() } else { uvs }
        };
        Some(Mesh {
            positions: wedges.iter().map(|it| self.positions[it.point as usize].into()).collect(),
            normals: wedges.iter().map(|wedge| wedge.normal).collect(),
            uvs: [uvs(0), uvs(1)],
            colors: wedges.iter().map(|wedge| wedge.color).collect(),
            materials: self.triangles.iter().map(|it| wedges[it[0] as usize].material).collect(),
            triangles: self.triangles,
            ..Mesh::default()
        })
    }
}
