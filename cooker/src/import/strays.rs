//! Leaving out the triangles at a vertex that an exporter got wrong, so that it costs no others.

use glam::Vec3;
use rayon::prelude::*;

use super::corners::GRAIN;
use super::draft::Job;
use super::error::{ImportError, Result};
use super::prune;
use crate::clean::Bulk;
use crate::{Mesh, Scene, WarningCode};

/// Where more than one triangle in this many is a needle, the mesh is meant to be spiky.
const TRIANGLES_PER_NEEDLE: usize = 100;
/// Across a mesh of this many edges, single precision keeps three bits of each.
const MOST_EDGES_ACROSS: f64 = (1 << 22) as f64;

/// What one mesh lost.
#[derive(Default)]
struct Losses {
    not_finite: usize,
    needles: usize,
    precision: bool,
}

/// Drops the triangles that have a corner which is not finite, or which lies alone and far off.
pub fn drop_triangles(scene: &mut Scene, job: &Job) -> Result<()> {
    let losses: Vec<Losses> = scene.meshes.par_iter_mut().map(drop_from).collect();
    let names = |has: fn(&Losses) -> bool| {
        let meshes = scene.meshes.iter().zip(&losses);
        meshes.filter(move |(_, lost)| has(lost)).map(|(mesh, _)| &mesh.name)
    };
    let not_finite: usize = losses.iter().map(|lost| lost.not_finite).sum();
    if not_finite > 0 && scene.meshes.iter().all(|mesh| mesh.triangles.is_empty()) {
        return Err(ImportError::NonFinite("in every triangle".into()));
    }
    job.warn_of(
        WarningCode::BadGeometry,
        &format!("{not_finite} triangles with a NaN or infinite corner are left out of meshes"),
        names(|lost| lost.not_finite > 0),
    );
    let needles: usize = losses.iter().map(|lost| lost.needles).sum();
    job.warn_of(
        WarningCode::BadGeometry,
        &format!(
            "{needles} triangles at stray vertices, far from the rest, are left out of meshes"
        ),
        names(|lost| lost.needles > 0),
    );
    job.warn_of(
        WarningCode::BadGeometry,
        "meshes that are millions of triangles across lose detail; give distant parts their own",
        names(|lost| lost.precision),
    );
    Ok(())
}

fn drop_from(mesh: &mut Mesh) -> Losses {
    let position = |vertex: u32| mesh.positions[vertex as usize].as_dvec3();
    let bulk = Bulk::of(mesh.triangles.iter(), mesh.triangles.len(), position);
    let mut losses = Losses { precision: is_too_wide(mesh, &bulk), ..Losses::default() };
    let is_suspect = |at: &Vec3| !at.is_finite() || bulk.is_outlier(at.as_dvec3());
    if !mesh.positions.par_iter().with_min_len(GRAIN).any(is_suspect) {
        return losses;
    }

    let is_finite = |triangle: &[u32; 3]| triangle.iter().all(|&at| position(at).is_finite());
    let mut is_stray: Vec<bool> = mesh.positions.iter().map(is_suspect).collect();
    // The corners of a large ground are far off too, but edges join them to each other.
    for &[a, b, c] in mesh.triangles.iter().filter(|triangle| is_finite(triangle)) {
        for ends in [[a, b], [b, c], [c, a]] {
            let [from, to] = ends.map(position);
            if from != to && bulk.is_outlier(from) && bulk.is_outlier(to) {
                ends.iter().for_each(|&end| is_stray[end as usize] = false);
            }
        }
    }
    // Where faces have vertices of their own, one point has many.
    let point = |vertex: usize| (mesh.positions[vertex] + 0.0).to_array().map(f32::to_bits);
    let is_joined = |&vertex: &usize| !is_stray[vertex] && is_suspect(&mesh.positions[vertex]);
    let joined: foldhash::HashSet<_> = (0..is_stray.len()).filter(is_joined).map(point).collect();
    (0..is_stray.len()).for_each(|at| is_stray[at] = is_stray[at] && !joined.contains(&point(at)));

    let is_needle = |triangle: &[u32; 3]| triangle.iter().any(|&at| is_stray[at as usize]);
    losses.not_finite = mesh.triangles.iter().filter(|triangle| !is_finite(triangle)).count();
    let needles = mesh.triangles.iter().filter(|t| is_finite(t) && is_needle(t)).count();
    if needles * TRIANGLES_PER_NEEDLE <= mesh.triangles.len() {
        losses.needles = needles;
    }
    let is_kept = |t: &[u32; 3]| is_finite(t) && !(losses.needles > 0 && is_needle(t));
    let kept: Vec<bool> = mesh.triangles.iter().map(is_kept).collect();

    prune::retain(&mut mesh.triangles, &kept);
    prune::retain(&mut mesh.smoothing_groups, &kept);
    if mesh.materials.len() > 1 {
        prune::retain(&mut mesh.materials, &kept);
    }
    // No triangle uses them now, but a box around all positions would.
    for (at, is_stray) in mesh.positions.iter_mut().zip(is_stray) {
        if !at.is_finite() || is_stray && losses.needles > 0 {
            *at = bulk.center.as_vec3();
        }
    }
    losses
}

/// Whether most triangles are too small for `f32` positions, as in two scans that lie far apart.
fn is_too_wide(mesh: &Mesh, bulk: &Bulk) -> bool {
    let is_small = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| mesh.positions[vertex as usize].as_dvec3());
        a.distance(b).max(a.distance(c)) * MOST_EDGES_ACROSS < bulk.size
    };
    let sampled = crate::paging::sampled(&mesh.triangles, (mesh.triangles.len() / 256) | 1);
    sampled.map(|triangle| if is_small(triangle) { 1 } else { -1 }).sum::<i32>() > 0
}
