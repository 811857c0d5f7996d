//! Bounding spheres that nest.

use glam::{DVec3, IVec3};
use vgeo_format::Sphere;

/// A ball in lattice steps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Ball {
    pub center: DVec3,
    pub radius: f64,
}

impl Ball {
    pub fn around_points(points: &[IVec3]) -> Self {
        let (min, max) = super::patch::box_around(points.iter().copied());
        Self { center: (min.as_dvec3() + max.as_dvec3()) / 2.0, radius: 0.0 }.holding(points)
    }

    /// Near the least ball: its centre steps ever less far towards the farthest point (Bădoiu and
    /// Clarkson 2003, "Smaller core-sets for balls").
    pub fn around_balls(balls: &[Self]) -> Self {
        let reach = |center: DVec3, ball: &Self| center.distance(ball.center) + ball.radius;
        let mut center = balls.iter().map(|ball| ball.center).sum::<DVec3>() / balls.len() as f64;
        let mut best = Self { center, radius: f64::MAX };
        for round in 4..40 {
            let reaches = balls.iter().map(|ball| (reach(center, ball), ball));
            let Some((radius, far)) = reaches.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            if radius < best.radius {
                best = Self { center, radius };
            }
            center += (far.center - center) / f64::from(round);
        }
        // The centre is stored as `f32`, so round it before the radius is taken.
        let center = best.center.as_vec3().as_dvec3();
        let radius = balls.iter().map(|ball| reach(center, ball)).fold(0.0, f64::max);
        Self { center, radius }
    }

    pub fn holding(self, points: &[IVec3]) -> Self {
        let squared = points.iter().map(|point| self.center.distance_squared(point.as_dvec3()));
        Self { radius: self.radius.max(squared.fold(0.0, f64::max).sqrt()), ..self }
    }

    /// Grown so that what it holds is still inside when that is checked in `f32`.
    pub fn with_margin(self) -> Self {
        let margin = 1e-5 * self.radius + 1e-6 * self.center.abs().max_element();
        Self { radius: self.radius + margin, ..self }
    }

    pub fn in_mesh_space(self, step: f64) -> Sphere {
        Sphere {
            center: (self.center * step).as_vec3().into(),
            radius: (self.radius * step) as f32,
        }
    }
}
