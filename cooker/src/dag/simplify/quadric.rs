//! Sums of squared linear functions of a point (Garland and Heckbert 1997, "Surface Simplification
//! Using Quadric Error Metrics").

use glam::DVec3;
use std::ops::{Add, AddAssign};

/// `gradient · p + offset`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Linear {
    pub gradient: DVec3,
    pub offset: f64,
}

impl Linear {
    /// The function with this gradient that has `value` at `point`.
    #[inline]
    pub fn through(point: DVec3, value: f64, gradient: DVec3) -> Self {
        Self { gradient, offset: value - gradient.dot(point) }
    }

    #[inline]
    pub fn plus(&self, other: &Self, factor: f64) -> Self {
        Self {
            gradient: self.gradient + other.gradient * factor,
            offset: self.offset + other.offset * factor,
        }
    }
}

/// `pᵀ A p + 2 b · p + c`, with a symmetric `A`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Quadric {
    diagonal: DVec3,
    /// The xy, yz and zx entries.
    mixed: DVec3,
    linear: DVec3,
    constant: f64,
}

#[inline]
fn turn(v: DVec3) -> DVec3 {
    DVec3::new(v.y, v.z, v.x)
}

impl Quadric {
    #[inline]
    pub fn squared(function: &Linear, weight: f64) -> Self {
        let weighted = function.gradient * weight;
        Self {
            diagonal: weighted * function.gradient,
            mixed: weighted * turn(function.gradient),
            linear: weighted * function.offset,
            constant: weight * function.offset * function.offset,
        }
    }

    #[inline]
    pub fn at(&self, p: DVec3) -> f64 {
        let row = self.diagonal * p + 2.0 * (self.mixed * turn(p) + self.linear);
        (row.dot(p) + self.constant).max(0.0)
    }

    /// Where it is least, staying near `start` along directions in which it is almost flat.
    #[inline]
    pub fn minimum_near(&self, start: DVec3, damping: f64) -> DVec3 {
        let damping = damping * self.diagonal.element_sum();
        let (d, m) = (self.diagonal + damping, self.mixed);
        let across = turn(turn(m));
        // The adjugate, laid out as the matrix is.
        let diagonal = turn(d) * turn(turn(d)) - turn(m) * turn(m);
        let mixed = turn(m) * across - m * turn(turn(d));
        let determinant = d.x * diagonal.x + m.x * mixed.x + m.z * mixed.z;
        if determinant <= 0.0 {
            return start;
        }
        let times = |diagonal: DVec3, mixed: DVec3, v: DVec3| {
            diagonal * v + mixed * turn(v) + turn(turn(mixed * v))
        };
        let slope = times(self.diagonal, m, start) + self.linear;
        let reciprocal = determinant.recip();
        let step = times(diagonal, mixed, slope) * reciprocal;
        // A second step takes back most of the damping's bias, so that corners stay sharp.
        start - step - times(diagonal, mixed, step) * (damping * reciprocal)
    }
}

impl Add for Quadric {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            diagonal: self.diagonal + other.diagonal,
            mixed: self.mixed + other.mixed,
            linear: self.linear + other.linear,
            constant: self.constant + other.constant,
        }
    }
}

impl AddAssign for Quadric {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
