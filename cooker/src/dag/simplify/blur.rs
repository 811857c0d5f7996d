//! Blurs normals as far as an error hides it.
//!
//! A vertex whose normal is unlike its neighbours' is the last to be collapsed, while its triangles
//! grow. Without this, the noise of a scan would stay as it is and spread over them.

use super::looks::Looks;
use super::mesh::Mesh;
use super::shading::{FLAT, squared_turn_error};
use crate::dag::triangle::area;
use glam::Vec3A;

/// The share of the error that blurring may use.
const SHARE_OF_THE_ERROR: f32 = 0.5;
/// How far a normal goes towards the mean of its triangles', if the error allows.
const STEPS: [f32; 2] = [0.8, 0.4];
/// cos 12°. A normal this near that mean is not noise, and stays.
const SMOOTH: f32 = 0.978;

pub(super) fn normals(looks: &mut Looks, mesh: &Mesh, locked: &[bool], error: f32) {
    let mut turned = Vec::new();
    for vertex in (0..locked.len() as u32).filter(|&vertex| !locked[vertex as usize]) {
        let Some(first) = mesh.fan(vertex).next().filter(|_| looks.has_one_wedge(vertex)) else {
            continue;
        };
        let normal_at = |wedge: u32| Vec3A::from(looks.wedges[wedge as usize].normal);
        let (wedge, mut sum, mut has_flat_face) = (mesh.wedge(&first, 0), Vec3A::ZERO, false);
        let own = normal_at(wedge);
        for blade in mesh.fan(vertex) {
            let [next, previous] = [1, 2].map(|turn| normal_at(mesh.wedge(&blade, turn)));
            has_flat_face |= own.dot(next).min(own.dot(previous)) > FLAT;
            sum += (own + next + previous) * area(mesh.corners(blade.triangle));
        }
        let mean = sum.normalize_or(own);
        if has_flat_face || mean.dot(own) > SMOOTH {
            continue;
        }
        let is_hidden = |&normal: &Vec3A| {
            let turn = |triangle| squared_turn_error(mesh.corners(triangle), own, normal);
            let squared: f32 = mesh.fan(vertex).map(|blade| turn(blade.triangle)).sum();
            squared <= (SHARE_OF_THE_ERROR * error).powi(2)
        };
        let mut blurred = STEPS.into_iter().map(|step| own.lerp(mean, step).normalize_or(own));
        turned.extend(blurred.find(is_hidden).map(|normal| (wedge, normal)));
    }
    turned.into_iter().for_each(|(wedge, normal)| looks.turn(wedge, normal));
}
