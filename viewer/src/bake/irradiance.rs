//! The light that reaches a probe, by path tracing.

use std::f32::consts::{PI, TAU};

use fastrand::Rng;
use glam::{Vec3, Vec4};

use super::geometry::Geometry;
use super::lattice::{BURIED, Lattice, SIDES};
use super::sampling::{about, on_sphere, spread};
use crate::render::Light;

/// In cells: how far from a surface its rays start.
pub const LIFT: f32 = 0.01;

/// For each side, the mean radiance over a cosine lobe, and the share of the lobe that is sky.
pub type Cube = [Vec4; 6];

/// The renderer's sky, as `sky_samples.wgsl` writes it.
pub struct Daylight {
    pub to_sun: Vec3,
    /// The sun's irradiance, and then the radiance of [`Self::SIDE`] rows from the nadir up.
    pub samples: Vec<Vec4>,
}

impl Daylight {
    pub const SIDE: usize = 32;

    fn sky(&self, direction: Vec3) -> Vec3 {
        let step = |share: f32| ((share * Self::SIDE as f32) as usize).min(Self::SIDE - 1);
        let column = step((direction.z.atan2(direction.x) / TAU).rem_euclid(1.0));
        self.samples[1 + step(direction.y * 0.5 + 0.5) * Self::SIDE + column].truncate()
    }
}

pub struct PathTracer<'a> {
    pub geometry: &'a Geometry,
    pub daylight: &'a Daylight,
    /// Relative to the first probe, in the world's units.
    pub lights: Vec<Light>,
    pub cell: f32,
    pub bounces: u32,
    pub paths: usize,
}

impl PathTracer<'_> {
    pub fn cube(&self, place: Vec3, random: &mut Rng) -> Cube {
        let (mut sums, mut totals) = ([Vec4::ZERO; 6], [0.0; 6]);
        for direction in spread(self.paths, random) {
            let light = self.follow([place, direction], random);
            for (side, axis) in SIDES.iter().enumerate() {
                let weight = axis.dot(direction).max(0.0);
                sums[side] += light * weight;
                totals[side] += weight;
            }
        }
        std::array::from_fn(|side| sums[side] / totals[side])
    }

    /// The radiance that comes back along a ray, and 1 if that is the sky's own.
    fn follow(&self, mut ray: [Vec3; 2], random: &mut Rng) -> Vec4 {
        let (mut radiance, mut kept) = (Vec3::ZERO, Vec3::ONE);
        for bounce in 0..self.bounces {
            let Some(hit) = self.geometry.hit(ray, f32::INFINITY, random) else {
                return (radiance + kept * self.daylight.sky(ray[1]))
                    .extend(f32::from(bounce == 0));
            };
            let point = ray[0] + ray[1] * hit.distance + hit.normal * LIFT;
            radiance += kept * hit.paint.emissive;
            kept *= hit.paint.albedo.min(Vec3::ONE);
            let surface = [point, hit.normal];
            radiance +=
                kept * (self.sunlight(surface, random) + self.lamplight(surface, random)) / PI;
            ray = [point, about(hit.normal, on_sphere(random.f32(), random.f32()))];
        }
        radiance.extend(0.0)
    }

    fn sunlight(&self, [point, normal]: [Vec3; 2], random: &mut Rng) -> Vec3 {
        let Daylight { to_sun, samples } = self.daylight;
        let cosine = normal.dot(*to_sun);
        let is_lit =
            cosine > 0.0 && !self.geometry.is_shadowed([point, *to_sun], f32::INFINITY, random);
        if is_lit { samples[0].truncate() * cosine } else { Vec3::ZERO }
    }

    /// One lamp, chosen by how much it would give, stands for all.
    fn lamplight(&self, [point, normal]: [Vec3; 2], random: &mut Rng) -> Vec3 {
        let (mut chosen, mut total) = (None, 0.0);
        for light in &self.lights {
            let (to_light, distance) = (light.position / self.cell - point).normalize_and_length();
            let given = light.irradiance(point * self.cell) * normal.dot(to_light);
            let weight = given.element_sum();
            if weight > 0.0 {
                total += weight;
                if random.f32() * total <= weight {
                    chosen = Some((given / weight, to_light, distance));
                }
            }
        }
        let lit = chosen.filter(|&(_, to_light, distance)| {
            !self.geometry.is_shadowed([point, to_light], distance, random)
        });
        lit.map_or(Vec3::ZERO, |(color, ..)| color * total)
    }
}

/// Evens out noise among neighbours that no wall parts. It takes them only in opposite pairs, so
/// that a probe beside a wall does not drift towards the light of the room.
pub fn smoothed(cubes: &[Cube], walls: &[u32], lattice: &Lattice) -> Vec<Cube> {
    let blend = |cubes: &[Cube], axis: usize, probe: usize| {
        let [after, before] = [axis, axis + 3].map(|side| {
            let other = lattice.neighbour(probe, side).filter(|_| walls[probe] >> side & 1 == 0);
            other.filter(|&other| walls[other] & BURIED == 0)
        });
        let (after, before) = after.zip(before).unwrap_or((probe, probe));
        let [own, after, before] = [probe, after, before].map(|probe| &cubes[probe]);
        std::array::from_fn(|side| own[side].midpoint(after[side].midpoint(before[side])))
    };
    [0, 1, 2, 0, 1, 2].into_iter().fold(cubes.to_vec(), |cubes, axis| {
        (0..cubes.len()).map(|probe| blend(&cubes, axis, probe)).collect()
    })
}
