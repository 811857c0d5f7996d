//! Stands in for what is thinner than the lattice, so that no part of the source vanishes.

use super::fans::{Fans, is_collapsed};
use super::snapped::Snapped;
use super::weld::first_equal;
use crate::Mesh;
use glam::{DVec3, IVec3};
use rayon::prelude::*;

/// Triangles with an area in the source that snapping has left as a point or a line which no other
/// triangle has, each with the vertices at that line's ends.
pub(super) fn vanished(mesh: &Mesh, weld: &[u32], fans: &Fans) -> Vec<([u32; 2], usize)> {
    let line_of = |(index, triangle): (usize, &[u32; 3])| {
        let welded @ [a, b, c] = triangle.map(|vertex| weld[vertex as usize]);
        let has_area = || {
            let [a, b, c] = triangle.map(|vertex| mesh.positions[vertex as usize].as_dvec3());
            (b - a).cross(c - a) != DVec3::ZERO
        };
        let line = [a.min(b).min(c), a.max(b).max(c)];
        (is_collapsed(welded) && has_area()).then_some((line, index))
    };
    let triangles = mesh.triangles.par_iter().enumerate().with_min_len(4096);
    let mut lines: Vec<_> = triangles.filter_map(line_of).collect();
    lines.par_sort_unstable();
    // A fan is read once for all of its lines, since a hub may have thousands.
    let lost_at = |lines: &[([u32; 2], usize)]| {
        let (from, mut fan) = (lines[0].0[0], Vec::new());
        fans.read(from, &mut fan);
        let mut reached: Vec<u32> = fan.iter().flat_map(|b| [from, b.next, b.previous]).collect();
        reached.sort_unstable();
        let lost = lines.iter().filter(|line| reached.binary_search(&line.0[1]).is_err());
        lost.copied().collect::<Vec<_>>()
    };
    let at_vertices = lines.par_chunk_by(|a, b| a.0[0] == b.0[0]);
    let mut lines: Vec<_> = at_vertices.flat_map_iter(lost_at).collect();
    // A point at the end of a line needs nothing of its own.
    let ends: std::collections::HashSet<u32> =
        lines.iter().filter(|l| l.0[0] != l.0[1]).flat_map(|l| l.0).collect();
    lines.retain(|&([from, to], _)| from != to || !ends.contains(&from));
    lines.dedup_by_key(|line| line.0);
    lines
}

/// Adds a triangle one step wide along each line, with a back face so that a closed mesh stays so.
pub(super) fn add_stand_ins(snapped: &mut Snapped, lines: &[([u32; 2], usize)], step: f64) {
    for &([from, to], triangle) in lines {
        let (start, end) = (snapped.points[from as usize], snapped.points[to as usize]);
        let across = IVec3::AXES[(end - start).abs().min_position()];
        let end = if from == to { start + IVec3::Y } else { end };
        let like = snapped.mesh.triangles[triangle][0];
        let [a, b, c] = [start, end, start + across].map(|point| {
            let vertex = snapped.add_vertex(like, [like; 2], 0.0);
            let moved = point - std::mem::replace(&mut snapped.points[vertex as usize], point);
            snapped.mesh.positions[vertex as usize] += moved.as_vec3() * step as f32;
            vertex
        });
        snapped.add_triangle([a, b, c], triangle);
        snapped.add_triangle([a, c, b], triangle);
    }
    snapped.error += 1.0;
    snapped.weld = first_equal(&snapped.points);
}
