//! Faces that are written twice, back to back, with a look for each side.
//!
//! SketchUp and others export a face so. Drawing both sides of both would make them fight, so each
//! gets a one-sided material, and faces with no partner stay two-sided.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use glam::{DVec3, IVec3};
use rayon::prelude::*;
use vgeo_format::MaterialRecord;

use crate::clean::first_equal;
use crate::import::corners::GRAIN;
use crate::{Mesh, Scene};

/// cos 174°: the two sides of a warped quad may be cut along different diagonals.
const OPPOSITE: f64 = -0.995;
/// A point with more corners than this is not looked at; the triangles' other corners decide.
const MOST_CORNERS: usize = 128;
/// Fewer pairs than one in this many, by count and by area, are the flaps that scans have.
const FACES_PER_FLAP: f64 = 1000.0;

/// With `share_space`, no mesh has a transform, so a face's partner may be in another mesh.
pub fn choose_sides(scene: &mut Scene, share_space: bool) {
    let Scene { meshes, materials, .. } = scene;
    let has_looks = |mesh: &Mesh| !mesh.colors.is_empty() || !mesh.uvs[0].is_empty();
    if materials.len() <= 1 && !meshes.iter().any(has_looks) {
        return;
    }
    let together = if share_space { meshes.len().max(1) } else { 1 };
    let paired: Vec<Vec<bool>> = meshes.par_chunks(together).flat_map_iter(paired_faces).collect();
    if paired.iter().all(Vec::is_empty) {
        return;
    }

    // For each material, whether it has single faces, and paired ones.
    let mut has = vec![[false; 2]; materials.len()];
    for (mesh, paired) in meshes.iter().zip(&paired) {
        for face in 0..mesh.triangles.len() {
            let is_paired = paired.get(face) == Some(&true);
            has[mesh.material_of(face) as usize][usize::from(is_paired)] = true;
        }
    }
    let mut one_sided: Vec<u32> = (0..materials.len() as u32).collect();
    for (material, [has_single, _]) in has.into_iter().enumerate().filter(|(_, has)| has[1]) {
        if has_single {
            one_sided[material] = materials.len() as u32;
            materials.push(materials[material].clone());
        }
        materials[one_sided[material] as usize].record.flags &= !MaterialRecord::TWO_SIDED;
    }
    for (mesh, paired) in meshes.iter_mut().zip(paired).filter(|(_, paired)| !paired.is_empty()) {
        let material = |(face, is_paired): (usize, bool)| match mesh.material_of(face) {
            material if is_paired => one_sided[material as usize],
            material => material,
        };
        let materials = paired.into_iter().enumerate().map(material).collect();
        mesh.materials = crate::import::soup::one_if_uniform(materials);
    }
}

/// A corner of a triangle.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Corner {
    /// The first vertex at its position, counted through all meshes.
    point: u32,
    mesh: u32,
    face: u32,
    index: u8,
}

/// For each mesh, whether each face has another on its back; or nothing where none has.
fn paired_faces(meshes: &[Mesh]) -> Vec<Vec<bool>> {
    let mut corners = corners_at_folds(meshes);
    corners.par_sort_unstable();
    let backed_in = |point: &[Corner]| -> Vec<(u32, u32, bool)> {
        if point.len() > MOST_CORNERS {
            return point.iter().map(|corner| (corner.mesh, corner.face, false)).collect();
        }
        let sectors: Vec<Sector> = point.iter().map(|&corner| Sector::at(meshes, corner)).collect();
        let backed = point.iter().zip(&sectors);
        let backed = backed.filter(|(_, own)| sectors.iter().any(|other| own.is_backed_by(other)));
        backed.map(|(corner, _)| (corner.mesh, corner.face, true)).collect()
    };
    let at_points = corners.par_chunk_by(|a, b| a.point == b.point);
    let mut backed: Vec<_> = at_points.flat_map_iter(backed_in).collect();
    backed.par_sort_unstable();

    let area = |mesh: &Mesh, face: usize| mesh.area_normal(face).length();
    let (mut paired, mut count, mut paired_area) = (vec![Vec::new(); meshes.len()], 0, 0.0);
    for face in backed.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        if let [_, _, (mesh, face, true)] = *face {
            let (mesh, face) = (mesh as usize, face as usize);
            paired[mesh].resize(meshes[mesh].triangles.len(), false);
            paired[mesh][face] = true;
            (count, paired_area) = (count + 1, paired_area + area(&meshes[mesh], face));
        }
    }
    let faces = || meshes.iter().flat_map(|m| (0..m.triangles.len()).map(move |face| (m, face)));
    let all: usize = meshes.iter().map(|mesh| mesh.triangles.len()).sum();
    if count > 0
        && f64::from(count) * FACES_PER_FLAP < all as f64
        && paired_area * FACES_PER_FLAP < faces().map(|(mesh, face)| area(mesh, face)).sum()
    {
        paired.fill(Vec::new());
    }
    paired
}

