//! Finds holes inside a group's replacement, which its borders with other groups do not show.
//!
//! A border of the source may move, so a new open edge alone is no fault. It is one where no border
//! was near, and one can now see through a surface that was there.

use super::surface::{Surface, Triangle};
use glam::{DVec3, IVec3};
use std::collections::HashMap;
use vgeo_format::Cluster;

/// Two levels are each within the deviation of the source; the rest is room for slanted surfaces.
const REACH_PER_DEVIATION: f64 = 3.0;
/// A probe passes this share of its triangle's height beyond an open edge.
const OUTSIDE: f64 = 0.02;
/// Each probe meets every triangle of the group, so only this many are tried.
const MOST_PROBES: usize = 64;

/// `deviation` is in lattice steps.
pub fn has_new_hole(before: &[Cluster], after: &[Cluster], deviation: f64) -> bool {
    let reach = REACH_PER_DEVIATION * deviation;
    let (old, new) = (open_edges(before), open_edges(after));
    let only_in = |edges: &OpenEdges, others: &OpenEdges| {
        let mut only: Vec<_> = edges.iter().filter(|edge| !others.contains_key(edge.0)).collect();
        only.sort_unstable_by_key(|edge| edge.0.map(<[i32; 3]>::from));
        only.into_iter()
            .map(|(&[from, to], &apex)| [from, to, apex].map(|at| at.as_dvec3()))
            .collect()
    };
    let (lost, gained): (Vec<Triangle>, Vec<Triangle>) = (only_in(&old, &new), only_in(&new, &old));
    let ends = lost.iter().flat_map(|&[from, to, _]| [from, to]).collect();
    let lines = (0..lost.len() as u32).map(|edge| [2 * edge, 2 * edge + 1, 2 * edge + 1]);
    let (lost, mut hint) = (Surface::new(ends, lines.collect()), 0);

    let is_new =
        |&[from, to, _]: &Triangle| lost.distance(from.midpoint(to), reach, &mut hint) > reach;
    gained.into_iter().filter(is_new).take(MOST_PROBES).any(|[from, to, apex]| {
        let point = from.midpoint(to) - (apex - from).reject_from(to - from) * OUTSIDE;
        let along = (to - from).cross(apex - from).normalize_or_zero() * reach;
        let is_met =
            |clusters| corners(clusters).any(|own| crosses(point, along, own.map(DVec3::from)));
        is_met(before) && !is_met(after)
    })
}

/// By its ends, the third corner of each edge that no opposite one cancels.
type OpenEdges = HashMap<[IVec3; 2], IVec3, foldhash::fast::FixedState>;

fn open_edges(clusters: &[Cluster]) -> OpenEdges {
    let mut open = OpenEdges::default();
    for [a, b, c] in corners(clusters) {
        for [from, to, apex] in [[a, b, c], [b, c, a], [c, a, b]] {
            if open.remove(&[to, from]).is_none() {
                open.insert([from, to], apex);
            }
        }
    }
    open
}

fn corners(clusters: &[Cluster]) -> impl Iterator<Item = [IVec3; 3]> {
    clusters.iter().flat_map(|cluster| {
        cluster.triangles.iter().map(|triangle| triangle.map(|v| cluster.positions[usize::from(v)]))
    })
}

/// Whether the segment from `point - along` to `point + along` passes through a triangle.
fn crosses(point: DVec3, along: DVec3, triangle: Triangle) -> bool {
    let [a, b, c] = triangle.map(|corner| corner - point);
    let sides = DVec3::from([a.cross(b), b.cross(c), c.cross(a)].map(|side| side.dot(along)));
    let facing = sides.element_sum();
    facing != 0.0
        && (sides / facing).min_element() >= 0.0
        && a.cross(b).dot(c).abs() <= facing.abs()
}
