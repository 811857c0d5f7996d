//! Frame words: a normal and a tangent in 32 bits.

use glam::{Vec3, Vec4};
use std::f64::consts::TAU;

pub(crate) const NORMAL_WIDTHS: [u32; 2] = [11, 11];
/// The angle, then the bitangent's sign.
pub(crate) const TANGENT_WIDTHS: [u32; 2] = [9, 1];
pub(crate) const TANGENT_SHIFT: u32 = 22;
/// The code of 0, so that the axes are exact.
pub(crate) const ZERO: i32 = 1023;
const TURN: f64 = 512.0;

/// The low 22 bits of a frame word. A normal that has no direction becomes +Z.
pub(crate) fn pack_normal(normal: Vec3) -> u32 {
    let n = normal / normal.abs().element_sum();
    let (x, y) = if n.z < 0.0 {
        ((1.0 - n.y.abs()).copysign(n.x), (1.0 - n.x.abs()).copysign(n.y))
    } else {
        (n.x, n.y)
    };
    let code = |x: f32| ((x * ZERO as f32 + 0.5f32.copysign(x)) as i32).clamp(-ZERO, ZERO) + ZERO;
    (code(x) | code(y) << 11) as u32
}

/// The direction nearest to a normal that `bits` bits a coordinate can hold, from 2 to 11. A page
/// stores such normals exactly, and in fewer bytes.
pub fn round_normal(normal: Vec3, bits: u32) -> Vec3 {
    let step = 1 << (NORMAL_WIDTHS[0] - bits.clamp(2, NORMAL_WIDTHS[0]));
    let word = pack_normal(normal);
    let [x, y] = [word & 2047, word >> 11].map(|code| {
        let signed = code as i32 - ZERO;
        // Halves round to the even multiple, so that there is no bias.
        let rounded = (signed as f32 / step as f32).round_ties_even() as i32 * step;
        (rounded.clamp(-ZERO, ZERO) + ZERO) as u32
    });
    unpack_normal(x | y << 11)
}

/// The high 10 bits of a frame word, shifted down, for the normal that `word` holds.
pub(crate) fn pack_tangent(word: u32, tangent: Vec4) -> u32 {
    let [along, across] = basis(word).map(|axis| f64::from(axis.dot(tangent.truncate())));
    let angle = (across.atan2(along) / TAU * TURN).round() as i32;
    (angle & 511) as u32 | u32::from(tangent.w < 0.0) << 9
}

pub(crate) fn unpack_normal(word: u32) -> Vec3 {
    let [x, y] = [word, word >> 11].map(|code| (code & 2047) as i32 - ZERO);
    let z = ZERO - x.abs() - y.abs();
    let unfold = |v: i32| if v < 0 { v - z.min(0) } else { v + z.min(0) };
    Vec3::new(unfold(x) as f32, unfold(y) as f32, z as f32).normalize()
}

pub(crate) fn unpack_tangent(word: u32) -> Vec4 {
    let [along, across] = basis(word);
    let (sin, cos) = (f64::from(word >> TANGENT_SHIFT & 511) / TURN * TAU).sin_cos();
    (along * cos as f32 + across * sin as f32).extend(if word >> 31 == 0 { 1.0 } else { -1.0 })
}

/// The tangents at angle 0 and at a quarter turn (Duff et al. 2017).
fn basis(word: u32) -> [Vec3; 2] {
    let n = unpack_normal(word);
    let s = if n.z >= 0.0 { 1.0 } else { -1.0 };
    let a = -1.0 / (s + n.z);
    let along = Vec3::new(1.0 + s * n.x * n.x * a, s * n.x * n.y * a, -s * n.x);
    [along, n.cross(along)]
}
