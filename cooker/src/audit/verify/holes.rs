//! Finds holes inside a group's replacement, which its borders with other groups do not show.
//!
//! A border of the source may move, so a new open edge alone is no fault. A hole is a loop of them,
//! away from the old borders, through which one can now see past a surface that was there.

use super::surface::{Surface, Triangle};
use glam::{DVec3, IVec3};
use std::collections::BTreeMap;
use vgeo_format::Cluster;

/// Two levels are each within the deviation of the source; the rest is room for slanted surfaces.
const REACH_PER_DEVIATION: f64 = 3.0;
/// A look through a loop meets every triangle of the group, so only this many are tried.
const MOST_LOOPS: usize = 64;

type Point = [i32; 3];

/// `deviation` is in lattice steps.
pub fn has_new_hole(before: &[Cluster], after: &[Cluster], deviation: f64) -> bool {
    let reach = REACH_PER_DEVIATION * deviation;
    let (old, new) = (open_edges(before), open_edges(after));
    let only_in = |edges: &[[Point; 2]], others: &[[Point; 2]]| -> Vec<[Point; 2]> {
        edges.iter().copied().filter(|edge| others.binary_search(edge).is_err()).collect()
    };
    let ends: Vec<DVec3> = only_in(&old, &new).into_iter().flatten().map(place).collect();
    let lines = (0..ends.len() as u32).step_by(2).map(|end| [end, end + 1, end + 1]).collect();
    let (lost, mut hint) = (Surface::new(ends, lines), 0);
    let is_new = |&[from, to]: &[Point; 2]| {
        lost.distance(place(from).midpoint(place(to)), reach, &mut hint) > reach
    };
    let gained = only_in(&new, &old).into_iter().filter(is_new).map(|[from, to]| (from, to));

    loops(gained.collect()).take(MOST_LOOPS).any(|points| {
        let center = points.iter().sum::<DVec3>() / points.len() as f64;
        let sides = points.iter().zip(points.iter().cycle().skip(1));
        let normal: DVec3 = sides.map(|(from, to)| (from - center).cross(to - center)).sum();
        let along = normal.normalize_or_zero() * reach;
        let is_met =
            |clusters| corners(clusters).any(|own| crosses(center, along, own.map(DVec3::from)));
        is_met(before) && !is_met(after)
    })
}

fn place(point: Point) -> DVec3 {
    IVec3::from(point).as_dvec3()
}

/// The directed edges that opposite ones do not cancel, sorted.
fn open_edges(clusters: &[Cluster]) -> Vec<[Point; 2]> {
    let mut edges = Vec::new();
    for [a, b, c] in corners(clusters).map(|corners| corners.map(Point::from)) {
        let sides = [(a, b), (b, c), (c, a)];
        edges.extend(sides.map(|(from, to)| ([from.min(to), from.max(to)], to.cmp(&from) as i32)));
    }
    edges.sort_unstable();
    let left_over = |run: &[([Point; 2], i32)]| {
        let ([low, high], balance) = (run[0].0, run.iter().map(|edge| edge.1).sum::<i32>());
        (balance != 0).then_some(if balance > 0 { [low, high] } else { [high, low] })
    };
    let mut open: Vec<_> = edges.chunk_by(|a, b| a.0 == b.0).filter_map(left_over).collect();
    open.sort_unstable();
    open
}

/// The paths along some edges that come back to where they started.
fn loops(mut next: BTreeMap<Point, Point>) -> impl Iterator<Item = Vec<DVec3>> {
    let paths = std::iter::from_fn(move || {
        let (start, mut at) = next.pop_first()?;
        let mut points = vec![place(start)];
        while let Some(after) = next.remove(&at) {
            points.push(place(std::mem::replace(&mut at, after)));
        }
        Some((at == start).then_some(points))
    });
    paths.flatten()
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
