//! A chain-link fence of real wires.

use std::f32::consts::TAU;

use glam::Vec3;
use rayon::prelude::*;

use crate::shapes::tube;
use crate::{Material, Mesh, Model};

const WIDTH: f32 = 4.0;
const HEIGHT: f32 = 2.0;
/// Points on a wire for each diamond that it passes.
const STEPS: usize = 8;
const SIDES: usize = 4;

/// A fence 4 units wide and 2 tall in the XY plane, standing on the origin, with positions only.
///
/// Each wire is a closed, flattened helix that hooks its neighbours. More triangles make a finer
/// weave that covers the same fraction of the panel.
pub fn fence(triangles: usize) -> Model {
    let diamonds = ((triangles as f32 / (8 * STEPS * SIDES) as f32).sqrt().round() as usize).max(1);
    let pitch = HEIGHT / diamonds as f32;
    let wire = |index: usize| {
        let centre = (index as f32 + 0.5) * pitch / 2.0 - WIDTH / 2.0;
        let point = |step: usize| {
            let turns = step as f32 / STEPS as f32;
            let (sin, cos) = ((turns + (index % 2) as f32 / 2.0) * TAU).sin_cos();
            let zigzag = sin.clamp(-1.0, 1.0).asin() * 4.0 / TAU;
            (
                Vec3::new(centre + zigzag * pitch * 0.28, turns * pitch, cos * pitch * 0.06),
                pitch * 0.03,
            )
        };
        tube(&(0..=diamonds * STEPS).map(point).collect::<Vec<_>>(), SIDES as u32)
    };
    let wires: Vec<Mesh> = (0..4 * diamonds).into_par_iter().map(wire).collect();
    let corner = |x: f32, y: f32| (Vec3::new(x * WIDTH / 2.0, y * HEIGHT, 0.0), 0.025);
    let frame = [
        [corner(-1.0, 0.0), corner(-1.0, 1.03)],
        [corner(1.0, 0.0), corner(1.0, 1.03)],
        [corner(-1.0, 1.0), corner(1.0, 1.0)],
    ];
    let steel = Material { metallic: 1.0, roughness: 0.45, ..Material::matte("steel", [0.6; 3]) };
    Model {
        mesh: frame.iter().map(|ends| tube(ends, 12)).chain(wires).collect(),
        materials: vec![steel],
        images: Vec::new(),
    }
}
