//! Finds a surface that lies just above another, such as a marking on a road, so that the lattice
//! can keep the two apart.

use crate::Mesh;
use crate::box_tree::{Aabb, BoxTree};
use glam::DVec3;
use rayon::prelude::*;

/// About this many pieces are looked at, and the first of each material.
const PROBES: usize = 1024;
/// cos 2.5°.
const PARALLEL: f64 = 0.999;
/// A gap below this share of its triangle's width is rounding between faces in one plane.
const LEAST_GAP_PER_WIDTH: f64 = 1.0 / 16384.0;
/// So is one below this share of the coordinates.
const ROUNDING: f64 = 4.0 * f32::EPSILON as f64;

/// The middle of a triangle that may lie over another.
struct Probe {
    point: DVec3,
    normal: DVec3,
    material: u32,
    least_gap: f64,
}

/// The least gap within `gaps` between two layers that face the same way and may look different.
pub(super) fn least_gap(mesh: &Mesh, gaps: std::ops::Range<f64>) -> Option<f64> {
    let is_painted = !mesh.colors.is_empty() || !mesh.uvs[0].is_empty();
    if mesh.materials.len() <= 1 && !is_painted {
        return None;
    }
    let corners = |triangle: &[u32; 3]| triangle.map(|v| mesh.positions[v as usize].as_dvec3());
    let mut leaps = crate::paging::Leaps::default();
    let probe = |triangle: usize| {
        leaps.to(&mesh.triangles[triangle]);
        let [a, b, c] = corners(&mesh.triangles[triangle]);
        let (normal, doubled_area) = (b - a).cross(c - a).normalize_and_length();
        let width = doubled_area / a.distance(b).max(b.distance(c)).max(c.distance(a));
        let least_gap = gaps.start.max(LEAST_GAP_PER_WIDTH * width);
        let (point, material) = ((a + b + c) / 3.0, mesh.material_of(triangle));
        (width > gaps.end).then_some(Probe { point, normal, material, least_gap })
    };
    let probes: Vec<Probe> = first_triangles(mesh).into_iter().filter_map(probe).collect();
    if probes.len() < 2 {
        return None;
    }
    let boxes = probes.iter().map(|probe| Aabb::around([probe.point], gaps.end));
    let tree = BoxTree::new(boxes.zip(0..).collect());

    let gap_at = |(triangle, vertices): (usize, &[u32; 3])| {
        let (corners @ [a, b, c], mut least) = (corners(vertices), gaps.end);
        tree.search(&Aabb::around(corners, 0.0), |index| {
            let (probe, normal) = (&probes[index], (b - a).cross(c - a).normalize_or_zero());
            let gap = (probe.point - a).dot(normal).abs();
            let rounding = ROUNDING * normal.abs().dot(a.abs().max(b.abs()).max(c.abs()));
            let is_inside = |(from, to): (DVec3, DVec3)| {
                (to - from).cross(probe.point - from).dot(normal) >= 0.0
            };
            if (probe.least_gap.max(rounding)..least).contains(&gap)
                && normal.dot(probe.normal) > PARALLEL
                && (is_painted || mesh.material_of(triangle) != probe.material)
                && [(a, b), (b, c), (c, a)].into_iter().all(is_inside)
            {
                least = gap;
            }
        });
        least
    };
    let least = mesh.triangles.par_iter().with_min_len(1024).enumerate().map(gap_at);
    least.reduce_with(f64::min).filter(|&least| least < gaps.end)
}

/// A sample of the triangles that share no vertex with an earlier one. Every piece has one.
fn first_triangles(mesh: &Mesh) -> Vec<usize> {
    let mut is_seen = vec![false; mesh.positions.len()];
    let mut is_first = |triangle: &usize| {
        let seen =
            mesh.triangles[*triangle].map(|v| std::mem::replace(&mut is_seen[v as usize], true));
        seen == [false; 3]
    };
    let all: Vec<usize> = (0..mesh.triangles.len()).filter(&mut is_first).collect();
    let (stride, mut materials) = (all.len() / PROBES + 1, foldhash::HashSet::default());
    let is_sampled = |&(index, triangle): &(usize, usize)| {
        materials.insert(mesh.material_of(triangle)) || index % stride == 0
    };
    all.into_iter().enumerate().filter(is_sampled).map(|(_, triangle)| triangle).collect()
}
