//! Joining scenes into one.

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::recentre::{self, Bounds};
use crate::{Material, Mesh, Scene};

impl Scene {
    /// Adds all of `other`, whose roots become roots of this scene.
    pub fn append(&mut self, mut other: Scene) {
        for scene in [&mut *self, &mut other] {
            if scene.materials.is_empty() && !scene.meshes.is_empty() {
                scene.materials.push(Material::default());
            }
        }
        for node in &mut other.nodes {
            node.parent = node.parent.map(|parent| parent + self.nodes.len() as u32);
            node.mesh = node.mesh.map(|mesh| mesh + self.meshes.len() as u32);
        }
        for mesh in &mut other.meshes {
            if mesh.materials.is_empty() {
                mesh.materials.push(0);
            }
            mesh.materials.iter_mut().for_each(|material| *material += self.materials.len() as u32);
        }
        // An empty slot stays empty: it holds the largest index.
        for slot in other.materials.iter_mut().flat_map(|material| &mut material.record.textures) {
            slot.texture = slot.texture.saturating_add(self.images.len() as u32);
        }
        self.meshes.append(&mut other.meshes);
        self.nodes.append(&mut other.nodes);
        self.materials.append(&mut other.materials);
        self.images.append(&mut other.images);
    }
}

/// Joins scenes that were imported apart. Tiles that were recentred on different origins share
/// their border vertices exactly again.
pub fn merge(scenes: impl IntoIterator<Item = Scene>) -> Scene {
    let mut merged = Scene::default();
    scenes.into_iter().for_each(|scene| merged.append(scene));
    let meshes = &mut merged.meshes;
    let boxes: Vec<Bounds> = meshes.par_iter().map(padded_bounds).collect();
    for set in recentre::touching_sets(&boxes) {
        if set.iter().any(|&index| meshes[index].origin != meshes[set[0]].origin) {
            let step =
                set.iter().map(|&index| spacing(&meshes[index])).fold(f64::MIN_POSITIVE, f64::max);
            set.iter().for_each(|&index| snap(&mut meshes[index], step));
        }
    }
    merged
}

fn padded_bounds(mesh: &Mesh) -> Bounds {
    let Bounds { min, max } =
        Bounds::of(mesh.positions.par_iter().map(|at| mesh.origin + at.as_dvec3()));
    let padding = spacing(mesh);
    Bounds { min: min - padding, max: max + padding }
}

/// The widest gap between `f32` values that the mesh's positions reach.
fn spacing(mesh: &Mesh) -> f64 {
    let largest =
        mesh.positions.par_iter().map(|at| at.abs().max_element()).reduce(|| 0.0, f32::max);
    recentre::power_of_two_below(largest.into()) * f64::from(f32::EPSILON)
}

/// Rounds to odd multiples of `step`. Narrowing rounded to odd too, and two such roundings equal
/// the coarser alone, so the result does not depend on the origin.
fn snap(mesh: &mut Mesh, step: f64) {
    let origin = mesh.origin;
    mesh.positions.par_iter_mut().for_each(|position: &mut Vec3| {
        let pairs = (origin + position.as_dvec3()) / (2.0 * step);
        let snapped: DVec3 = (pairs.floor() + pairs.ceil()) * step;
        *position = (snapped - origin).as_vec3();
    });
}
