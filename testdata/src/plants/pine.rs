//! A conifer whose every needle is a mesh of its own.

use std::f32::consts::TAU;

use glam::{Quat, Vec3};
use rayon::prelude::*;

use crate::shapes::tube;
use crate::{Material, Mesh, Model, Random};

const HEIGHT: f32 = 10.0;
const NEEDLE_TRIANGLES: usize = 11;
const GOLDEN_ANGLE: f32 = 2.399_963;

/// A pine 10 units tall that stands on the origin, with positions only.
///
/// 63% of its triangles are needles (material 1, two-sided): open strips of 11 triangles, 400,000
/// of them in a tree of 7 million. The rest are closed tubes of wood (material 0). A tree of fewer
/// triangles has larger needles, and so about the same silhouette.
pub fn pine(triangles: usize, seed: u64) -> Model {
    let needles = (triangles * 63 / 100 / NEEDLE_TRIANGLES).max(1);
    let branches = ((needles as f32).powf(0.4) as usize).max(1);
    let twigs = ((needles as f32 / branches as f32).sqrt() as usize).max(1);
    let wood = triangles * 37 / 100;
    let shape = Shape {
        twigs,
        needles_per_twig: needles.div_ceil(branches * twigs),
        needle_length: 0.13 * (400_000.0 / needles as f32).powf(0.25),
        needle_width: 0.005 * (400_000.0 / needles as f32).powf(0.7),
        branch_triangles: wood / 4 / branches,
        twig_triangles: wood * 13 / 20 / (branches * twigs),
    };
    let trunk = limb(wood / 10, 0.2, |along| Vec3::Y * HEIGHT * along);
    let crown: Vec<Mesh> = (0..branches)
        .into_par_iter()
        .map(|index| {
            let height = ((index as f32 + 0.5) / branches as f32).powf(1.25);
            let random = &mut Random::for_item(seed, index as u64);
            branch(height, index as f32 * GOLDEN_ANGLE, &shape, random)
        })
        .collect();
    let foliage = Material { two_sided: true, ..Material::matte("needles", [0.06, 0.15, 0.04]) };
    Model {
        mesh: [trunk].into_iter().chain(crown).collect(),
        materials: vec![Material::matte("bark", [0.13, 0.08, 0.05]), foliage],
        images: Vec::new(),
    }
}

struct Shape {
    twigs: usize,
    needles_per_twig: usize,
    needle_length: f32,
    needle_width: f32,
    branch_triangles: usize,
    twig_triangles: usize,
}

/// A tapering, knobbly tube along a curve from 0 to 1.
pub(super) fn limb(triangles: usize, radius: f32, curve: impl Fn(f32) -> Vec3) -> Mesh {
    let sides = ((triangles as f32 / 8.0).sqrt() as usize).max(3);
    let rings = (triangles / (2 * sides)).max(2);
    let path = (0..rings).map(|ring| {
        let along = ring as f32 / (rings - 1) as f32;
        (curve(along), radius * (1.0 - 0.85 * along) * (1.0 + 0.05 * (along * 60.0).sin()))
    });
    tube(&path.collect::<Vec<_>>(), sides as u32)
}

/// `height` runs from 0 at the bottom of the crown to 1 at its tip.
fn branch(height: f32, heading: f32, shape: &Shape, random: &mut Random) -> Mesh {
    let length = (2.5 * (1.0 - height) + 0.2) * random.range(0.8, 1.1);
    let outward = Quat::from_rotation_y(heading) * Vec3::X;
    let base = Vec3::Y * HEIGHT * (0.17 + 0.8 * height);
    let curve = |along: f32| {
        let rise = (0.9 * height - 0.45) * along + 0.3 * along * along;
        base + (outward * along + Vec3::Y * rise) * length
    };
    let mut mesh = limb(shape.branch_triangles, 0.008 + 0.012 * length, curve);
    for twig in 0..shape.twigs {
        let along = 0.2 + 0.8 * ((twig as f32 + random.unit()) / shape.twigs as f32).sqrt();
        let sideways = outward.cross(Vec3::Y) * if twig % 2 == 0 { 1.0 } else { -1.0 };
        let direction = (outward * along + sideways * 0.7 + random.direction() * 0.45).normalize();
        let reach = direction * (0.2 + 0.2 * length) * random.range(0.6, 1.0);
        let start = curve(along);
        mesh.append(&limb(shape.twig_triangles, 0.005, |along| start + reach * along));
        for _ in 0..shape.needles_per_twig {
            let around = Quat::from_axis_angle(direction, random.range(0.0, TAU));
            let pointing =
                (direction * 0.8 + around * direction.any_orthonormal_vector()).normalize();
            let root = start + reach * random.range(0.1, 1.0);
            add_needle(&mut mesh, root, pointing, shape, random);
        }
    }
    mesh
}

/// Five bent quads and a tip.
fn add_needle(mesh: &mut Mesh, root: Vec3, pointing: Vec3, shape: &Shape, random: &mut Random) {
    let across = pointing.cross(random.direction()).normalize_or(pointing.any_orthonormal_vector());
    let bend = pointing.cross(across) * random.range(0.05, 0.2);
    let length = shape.needle_length * random.range(0.8, 1.2);
    let half_width = (shape.needle_width / 2.0).min(length / 4.0);
    let spine = |along: f32| root + (pointing + bend * along) * along * length;
    let first = mesh.positions.len() as u32;
    for (step, width) in [0.6, 0.9, 1.0, 1.0, 0.9, 0.6].into_iter().enumerate() {
        let (centre, offset) = (spine(step as f32 / 6.0), across * half_width * width);
        mesh.positions.extend([centre - offset, centre + offset]);
    }
    mesh.positions.push(spine(1.0));
    mesh.materials.resize(mesh.triangles.len(), 0);
    mesh.triangles.extend((0..NEEDLE_TRIANGLES as u32).map(|index| {
        let at = first + index;
        if index % 2 == 0 { [at, at + 1, at + 2] } else { [at + 1, at, at + 2] }
    }));
    mesh.materials.resize(mesh.triangles.len(), 1);
}
