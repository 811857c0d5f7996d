//! Closes cracks: welds vertices that all but coincide, and splits edges at T-junctions.

use super::Sets;
use super::borders::Borders;
use super::cracks::{Cracks, Junction};
use super::lattice::Sizes;
use super::snapped::Snapped;
use super::weld::first_equal;

/// A vertex moves at most this many times as far as any two twins are apart, so chains cannot drift.
const MOST_DRIFT: f64 = 2.0;
/// Welding some twins can bring others near enough.
const MOST_ROUNDS: usize = 2;

/// Adds what it moves to the mesh's error, and returns the borders that are left.
pub(super) fn close_cracks(snapped: &mut Snapped, sizes: Sizes) -> Borders {
    let mut borders = Borders::of(snapped);
    let mut cracks = Cracks::find(snapped, &borders.open, sizes);
    for _ in 0..MOST_ROUNDS {
        if cracks.twins.is_empty() {
            break;
        }
        weld_twins(snapped, &cracks.twins);
        borders = Borders::of(snapped);
        cracks = Cracks::find(snapped, &borders.open, sizes);
    }
    if !cracks.junctions.is_empty() {
        split_edges(snapped, cracks.junctions);
        borders = Borders::of(snapped);
    }
    borders
}

fn weld_twins(snapped: &mut Snapped, twins: &[[u32; 2]]) {
    let mut sets = Sets::new(snapped.points.len());
    twins.iter().for_each(|&[a, b]| sets.join(a as usize, b as usize));
    // Each set gathers at its first vertex, or at one that is pinned.
    let mut targets: Vec<u32> = (0..snapped.points.len() as u32).collect();
    for &vertex in twins.as_flattened().iter().filter(|&&vertex| snapped.is_pinned(vertex)) {
        targets[sets.find(vertex as usize)] = vertex;
    }
    let distance = |snapped: &Snapped, [a, b]: [u32; 2]| snapped.at(a).distance(snapped.at(b));
    let widest = twins.iter().map(|&pair| distance(snapped, pair)).fold(0.0, f64::max);
    let mut farthest = 0.0f64;
    for vertex in 0..snapped.points.len() {
        let target = targets[sets.find(snapped.weld[vertex] as usize)];
        let moved = distance(snapped, [vertex as u32, target]);
        if 0.0 < moved && moved <= MOST_DRIFT * widest && !snapped.is_pinned(vertex as u32) {
            farthest = farthest.max(moved);
            snapped.points[vertex] = snapped.points[target as usize];
            snapped.mesh.positions[vertex] = snapped.mesh.positions[target as usize];
        }
    }
    snapped.error += farthest;
    snapped.weld = first_equal(&snapped.points);
}

fn split_edges(snapped: &mut Snapped, mut junctions: Vec<Junction>) {
    snapped.error += junctions.iter().map(|junction| junction.gap).fold(0.0, f64::max);
    junctions.sort_by(|a, b| a.edge.corner.cmp(&b.edge.corner).then(a.share.total_cmp(&b.share)));
    let mut parts = Vec::new();
    for on_triangle in junctions.chunk_by(|a, b| a.edge.corner / 3 == b.edge.corner / 3) {
        let triangle = on_triangle[0].edge.corner as usize / 3;
        let corners = snapped.mesh.triangles[triangle];
        let mut inserted: [Vec<u32>; 3] = Default::default();
        for junction in on_triangle {
            let edge = junction.edge.corner as usize % 3;
            let ends = [corners[edge], corners[(edge + 1) % 3]];
            inserted[edge].push(snapped.add_vertex(junction.vertex, ends, junction.share as f32));
        }
        split(corners, inserted.each_ref().map(Vec::as_slice), &mut parts);
        snapped.mesh.triangles[triangle] = parts[0];
        parts.drain(..).skip(1).for_each(|part| snapped.add_triangle(part, triangle));
    }
}

/// Cuts a triangle up, so that the vertices along each of its edges are corners.
fn split(mut corners: [u32; 3], mut inserted: [&[u32]; 3], parts: &mut Vec<[u32; 3]>) {
    let fullest = (0..3).max_by_key(|&edge| inserted[edge].len()).unwrap_or(0);
    corners.rotate_left(fullest);
    inserted.rotate_left(fullest);
    let ([a, b, c], (before, rest)) = (corners, inserted[0].split_at(inserted[0].len() / 2));
    let Some((&middle, after)) = rest.split_first() else { return parts.push(corners) };
    split([a, middle, c], [before, &[], inserted[2]], parts);
    split([middle, b, c], [after, inserted[1], &[]], parts);
}
