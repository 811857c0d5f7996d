//! Narrowing positions to `f32` about an origin, without losing detail or opening borders.

use glam::{DVec3, Vec3};
use rayon::prelude::*;

#[derive(Clone, Copy)]
pub struct Bounds {
    pub min: DVec3,
    pub max: DVec3,
}

impl Bounds {
    const EMPTY: Self = Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };

    pub fn of(points: impl ParallelIterator<Item = DVec3>) -> Self {
        points.map(|point| Self { min: point, max: point }).reduce(|| Self::EMPTY, Self::union)
    }

    fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Zero on each axis where the box lies near zero; else a round number near its centre.
    fn origin(self) -> DVec3 {
        let extent = (self.max - self.min).max_element();
        if !extent.is_normal() {
            return DVec3::ZERO;
        }
        let unit = 2.0 * power_of_two_below(extent);
        let centre = ((self.min + self.max) * 0.5 / unit).round() * unit;
        DVec3::select(centre.abs().cmpgt(DVec3::splat(unit)), centre, DVec3::ZERO)
    }
}

pub fn power_of_two_below(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & f64::INFINITY.to_bits())
}

/// Whether a position survives narrowing.
pub fn is_finite(position: DVec3) -> bool {
    position.as_vec3().is_finite()
}

/// An origin for each box. Boxes that touch get the same, so their shared vertices stay equal.
pub fn origins(boxes: &[Bounds]) -> Vec<DVec3> {
    let mut origins = vec![DVec3::ZERO; boxes.len()];
    for set in touching_sets(boxes) {
        let origin =
            set.iter().map(|&index| boxes[index]).fold(Bounds::EMPTY, Bounds::union).origin();
        set.iter().for_each(|&index| origins[index] = origin);
    }
    origins
}

/// Splits the boxes wherever a plane passes between them, twice along each axis.
pub fn touching_sets(boxes: &[Bounds]) -> Vec<Vec<usize>> {
    let mut sets = vec![Vec::from_iter(0..boxes.len())];
    for axis in [0, 1, 2, 0, 1, 2] {
        let mut split: Vec<Vec<usize>> = Vec::new();
        for mut set in sets {
            set.sort_by(|&a, &b| boxes[a].min[axis].total_cmp(&boxes[b].min[axis]));
            let mut reach = None;
            for index in set {
                let Bounds { min, max } = boxes[index];
                match (split.last_mut(), reach) {
                    (Some(last), Some(reach)) if min[axis] <= reach => last.push(index),
                    _ => split.push(vec![index]),
                }
                reach = Some(max[axis].max(reach.unwrap_or(max[axis])));
            }
        }
        sets = split;
    }
    sets
}

/// Rounds to odd, after which rounding to any lattice two bits coarser gives what it would have
/// given for the exact position. So tiles with different origins still agree on their borders.
pub fn narrow(position: DVec3, origin: DVec3) -> Vec3 {
    const DROPPED: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
    Vec3::from_array((position - origin).to_array().map(|value| {
        let bits = value.to_bits();
        let sticky = if bits & DROPPED == 0 { 0 } else { DROPPED + 1 };
        f64::from_bits(bits & !DROPPED | sticky) as f32
    }))
}
