//! Grids, boxes, spheres and tubes.

use std::f32::consts::{FRAC_PI_4, TAU};

use glam::{UVec3, Vec2, Vec3};
use rayon::prelude::*;

use crate::{Mesh, Random};

/// A closed sphere of radius 1 about the origin, with positions only.
pub fn sphere(triangles: usize) -> Mesh {
    closed_cube(cube_cells(triangles), to_sphere)
}

/// A closed box about the origin with `cells` quads along each edge, and positions only.
pub fn cuboid(size: Vec3, cells: u32) -> Mesh {
    closed_cube(cells.max(1), |point| point * size / 2.0)
}

/// A flat square from -1 to 1 in X and Y that faces +Z, with normals and UVs.
pub fn plane(cells: u32) -> Mesh {
    let cells = cells.max(1);
    let mut mesh = grid(cells, cells, |at| (at * 2.0 - 1.0).extend(0.0));
    mesh.normals = vec![Vec3::Z; mesh.positions.len()];
    mesh.uvs = grid_points(cells, cells, |at| Vec2::new(at.x, 1.0 - at.y));
    mesh
}

/// The cells along an edge of a cube of about this many triangles.
pub(crate) fn cube_cells(triangles: usize) -> u32 {
    ((triangles as f64 / 12.0).sqrt().round() as u32).max(1)
}

/// The cells along a side of a square of about this many triangles.
pub(crate) fn square_cells(triangles: usize) -> u32 {
    ((triangles as f64 / 2.0).sqrt().round() as u32).max(1)
}

/// Maps the cube from -1 to 1 on to the unit sphere, with cells of nearly equal size.
pub(crate) fn to_sphere(point: Vec3) -> Vec3 {
    point.map(|coordinate| (coordinate * FRAC_PI_4).tan()).normalize()
}

/// A value for each vertex of a [`grid`].
pub(crate) fn grid_points<T: Send>(
    columns: u32,
    rows: u32,
    value: impl Fn(Vec2) -> T + Sync,
) -> Vec<T> {
    (0..(columns + 1) * (rows + 1))
        .into_par_iter()
        .with_min_len(1024)
        .map(|vertex| {
            let (x, y) = (vertex % (columns + 1), vertex / (columns + 1));
            value(Vec2::new(x as f32 / columns as f32, y as f32 / rows as f32))
        })
        .collect()
}

/// A surface over the unit square. Its front is the side on which x turns to y anticlockwise.
pub(crate) fn grid(columns: u32, rows: u32, place: impl Fn(Vec2) -> Vec3 + Sync) -> Mesh {
    let triangles = triangulate(columns as usize * rows as usize, |quad| {
        let first = (quad + quad / columns as usize) as u32;
        [first, first + 1, first + columns + 2, first + columns + 1]
    });
    Mesh { positions: grid_points(columns, rows, place), triangles, ..Mesh::default() }
}

/// Splits quads along random diagonals, which gives the uneven valences of a scan.
fn triangulate(quads: usize, corners: impl Fn(usize) -> [u32; 4] + Sync) -> Vec<[u32; 3]> {
    let pairs: Vec<[[u32; 3]; 2]> = (0..quads)
        .into_par_iter()
        .with_min_len(1024)
        .map(|quad| match (corners(quad), Random::new(quad as u64).bits() & 1) {
            ([a, b, c, d], 0) => [[a, b, c], [a, c, d]],
            ([a, b, c, d], _) => [[a, b, d], [b, c, d]],
        })
        .collect();
    pairs.into_flattened()
}

/// The lattice point at (u, v) on one of a cube's six faces; u turns to v about the outward normal.
pub(crate) fn face_point(face: u32, u: u32, v: u32, cells: u32) -> UVec3 {
    let (depth, u, v) = if face < 3 { (cells, u, v) } else { (0, v, u) };
    let mut point = [depth, u, v];
    point.rotate_right(face as usize % 3);
    point.into()
}

/// Maps a lattice point of a cube to the range from -1 to 1.
pub(crate) fn centred(point: UVec3, cells: u32) -> Vec3 {
    (point.as_vec3() * 2.0 - cells as f32) / cells as f32
}

