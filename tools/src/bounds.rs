//! Boxes.

use glam::{DAffine3, DVec3};

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The least of each coordinate.
    pub min: DVec3,
    /// The greatest.
    pub max: DVec3,
}

impl Bounds {
    /// Holds nothing, and adds nothing to a union.
    pub const EMPTY: Self = Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };
    /// A cube of side 1 about the origin.
    pub const UNIT: Self = Self { min: DVec3::splat(-0.5), max: DVec3::splat(0.5) };

    /// The least box that holds both.
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Itself, or [`Self::UNIT`] if it has no extent.
    pub fn or_unit(self) -> Self {
        if (self.max - self.min).max_element() > 0.0 { self } else { Self::UNIT }
    }

    /// Its middle.
    pub fn centre(self) -> DVec3 {
        self.min.midpoint(self.max)
    }

    /// Half its diagonal.
    pub fn radius(self) -> f64 {
        self.min.distance(self.max) / 2.0
    }

    /// Bit 0 of a corner's index selects its X, bit 1 its Y and bit 2 its Z.
    pub fn corners(self) -> [DVec3; 8] {
        std::array::from_fn(|index| {
            DVec3::select([1, 2, 4].map(|bit| index & bit != 0).into(), self.max, self.min)
        })
    }

    /// The least box that holds it once it is moved.
    pub fn transformed(self, transform: DAffine3) -> Self {
        let centre = transform.transform_point3(self.centre());
        let half = transform.matrix3.abs() * (self.max - self.min) / 2.0;
        Self { min: centre - half, max: centre + half }
    }

    /// The least and the greatest dot product of its points with `direction`.
    pub fn span(self, direction: DVec3) -> [f64; 2] {
        let reach = direction.abs().dot(self.max - self.min) / 2.0;
        [-reach, reach].map(|side| direction.dot(self.centre()) + side)
    }
}
