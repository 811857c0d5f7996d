//! Stands in for what is thinner than the lattice, so that no part of the source vanishes.

use super::fans::{Fans, is_collapsed};
use crate::Mesh;
use glam::{DVec3, IVec3};
use rayon::prelude::*;

/// Triangles with an area in the source that snapping has left as a point or a line which no other
/// triangle has, each with the vertices at that line's ends.
pub(super) fn vanished(mesh: &Mesh, weld: &[u32], fans: &Fans) -> Vec<([u32; 2], usize)> {
    let line_of = |fan: &mut Vec<_>, (index, triangle): (usize, &[u32; 3])| {
        let welded @ [a, b, c] = triangle.map(|vertex| weld[vertex as usize]);
        let has_area = || {
            let [a, b, c] = triangle.map(|vertex| mesh.positions[vertex as usize].as_dvec3());
            (b - a).cross(c - a) != DVec3::ZERO
        };
        if !is_collapsed(welded) || !has_area() {
            return None;
        }
        let (from, to) = (a.min(b).min(c), a.max(b).max(c));
        fans.read(from, fan);
        let is_kept =
            fan.iter().any(|blade| from == to || blade.next == to || blade.previous == to);
        (!is_kept).then_some(([from, to], index))
    };
    let lines =
        mesh.triangles.par_iter().enumerate().with_min_len(4096).map_init(Vec::new, line_of);
    let mut lines: Vec<_> = lines.flatten_iter().collect();
    lines.par_sort_unstable();
    // A point at the end of a line needs nothing of its own.
    let ends: std::collections::HashSet<u32> =
        lines.iter().filter(|l| l.0[0] != l.0[1]).flat_map(|l| l.0).collect();
    lines.retain(|&([from, to], _)| from != to || !ends.contains(&from));
    lines.dedup_by_key(|line| line.0);
    lines
}

/// Adds a triangle one step wide along each line, with a back face so that a closed mesh stays so.
pub(super) fn add_stand_ins(
    mesh: &mut Mesh,
    points: &mut Vec<IVec3>,
    lines: &[([u32; 2], usize)],
    step: f64,
) {
    fn repeat<T: Copy>(values: &mut Vec<T>, index: usize) {
        values.extend(values.get(index).copied());
    }
    for &([from, to], triangle) in lines {
        let (start, end) = (points[from as usize], points[to as usize]);
        let across = IVec3::AXES[(end - start).abs().min_position()];
        let end = if from == to { start + IVec3::Y } else { end };
        let (first, like) = (points.len() as u32, mesh.triangles[triangle][0] as usize);
        for point in [start, end, start + across] {
            mesh.positions
                .push(mesh.positions[like] + (point - points[like]).as_vec3() * step as f32);
            points.push(point);
            repeat(&mut mesh.normals, like);
            repeat(&mut mesh.tangents, like);
            repeat(&mut mesh.colors, like);
            mesh.uvs.iter_mut().for_each(|uvs| repeat(uvs, like));
        }
        for corners in [[0, 1, 2], [0, 2, 1]] {
            mesh.triangles.push(corners.map(|corner| first + corner));
            repeat(&mut mesh.smoothing_groups, triangle);
            if mesh.materials.len() > 1 {
                repeat(&mut mesh.materials, triangle);
            }
        }
    }
}
