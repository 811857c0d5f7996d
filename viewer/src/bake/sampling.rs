//! Directions for rays.

use std::f32::consts::TAU;

use fastrand::Rng;
use glam::{Vec2, Vec3};

/// Of a turn.
const GOLDEN_ANGLE: f32 = 0.381_966;

/// The point of the unit sphere for two shares; even shares give even points.
pub fn on_sphere(turn: f32, height: f32) -> Vec3 {
    let y = 2.0 * height - 1.0;
    let level = Vec2::from_angle(turn * TAU) * (1.0 - y * y).max(0.0).sqrt();
    Vec3::new(level.x, y, level.y)
}

/// Points that spread evenly over the sphere, differently at each call.
pub fn spread(count: usize, random: &mut Rng) -> impl Iterator<Item = Vec3> + use<> {
    let (turn, lift) = (random.f32(), random.f32());
    (0..count).map(move |index| {
        on_sphere(turn + index as f32 * GOLDEN_ANGLE, (index as f32 + lift) / count as f32)
    })
}

/// Turns an even point of the sphere into a direction as likely as its cosine to the normal.
pub fn about(normal: Vec3, point: Vec3) -> Vec3 {
    (normal + point).normalize_or(normal)
}
