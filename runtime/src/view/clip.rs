//! Planes that cut a view's geometry away.

use glam::DVec3;

/// A plane that cuts away everything on one side of it, for [`ViewSettings::clip_planes`](crate::ViewSettings::clip_planes).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClipPlane {
    /// Any point on it, in world space.
    pub point: DVec3,
    /// Points to the side that stays. It may have any length but zero.
    pub normal: DVec3,
}

impl ClipPlane {
    /// How many a view can have.
    pub const MOST: usize = 6;

    pub(super) fn is_valid(&self) -> bool {
        self.point.is_finite() && self.normal.try_normalize().is_some()
    }

    /// Its unit normal, and how far `origin` lies on the side that stays.
    pub(super) fn equation(&self, origin: DVec3) -> [f32; 4] {
        let normal = self.normal.normalize_or_zero();
        normal.extend(normal.dot(origin - self.point)).as_vec4().into()
    }
}