/// The corners of the triangles whose points all have faces that look in opposite directions.
fn corners_at_folds(meshes: &[Mesh]) -> Vec<Corner> {
    let mut firsts = vec![0];
    meshes.iter().for_each(|mesh| firsts.push(firsts[firsts.len() - 1] + mesh.positions.len()));
    let mut keys = Vec::with_capacity(firsts[meshes.len()]);
    for mesh in meshes {
        // Meshes that touch have one origin; those that do not must not seem to.
        let salt = IVec3::from(mesh.origin.as_vec3().to_array().map(|at| at.to_bits() as i32));
        let key = |&position: &glam::Vec3| bytemuck::cast::<_, IVec3>(position + 0.0) ^ salt;
        keys.par_extend(mesh.positions.par_iter().with_min_len(GRAIN).map(key));
    }
    let points = first_equal(&keys);
    drop(keys);

    let faces = || {
        meshes.par_iter().enumerate().flat_map(|(mesh, own)| {
            let points = &points[firsts[mesh]..];
            let faces = own.triangles.par_iter().with_min_len(GRAIN).enumerate();
            faces.map(move |(face, vertices)| (mesh, face, vertices.map(|v| points[v as usize])))
        })
    };
    // Three bits for the axes that a face looks along, and three for those that it looks against.
    let facings: Vec<AtomicU8> = points.iter().map(|_| AtomicU8::new(0)).collect();
    faces().for_each(|(mesh, face, points)| {
        let normal = meshes[mesh].area_normal(face);
        let half = DVec3::splat(normal.abs().max_element() / 2.0);
        let bits = (normal.cmpgt(half).bitmask() | normal.cmplt(-half).bitmask() << 3) as u8;
        for facing in points.map(|point| &facings[point as usize]) {
            if bits & !facing.load(Relaxed) != 0 {
                facing.fetch_or(bits, Relaxed);
            }
        }
    });
    let is_fold = |&point: &u32| {
        let bits = facings[point as usize].load(Relaxed);
        bits & bits >> 3 != 0
    };
    let corners_of = |(mesh, face, points): (usize, usize, [u32; 3])| {
        let (mesh, face) = (mesh as u32, face as u32);
        [0, 1, 2].map(|index| Corner { point: points[usize::from(index)], mesh, face, index })
    };
    faces().filter(|face| face.2.iter().all(is_fold)).flat_map_iter(corners_of).collect()
}

/// The directions from a point into one triangle.
struct Sector {
    /// Unit vectors along its edges, counter-clockwise.
    sides: [DVec3; 2],
    normal: DVec3,
    look: (u32, Option<glam::Vec2>, Option<[u8; 4]>),
}

impl Sector {
    fn at(meshes: &[Mesh], corner: Corner) -> Self {
        let (mesh, face) = (&meshes[corner.mesh as usize], corner.face as usize);
        let vertex = |turn| mesh.triangles[face][(usize::from(corner.index) + turn) % 3] as usize;
        let position = |turn| mesh.positions[vertex(turn)].as_dvec3();
        let (uv, color) = (mesh.uvs[0].get(vertex(0)), mesh.colors.get(vertex(0)));
        Self {
            sides: [1, 2].map(|turn| (position(turn) - position(0)).normalize_or_zero()),
            normal: mesh.area_normal(face).normalize_or_zero(),
            look: (mesh.material_of(face), uv.copied(), color.copied()),
        }
    }

    /// Whether another look faces the other way along the middle of this sector.
    fn is_backed_by(&self, other: &Self) -> bool {
        const ROUNDING: f64 = -1e-6;
        let (middle, [first, second]) = (self.sides[0] + self.sides[1], other.sides);
        self.normal.dot(other.normal) < OPPOSITE
            && self.look != other.look
            && first.cross(middle).dot(other.normal) > ROUNDING
            && middle.cross(second).dot(other.normal) > ROUNDING
            && middle.dot(first + second) > 0.0
    }
}