/// A welded cube from -1 to 1, with each vertex moved by `place`.
pub(crate) fn closed_cube(cells: u32, place: impl Fn(Vec3) -> Vec3 + Sync) -> Mesh {
    // Vertices are numbered over the bottom, then the top, then ring by ring between them.
    let (side, ring) = (cells + 1, 4 * cells);
    let cap = side * side;
    let point_of = |vertex: u32| {
        if vertex < 2 * cap {
            return UVec3::new(vertex % side, vertex / cap * cells, vertex % cap / side);
        }
        let (y, along) = ((vertex - 2 * cap) / ring + 1, (vertex - 2 * cap) % ring);
        let step = along % cells;
        match along / cells {
            0 => UVec3::new(step, y, 0),
            1 => UVec3::new(cells, y, step),
            2 => UVec3::new(cells - step, y, cells),
            _ => UVec3::new(0, y, cells - step),
        }
    };
    let vertex_of = |UVec3 { x, y, z }| {
        if y == 0 || y == cells {
            return y / cells * cap + z * side + x;
        }
        2 * cap + (y - 1) * ring + if z == 0 || x == cells { x + z } else { ring - x - z }
    };
    let positions = (0..2 * cap + (cells - 1) * ring)
        .into_par_iter()
        .map(|vertex| place(centred(point_of(vertex), cells)))
        .collect();
    let triangles = triangulate(6 * (cells as usize).pow(2), |quad| {
        let quad = quad as u32;
        let (face, u, v) = (quad / cells / cells, quad % cells, quad / cells % cells);
        [(u, v), (u + 1, v), (u + 1, v + 1), (u, v + 1)]
            .map(|(u, v)| vertex_of(face_point(face, u, v, cells)))
    });
    Mesh { positions, triangles, ..Mesh::default() }
}

/// A closed solid of `rings` loops of `sides` points, with a fan at each end.
///
/// `place` takes a ring and the unit circle's point. Seen from the last ring, the loops must run
/// anticlockwise.
pub(crate) fn loft(rings: u32, sides: u32, place: impl Fn(u32, Vec2) -> Vec3 + Sync) -> Mesh {
    let mut positions: Vec<Vec3> = (0..rings * sides)
        .into_par_iter()
        .with_min_len(1024)
        .map(|at| place(at / sides, Vec2::from_angle((at % sides) as f32 / sides as f32 * TAU)))
        .collect();
    let vertex = |ring: u32, side: u32| ring * sides + side % sides;
    let mut triangles = triangulate(((rings - 1) * sides) as usize, |quad| {
        let (ring, side) = (quad as u32 / sides, quad as u32 % sides);
        [(0, 0), (0, 1), (1, 1), (1, 0)].map(|(up, on)| vertex(ring + up, side + on))
    });
    for (ring, [first, second]) in [(0, [1, 0]), (rings - 1, [0, 1])] {
        let hub = positions.len() as u32;
        let sum: Vec3 = (0..sides).map(|side| positions[vertex(ring, side) as usize]).sum();
        positions.push(sum / sides as f32);
        triangles.extend(
            (0..sides).map(|side| [hub, vertex(ring, side + first), vertex(ring, side + second)]),
        );
    }
    Mesh { positions, triangles, ..Mesh::default() }
}

/// A closed solid about the Y axis, from a profile of (radius, height) that runs upwards.
pub(crate) fn lathe(profile: &[[f32; 2]], sides: u32) -> Mesh {
    loft(profile.len() as u32, sides, |ring, around| {
        let [radius, height] = profile[ring as usize];
        Vec3::new(around.x * radius, height, -around.y * radius)
    })
}

/// A closed tube along a path of (centre, radius) that never turns square to its own chord.
pub(crate) fn tube(path: &[(Vec3, f32)], sides: u32) -> Mesh {
    let last = path.len() - 1;
    let reference = (path[last].0 - path[0].0).normalize().any_orthonormal_vector();
    loft(path.len() as u32, sides, |ring, around| {
        let ring = ring as usize;
        let along = path[(ring + 1).min(last)].0 - path[ring.saturating_sub(1)].0;
        let x = reference.reject_from(along).normalize();
        let y = along.cross(x).normalize();
        path[ring].0 + (x * around.x + y * around.y) * path[ring].1
    })
}
