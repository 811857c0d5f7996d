//! Meshes a distance field with surface nets (Gibson, "Constrained elastic surface nets", 1998).

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use crate::Mesh;

/// Cells along a side of the blocks that are sampled densely.
const BLOCK: i32 = 4;
/// How much faster than true distance a field may grow.
const MAX_SLOPE: f32 = 1.8;

/// A cell that the surface passes through.
struct Crossing {
    cell: [i32; 3],
    vertex: Vec3,
    /// A bit for each corner that is inside, x first.
    inside: u8,
}

/// The closed surface where `field` is zero, within `reach` of the origin along each axis.
pub(crate) fn isosurface(field: &(impl Fn(Vec3) -> f32 + Sync), reach: f32, step: f32) -> Mesh {
    let mut side = ((2.0 * reach / step) as u32).next_power_of_two().max(BLOCK as u32) as i32;
    let mut blocks = vec![IVec3::splat(-side / 2)];
    while side > BLOCK {
        side /= 2;
        let radius = side as f32 * step * 0.87 * MAX_SLOPE;
        blocks = (blocks.par_iter())
            .flat_map_iter(|&block| (0..8).map(move |child| block + corner(child) * side))
            .filter(|&block| field((block + side / 2).as_vec3() * step).abs() <= radius)
            .collect();
    }
    let mut crossings: Vec<Crossing> =
        blocks.par_iter().flat_map_iter(|&block| crossings_in(block, field, step)).collect();
    crossings.par_sort_unstable_by_key(|crossing| crossing.cell);

    let positions: Vec<Vec3> = crossings.iter().map(|crossing| crossing.vertex).collect();
    let vertex_of = |cell: IVec3| {
        let found = crossings.binary_search_by_key(&cell.to_array(), |crossing| crossing.cell);
        found.ok().map(|vertex| vertex as u32)
    };
    let quad_across = |crossing: &Crossing, axis: usize| {
        let inside = crossing.inside & 1;
        if inside == crossing.inside >> (1 << axis) & 1 {
            return None;
        }
        let cell = IVec3::from(crossing.cell);
        let (u, v) = (IVec3::AXES[(axis + 1) % 3], IVec3::AXES[(axis + 2) % 3]);
        let (u, v) = if inside == 1 { (u, v) } else { (v, u) };
        let [a, b, c, d] = [cell, cell - u, cell - u - v, cell - v].map(vertex_of);
        let [a, b, c, d] = [a?, b?, c?, d?];
        let span = |from: u32, to: u32| positions[from as usize].distance(positions[to as usize]);
        Some(if span(a, c) < span(b, d) { [[a, b, c], [a, c, d]] } else { [[a, b, d], [b, c, d]] })
    };
    let triangles = (crossings.par_iter())
        .flat_map_iter(|crossing| (0..3).filter_map(|axis| quad_across(crossing, axis)).flatten())
        .collect();
    Mesh { positions, triangles, ..Mesh::default() }
}

fn corner(index: usize) -> IVec3 {
    IVec3::new(index as i32 & 1, index as i32 >> 1 & 1, index as i32 >> 2)
}

fn crossings_in(block: IVec3, field: impl Fn(Vec3) -> f32, step: f32) -> Vec<Crossing> {
    let lattice = |side: i32| {
        (0..side.pow(3)).map(move |at| IVec3::new(at % side, at / side % side, at / side / side))
    };
    let samples: Vec<f32> =
        lattice(BLOCK + 1).map(|at| field((block + at).as_vec3() * step)).collect();
    let crossing = |at: IVec3| {
        let strides = IVec3::new(1, BLOCK + 1, (BLOCK + 1).pow(2));
        let values: [f32; 8] =
            std::array::from_fn(|index| samples[(at + corner(index)).dot(strides) as usize]);
        let inside = (0..8).map(|index| u8::from(values[index] < 0.0) << index).sum();
        if inside == 0 || inside == u8::MAX {
            return None;
        }
        let (mut sum, mut count) = (Vec3::ZERO, 0.0);
        for (from, to) in (0..8).flat_map(|from| [1, 2, 4].map(|bit| (from, from | bit))) {
            if (values[from] < 0.0) != (values[to] < 0.0) {
                let along = values[from] / (values[from] - values[to]);
                sum += corner(from).as_vec3().lerp(corner(to).as_vec3(), along);
                count += 1.0;
            }
        }
        let vertex = ((block + at).as_vec3() + sum / count) * step;
        Some(Crossing { cell: (block + at).into(), vertex, inside })
    };
    lattice(BLOCK).filter_map(crossing).collect()
}

/// Splits every triangle in four, curving the edges to follow the normals, which it needs.
pub(crate) fn subdivide(mut mesh: Mesh) -> Mesh {
    let sides = |&[a, b, c]: &[u32; 3]| [(a, b), (b, c), (c, a)].map(|(p, q)| (p.min(q), p.max(q)));
    let mut edges: Vec<(u32, u32)> = mesh.triangles.par_iter().flat_map_iter(sides).collect();
    edges.par_sort_unstable();
    edges.dedup();
    let midpoint = |&(from, to): &(u32, u32)| {
        let [p, q] = [from, to].map(|vertex| mesh.positions[vertex as usize]);
        let [m, n] = [from, to].map(|vertex| mesh.normals[vertex as usize]);
        p.midpoint(q) + (n * (q - p).dot(n) - m * (q - p).dot(m)) / 8.0
    };
    let midpoints: Vec<Vec3> = edges.par_iter().map(midpoint).collect();
    let first = mesh.positions.len();
    let split = |triangle: &[u32; 3]| {
        let [a, b, c] = *triangle;
        let [ab, bc, ca] =
            sides(triangle).map(|side| (first + edges.partition_point(|&edge| edge < side)) as u32);
        [[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]]
    };
    let quarters: Vec<_> = mesh.triangles.par_iter().map(split).collect();
    mesh.positions.extend(midpoints);
    Mesh { positions: mesh.positions, triangles: quarters.into_flattened(), ..Mesh::default() }
}
