//! Generates missing normals: smooth across gentle edges, split at creases.

use super::Sets;
use super::fans::Blade;
use crate::Mesh;
use glam::{Vec2, Vec3, Vec3A, Vec3Swizzles};
use rayon::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// cos 32°: a hard-surface part keeps its chamfers, and a twelve-sided cylinder is round.
const HARD_SURFACE_CREASE: f32 = 0.848;
/// cos 80°: on a scan a lesser angle is noise.
const SCAN_CREASE: f32 = 0.174;
/// cos 0.05°.
const COPLANAR: f32 = 0.999_999_6;
/// In a tessellated solid at least one edge in this many lies within a flat face.
const EDGES_PER_COPLANAR: usize = 8;

/// A normal for each corner of a mesh, in 32 bits.
pub(crate) struct CornerNormals {
    packed: Vec<AtomicU32>,
    crease: f32,
    /// Brings edges to a size whose fourth power fits an `f32`.
    scale: f32,
}

/// A fan's faces, and which of them are smooth together.
#[derive(Default)]
pub(crate) struct Smoothing {
    normals: Vec<Vec3A>,
    sums: Vec<Vec3A>,
    sets: Sets,
}

pub(crate) fn is_usable(normal: Vec3) -> bool {
    normal.try_normalize().is_some()
}

impl CornerNormals {
    /// `None` where the source has every normal.
    pub fn where_missing(mesh: &Mesh, weld: &[u32], step: f64) -> Option<Self> {
        if !mesh.normals.is_empty() && mesh.normals.par_iter().all(|&n| is_usable(n)) {
            return None;
        }
        let scale = (1.0 / (step * 4096.0)) as f32;
        let crease = match is_hard_surface(mesh, weld, scale) {
            true => HARD_SURFACE_CREASE,
            false => SCAN_CREASE,
        };
        let corners = (0..3 * mesh.triangles.len()).into_par_iter();
        Some(Self {
            packed: corners.map(|_| AtomicU32::new(pack(Vec3::Y))).collect(),
            crease,
            scale,
        })
    }

    /// Equal for corners with equal normals; see [`unpack`].
    pub fn packed(&self, corner: usize) -> u32 {
        self.packed[corner].load(Relaxed)
    }

    /// Sets the normals of one vertex's corners.
    pub fn generate(&self, mesh: &Mesh, fan: &[Blade], smoothing: &mut Smoothing) {
        let Smoothing { normals, sums, sets } = smoothing;
        normals.clear();
        sums.clear();
        for blade in fan {
            let (to_next, to_previous) = edges_at(mesh, blade.corner as usize, self.scale);
            let area_normal = to_next.cross(to_previous);
            let lengths = (to_next.length_squared() * to_previous.length_squared()).sqrt();
            let cosine = to_next.dot(to_previous) / lengths.max(f32::MIN_POSITIVE);
            normals.push(area_normal.normalize_or_zero());
            // By area, so that a bevel does not bend a large face, and roughly by angle.
            sums.push(area_normal * (1.0 - cosine).max(0.0).sqrt());
        }

        sets.reset(fan.len());
        for (index, blade) in fan.iter().enumerate() {
            let first = fan.partition_point(|other| other.next < blade.previous);
            let across = (first..fan.len()).take_while(|&other| fan[other].next == blade.previous);
            // Four faces are plenty: thousands on one edge would take quadratic time.
            for other in across.take(4) {
                let (a, b) = (normals[index], normals[other]);
                let (group, back_to_back) =
                    (&mesh.smoothing_groups, fan[other].previous == blade.next);
                let smooth = match group.get(blade.triangle()) {
                    _ if back_to_back => false,
                    Some(&own) => own != 0 && own == group[fan[other].triangle()],
                    None => a.dot(b) > self.crease || a == Vec3A::ZERO,
                };
                if smooth {
                    sets.join(index, other);
                }
            }
        }

        for index in 0..fan.len() {
            let set = sets.find(index);
            if set != index {
                let own = sums[index];
                sums[set] += own;
            }
        }
        for (index, blade) in fan.iter().enumerate() {
            let set = sets.find(index);
            let packed = match sums[set].try_normalize() {
                Some(_) if set != index => self.packed(fan[set].corner as usize),
                Some(normal) => pack(normal.into()),
                None => pack(normals[index].normalize_or(Vec3A::Y).into()),
            };
            self.packed[blade.corner as usize].store(packed, Relaxed);
        }
    }
}

fn edges_at(mesh: &Mesh, corner: usize, scale: f32) -> (Vec3A, Vec3A) {
    let triangle = mesh.triangles[corner / 3];
    let at = |turn: usize| Vec3A::from(mesh.positions[triangle[(corner + turn) % 3] as usize]);
    ((at(1) - at(0)) * scale, (at(2) - at(0)) * scale)
}

/// Modelled parts have flat faces made of several triangles; scans have hardly any.
///
/// Looks at the edges around a sample of the vertices.
fn is_hard_surface(mesh: &Mesh, weld: &[u32], scale: f32) -> bool {
    let sampled = (weld.len() as u32 / 4096).next_power_of_two() - 1;
    let sides = |(index, triangle): (usize, &[u32; 3])| {
        let welded = triangle.map(|v| weld[v as usize]);
        (0..3).filter_map(move |k| {
            let (a, b) = (welded[k], welded[(k + 1) % 3]);
            let chosen = (a.min(b).wrapping_mul(0x9e37_79b9) >> 12) & sampled == 0;
            chosen.then_some((a.min(b), a.max(b), index))
        })
    };
    let mut edges: Vec<_> = mesh.triangles.par_iter().enumerate().flat_map_iter(sides).collect();
    edges.sort_unstable();
    let normal = |triangle: usize| {
        let (a, b) = edges_at(mesh, 3 * triangle, scale);
        a.cross(b).normalize_or_zero()
    };
    let pairs = edges.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).filter(|sides| sides.len() == 2);
    let cosines: Vec<f32> = pairs.map(|sides| normal(sides[0].2).dot(normal(sides[1].2))).collect();
    let coplanar = cosines.iter().filter(|&&cosine| cosine > COPLANAR).count();
    // A few large facets are a modelled solid too, whatever their angles.
    mesh.triangles.len() <= 128 || coplanar * EDGES_PER_COPLANAR >= cosines.len()
}

/// Octahedral, 16 bits an axis.
fn pack(normal: Vec3) -> u32 {
    let flat = normal.xy() / normal.abs().element_sum();
    let code = (fold(flat, normal.z) * 32767.0 + 32767.5).as_uvec2();
    code.x | code.y << 16
}

pub(crate) fn unpack(packed: u32) -> Vec3 {
    let flat = (Vec2::new((packed & 0xffff) as f32, (packed >> 16) as f32) - 32767.0) / 32767.0;
    let z = 1.0 - flat.abs().element_sum();
    fold(flat, z).extend(z).normalize()
}

fn fold(flat: Vec2, z: f32) -> Vec2 {
    if z < 0.0 { (1.0 - Vec2::new(flat.y, flat.x).abs()).copysign(flat) } else { flat }
}
