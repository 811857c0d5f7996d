//! From a mesh as imported to one on a lattice, welded, closed where it seems to be, wound
//! consistently, with normals and without junk faces.

mod borders;
mod bulk;
mod cracks;
mod fans;
mod lattice;
mod layers;
mod mending;
mod normals;
mod seals;
mod sets;
mod slivers;
mod snapped;
mod validate;
mod weld;
mod winding;

pub(crate) use bulk::Bulk;
pub(crate) use seals::{Placement, place_on_lattices};
pub(crate) use sets::Sets;
pub(crate) use validate::validate;
pub(crate) use weld::first_equal;

use crate::{Material, Mesh};
use fans::{Blade, Fans, is_collapsed};
use glam::{IVec3, Vec3};
use normals::{CornerNormals, Smoothing};
use rayon::prelude::*;
use snapped::Snapped;
use std::collections::HashSet;

/// A mesh that is ready to be cut into clusters.
pub(crate) struct CleanMesh {
    /// The triangles and attributes; its positions are gone.
    pub source: Mesh,
    /// The lattice point of each vertex.
    pub points: Vec<IVec3>,
    /// For each vertex, the first one at the same point.
    pub weld: Vec<u32>,
    /// The triangles that are neither collapsed nor copies.
    pub kept: Vec<u32>,
    /// Points that no level may move.
    pub pinned: HashSet<IVec3>,
    /// How far the points lie from the source, in steps.
    pub snap_error: f64,
    generated_normals: Option<CornerNormals>,
}

/// What a look at one vertex's fan turns up.
enum Finding {
    Copy(u32),
    OpenBorder(u32),
}

impl CleanMesh {
    pub fn new(mesh: Mesh, placement: &Placement, materials: &[Material]) -> Self {
        let mut snapped = Snapped::new(mesh, placement);
        let borders = mending::close_cracks(&mut snapped, placement.sizes);
        winding::make_consistent(&mut snapped, materials, borders.has_mixed_winding);
        drop(borders);
        let mut clean = Self::smooth(snapped, placement);
        if clean.lacks_tangents(materials) {
            let (snap_error, mut mesh) = (clean.snap_error, clean.into_mesh_with_normals());
            crate::generate_tangents(&mut mesh, materials);
            clean = Self { snap_error, ..Self::smooth(Snapped::new(mesh, placement), placement) };
        }
        clean.source.positions = Vec::new();
        clean.source.smoothing_groups = Vec::new();
        clean
    }

    pub fn corners(&self, triangle: u32) -> [IVec3; 3] {
        let [a, b, c] = self.source.triangles[triangle as usize];
        [self.points[a as usize], self.points[b as usize], self.points[c as usize]]
    }

    /// Equal for two corners of one vertex exactly when their normals are.
    pub fn normal_key(&self, corner: usize) -> u32 {
        self.generated_normals.as_ref().map_or(0, |normals| normals.packed(corner))
    }

    pub fn normal(&self, corner: usize) -> Vec3 {
        let vertex = self.source.triangles[corner / 3][corner % 3] as usize;
        let given = self.source.normals.get(vertex).and_then(|normal| normal.try_normalize());
        given.unwrap_or_else(|| normals::unpack(self.normal_key(corner)))
    }

    /// Stands in for slivers, generates normals, and finds the triangles to keep.
    fn smooth(mut snapped: Snapped, placement: &Placement) -> Self {
        let mut fans = Fans::new(&snapped.mesh.triangles, &snapped.weld);
        let vanished = slivers::vanished(&snapped.mesh, &snapped.weld, &fans);
        if !vanished.is_empty() {
            drop(fans);
            slivers::add_stand_ins(&mut snapped, &vanished, placement.lattice.step);
            fans = Fans::new(&snapped.mesh.triangles, &snapped.weld);
        }
        let Snapped { mesh, weld, .. } = &snapped;
        let generated_normals = CornerNormals::where_missing(mesh, weld, placement.lattice.step);
        let inspect =
            |vertex, fan: &mut Vec<Blade>, scratch: &mut (Smoothing, _), found: &mut Vec<_>| {
                fan.dedup_by(|later, first| {
                    let copy = (later.next, later.previous) == (first.next, first.previous)
                        && mesh.material_of(later.triangle()) == mesh.material_of(first.triangle());
                    if copy {
                        found.push(Finding::Copy(later.triangle() as u32));
                    }
                    copy
                });
                if let Some(normals) = &generated_normals {
                    normals.generate(mesh, fan, &mut scratch.0);
                }
                if placement.lock_borders {
                    fans::open_edges(fan, &mut scratch.1);
                    if !scratch.1.is_empty() {
                        found.push(Finding::OpenBorder(vertex));
                    }
                }
            };
        let findings = fans.gather(inspect);
        drop(fans);
        let Snapped { mesh, points, weld, mut pinned, error: snap_error } = snapped;
        let mut is_copy = vec![false; mesh.triangles.len()];
        for finding in findings {
            match finding {
                Finding::Copy(triangle) => is_copy[triangle as usize] = true,
                Finding::OpenBorder(vertex) => drop(pinned.insert(points[vertex as usize])),
            }
        }
        let is_kept = |&triangle: &u32| {
            let welded = mesh.triangles[triangle as usize].map(|v| weld[v as usize]);
            !is_copy[triangle as usize] && !is_collapsed(welded)
        };
        let kept = (0..mesh.triangles.len() as u32).into_par_iter().filter(is_kept).collect();
        Self { source: mesh, points, weld, kept, pinned, snap_error, generated_normals }
    }

    fn lacks_tangents(&self, materials: &[Material]) -> bool {
        let has_normal_map = |material: u32| {
            materials.get(material as usize).is_some_and(|material| {
                let slot = material.record.textures[vgeo_format::TextureRole::Normal as usize];
                slot.texture != vgeo_format::TextureSlot::NO_TEXTURE
            })
        };
        let mesh = &self.source;
        (mesh.tangents.is_empty() || mesh.tangents.par_iter().any(|t| t.truncate() == Vec3::ZERO))
            && mesh.uvs.iter().any(|uvs| !uvs.is_empty())
            && (0..mesh.materials.len().max(1)).any(|t| has_normal_map(mesh.material_of(t)))
    }

    /// The source, with a vertex for each normal that was generated.
    fn into_mesh_with_normals(self) -> Mesh {
        if self.generated_normals.is_none() {
            return self.source;
        }
        let corners = self.source.triangles.as_flattened();
        let key = |(corner, &vertex): (usize, &u32)| {
            IVec3::new(vertex as i32, self.normal_key(corner) as i32, 0)
        };
        let mut indices = first_equal(&corners.par_iter().enumerate().map(key).collect::<Vec<_>>());
        let (mut sources, mut normals) = (Vec::new(), Vec::new());
        for corner in 0..indices.len() {
            if indices[corner] as usize == corner {
                indices[corner] = sources.len() as u32;
                sources.push(corners[corner] as usize);
                normals.push(self.normal(corner));
            } else {
                indices[corner] = indices[indices[corner] as usize];
            }
        }
        fn pick<T: Copy>(values: &[T], sources: &[usize]) -> Vec<T> {
            sources.iter().filter_map(|&vertex| values.get(vertex).copied()).collect()
        }
        let mesh = self.source;
        Mesh {
            positions: pick(&mesh.positions, &sources),
            normals,
            uvs: [pick(&mesh.uvs[0], &sources), pick(&mesh.uvs[1], &sources)],
            colors: pick(&mesh.colors, &sources),
            triangles: indices.as_chunks().0.to_vec(),
            ..mesh
        }
    }
}
