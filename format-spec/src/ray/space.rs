//! The space in which a ray runs from the origin along +Z. Seen from there a triangle is hit if it
//! covers (0, 0), and two triangles compute the same number for the edge that they share, so no ray
//! passes between them (Woop, Benthin and Wald 2013, "Watertight Ray/Triangle Intersection").

use super::Ray;
use glam::{DAffine3, DMat3, DVec3, Vec3, Vec3Swizzles};

/// A box is widened by this much of its coordinates, so that rounding loses nothing on its faces.
const SLACK: f64 = 1e-12;

/// From some other space to the ray's. It needs no inverse, so the other may be flattened.
#[derive(Clone, Copy)]
pub struct RaySpace(DAffine3);

impl RaySpace {
    /// From the world; `None` for a ray that points nowhere.
    pub fn of(ray: Ray) -> Option<Self> {
        let along = ray.direction.try_normalize().filter(|_| ray.origin.is_finite())?;
        let (right, up) = along.any_orthonormal_pair();
        let turn = DAffine3::from_mat3(DMat3::from_cols(right, up, along).transpose());
        Some(Self(turn * DAffine3::from_translation(-ray.origin)))
    }

    pub fn of_inner(&self, this_from_inner: DAffine3) -> Self {
        Self(self.0 * this_from_inner)
    }

    pub fn place(&self, point: DVec3) -> DVec3 {
        self.0.transform_point3(point)
    }

    /// No more than the distance at which the ray enters a box; `None` if it surely misses it.
    pub fn enters(&self, corners: [DVec3; 2], reach: f64) -> Option<f64> {
        let [low, high] = around(self.0, corners);
        let slack = SLACK * (low.abs().max(high.abs()) + self.0.translation.abs()).max_element();
        let (low, high) = (low - slack, high + slack);
        (low.x <= 0.0 && low.y <= 0.0 && low.z <= reach && high.min_element() >= 0.0)
            .then_some(low.z)
    }
}

/// The box around a transformed box.
pub fn around(transform: DAffine3, [min, max]: [DVec3; 2]) -> [DVec3; 2] {
    let centre = transform.transform_point3(min.midpoint(max));
    let half = transform.matrix3.abs() * ((max - min) / 2.0);
    [centre - half, centre + half]
}

/// The distance at which the ray's line crosses a placed triangle, and the weights of its corners.
pub fn crosses([a, b, c]: [DVec3; 3]) -> Option<(f64, Vec3)> {
    let areas = DVec3::from([(b, c), (c, a), (a, b)].map(|(from, to)| from.xy().perp_dot(to.xy())));
    let whole = areas.element_sum();
    ((areas.min_element() >= 0.0 || areas.max_element() <= 0.0) && whole != 0.0)
        .then(|| (areas.dot(DVec3::new(a.z, b.z, c.z)) / whole, (areas / whole).as_vec3()))
}
