//! Hard surfaces, tessellated as CAD exporters do.

use std::f32::consts::TAU;

use glam::{Affine3A, Quat, Vec3};

use crate::shapes::{lathe, loft};
use crate::{Mesh, Random, cuboid};

/// A flanged shaft with a gear, on a plate with bolts: closed solids with positions only.
///
/// The turned parts are slivers that run their whole length, the plate is 12 huge triangles, and
/// the bolts are small loose pieces that sit on the larger ones.
pub fn machine_part(triangles: usize, seed: u64) -> Mesh {
    let mut random = Random::new(seed);
    let sides = (triangles as u32 / 48).max(8);
    let flange = random.range(0.55, 0.7);
    let shaft = [
        [flange, 0.0],
        [flange, 0.09],
        [flange - 0.01, 0.1],
        [0.3, 0.1],
        [0.26, 0.14],
        [0.26, 0.6],
        [0.15, 0.6],
        [0.15, 1.58],
        [0.13, 1.6],
    ];
    let teeth = random.range(14.0, 30.0).round();
    let gear = loft(3, sides, |ring, around| {
        let tooth = ((around.to_angle() * teeth).sin() * 2.0).clamp(-1.0, 1.0);
        let radius = if ring == 2 { 0.4 } else { 0.5 + 0.04 * tooth };
        Vec3::new(around.x * radius, if ring == 0 { 0.9 } else { 1.05 }, -around.y * radius)
    });
    let plate = cuboid(Vec3::new(2.0, 0.1, 2.0), 1)
        .transformed(Affine3A::from_translation(Vec3::NEG_Y * 0.05));
    let mut machine: Mesh = [lathe(&shaft, sides), gear, plate].into_iter().collect();

    let bolts = (triangles as u32 / 500).clamp(4, 48);
    let bolt = bolt(triangles / 2 / bolts as usize);
    for index in 0..bolts {
        let (radius, height) = if index % 2 == 0 { (flange - 0.1, 0.1) } else { (0.9, 0.0) };
        let seat = Quat::from_rotation_y(index as f32 / bolts as f32 * TAU) * Vec3::X * radius;
        let turn = Quat::from_rotation_y(random.range(0.0, TAU));
        let place = Affine3A::from_rotation_translation(turn, seat + Vec3::Y * height);
        machine.append(&bolt.clone().transformed(place));
    }
    machine
}

/// A hexagonal nut on a threaded stud.
fn bolt(triangles: usize) -> Mesh {
    let sides = ((triangles as f32 / 4.0).sqrt() as u32).max(4);
    let rings = (triangles as u32).saturating_sub(24).div_ceil(2 * sides).max(2);
    let mut bolt = loft(rings, sides, |ring, around| {
        let height = ring as f32 / (rings - 1) as f32;
        let radius = 0.016 + 0.002 * (height * 6.0 * TAU - around.to_angle()).sin();
        Vec3::new(around.x * radius, 0.02 + height * 0.05, -around.y * radius)
    });
    bolt.append(&lathe(&[[0.035, 0.0], [0.035, 0.025]], 6));
    bolt
}
