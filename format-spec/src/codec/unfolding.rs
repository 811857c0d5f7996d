//! Predicts UVs from positions: a texture lies on a new triangle much as on the one behind its gate.
//!
//! A reader must reach the very same predictions, so each operation here is part of the format.

use super::channel::{Lanes, Values};
use super::walk::Prediction;
use glam::Vec3;

/// A sliver behind the gate says little about a wide triangle.
const MAX_WEIGHT: f32 = 16.0;

/// By vertex, its place in the plane of the triangle `(a, b, o)` once its own is unfolded into that:
/// the weights of `b − a` and `o − a`.
pub type Weights = [[f32; 2]; 256];

#[inline(always)]
pub fn weigh(positions: &Values, predictions: &[Prediction], weights: &mut Weights) {
    for &Prediction { from: [a, b, o], vertex } in predictions {
        let origin = positions[usize::from(a)];
        let edge_to = |other: u8| {
            let [x, y, z, _] = difference(positions[usize::from(other)], origin);
            Vec3::new(x, y, z)
        };
        let (gate, behind, own) = (edge_to(b), edge_to(o), edge_to(vertex));
        let area = |edge: Vec3| edge.cross(gate).length_squared();
        let across = -(area(own) / area(behind)).sqrt();
        let along = (own.dot(gate) - across * behind.dot(gate)) / gate.length_squared();
        // False for a NaN too, as where a vertex has no gate.
        let is_tame = along.abs() <= MAX_WEIGHT && across.abs() <= MAX_WEIGHT;
        weights[usize::from(vertex)] = if is_tame { [along, across] } else { [0.5, 0.0] };
    }
}

#[inline(always)]
pub fn predict(uvs: &Values, Prediction { from, vertex }: Prediction, weights: &Weights) -> Lanes {
    let [a, b, o] = from.map(|vertex| uvs[usize::from(vertex)]);
    let ([along, across], gate, behind) =
        (weights[usize::from(vertex)], difference(b, a), difference(o, a));
    let axis = |axis: usize| {
        let step = along * gate[axis] + across * behind[axis];
        a[axis].wrapping_add((step + 0.5f32.copysign(step)) as i32)
    };
    [axis(0), axis(1), 0, 0]
}

#[inline(always)]
pub fn difference(to: Lanes, from: Lanes) -> [f32; 4] {
    std::array::from_fn(|lane| to[lane].wrapping_sub(from[lane]) as f32)
}
