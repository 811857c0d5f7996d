//! The stonework of the showroom, apart from its arcades.

use glam::{Vec3, vec3};

use crate::Mesh;
use crate::museum::masonry::{BAY, LIMESTONE, Mason};

/// X and Z of the corners of the hall, between the arcades, the windows and the door.
pub const HALL: [[f32; 2]; 2] = [[-6.0, -12.0], [6.0, 8.0]];
pub const POOL: [[f32; 2]; 2] = [[-3.0, -6.0], [3.0, 4.0]];
pub const BED: f32 = -1.2;
pub const RIM: f32 = 0.14;
pub const CEILING: f32 = 7.6;
const PLASTER: Vec3 = vec3(0.88, 0.83, 0.74);
const WALL: f32 = 0.5;

/// The corners of the squares of side `side` that tile a rectangle, with their columns and rows.
fn tiles([min, max]: [[f32; 2]; 2], side: f32) -> impl Iterator<Item = ([f32; 2], [u32; 2])> {
    let [columns, rows] = [0, 1].map(|axis| ((max[axis] - min[axis]) / side).round() as u32);
    (0..columns * rows).map(move |index| {
        let (column, row) = (index % columns, index / columns);
        ([min[0] + column as f32 * side, min[1] + row as f32 * side], [column, row])
    })
}

/// A chequer of marble around the pool and under the arcades, whose top is at height 0.
pub fn floor() -> Mesh {
    let mut mason = Mason::new(0);
    for ([x, z], [column, row]) in tiles([HALL[0].map(|edge| edge - BAY), HALL[1]], 1.0) {
        if !((POOL[0][0]..POOL[1][0]).contains(&x) && (POOL[0][1]..POOL[1][1]).contains(&z)) {
            let is_dark = (column + row) % 2 == 0;
            let color = if is_dark { vec3(0.2, 0.22, 0.23) } else { vec3(0.84, 0.81, 0.76) };
            mason.block([x, -0.2, z], [x + 1.0, 0.0, z + 1.0], color);
        }
    }
    mason.mesh
}

/// The pool's tiled bed and sides, and its rim.
pub fn pool() -> Mesh {
    let mut mason = Mason::new(0);
    let [[left, far], [right, near]] = POOL;
    let (pale, blue) = (vec3(0.8, 0.9, 0.9), vec3(0.2, 0.45, 0.62));
    for ([x, z], _) in tiles([[left - 0.5, far - 0.5], [right + 0.5, near + 0.5]], 0.5) {
        let inset = (x - left).min(right - 0.5 - x).min(z - far).min(near - 0.5 - z);
        let mut block =
            |low, high, color| mason.block([x, low, z], [x + 0.5, high, z + 0.5], color);
        block(BED - 0.2, BED, if inset == 0.5 { blue } else { pale });
        if inset < 0.0 {
            block(BED, BED / 2.0, pale);
            block(BED / 2.0, -0.21, blue);
        }
    }
    let rim = [[left - 0.5, far - 0.5], [right + 0.5, near + 0.5]];
    for ([x, z], _) in tiles(rim, 1.0) {
        let [is_left, is_right, is_far, is_near] =
            [x < left, x + 1.0 > right, z < far, z + 1.0 > near];
        if is_left || is_right {
            let x = if is_left { x } else { right - 0.05 };
            mason.block([x, -0.21, z], [x + 0.55, RIM, z + 1.0], LIMESTONE);
        }
        if is_far || is_near {
            let z = if is_far { z } else { near - 0.05 };
            let [from, to] = [x.max(left + 0.05), (x + 1.0).min(right - 0.05)];
            mason.block([from, -0.21, z], [to, RIM, z + 0.55], LIMESTONE);
        }
    }
    mason.mesh
}

/// The wall of windows, the wall with the door, and the ceiling with its skylight.
pub fn shell() -> Mesh {
    let mut mason = Mason::new(0);
    let [[left, far], [right, near]] = HALL;
    let (green, timber) = (vec3(0.25, 0.5, 0.47), vec3(0.45, 0.31, 0.2));
    for bay in 0..=((near - far) / BAY) as u32 {
        let z = far + (bay as f32 - 0.5) * BAY;
        let mut wall =
            |[from, to]: [f32; 2], [low, high]: [f32; 2], [inner, outer]: [f32; 2], color| {
                mason.block([right + inner, low, z + from], [right + outer, high, z + to], color);
            };
        wall([-2.0, 2.0], [-0.2, 1.4], [-0.06, WALL], green);
        wall([-2.0, 2.0], [1.4, 1.55], [-0.14, WALL], LIMESTONE);
        wall([-2.0, 2.0], [6.4, CEILING + 1.4], [0.0, WALL], PLASTER);
        for pier in [[-2.0, -1.0], [1.0, 2.0]] {
            wall(pier, [1.55, 6.4], [0.0, WALL], PLASTER);
        }
        wall([-0.07, 0.07], [1.55, 6.4], [0.3, 0.42], timber);
        for height in [3.1, 4.7] {
            wall([-1.0, 1.0], [height, height + 0.12], [0.31, 0.41], timber);
        }
    }
    for [from, to, low] in
        [[left - BAY - WALL, -1.2, -0.2], [-1.2, 1.2, 4.0], [1.2, right + WALL, -0.2]]
    {
        mason.block([from, low, near], [to, CEILING + 1.4, near + WALL], PLASTER);
    }
    for [from, to] in [[left - 0.4, -1.5], [1.5, right]] {
        mason.block([from, CEILING, far - 0.4], [to, CEILING + 0.6, near], PLASTER);
    }
    for [from, to] in [[far - 0.4, POOL[0][1] - 4.0], [POOL[1][1], near]] {
        mason.block([-1.5, CEILING, from], [1.5, CEILING + 0.6, to], PLASTER);
    }
    for beam in 1..((near - far) / 2.0) as u32 {
        let z = far + beam as f32 * 2.0;
        mason.block([left, CEILING - 0.45, z - 0.2], [right, CEILING, z + 0.2], timber);
    }
    mason.mesh
}
