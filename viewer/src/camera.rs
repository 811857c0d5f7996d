//! Where the eye is, and the boxes that it frames.

use glam::{DAffine3, DMat3, DVec3, Mat4, UVec2, Vec2};

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min: DVec3,
    pub max: DVec3,
}

impl Bounds {
    pub const EMPTY: Self = Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };
    pub const UNIT: Self = Self { min: DVec3::splat(-0.5), max: DVec3::splat(0.5) };

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Itself, or [`Self::UNIT`] if it has no extent.
    pub fn or_unit(self) -> Self {
        if (self.max - self.min).max_element() > 0.0 { self } else { Self::UNIT }
    }

    pub fn centre(self) -> DVec3 {
        self.min.midpoint(self.max)
    }

    pub fn radius(self) -> f64 {
        self.min.distance(self.max) / 2.0
    }

    /// Bit 0 of a corner's index selects its X, bit 1 its Y and bit 2 its Z.
    pub fn corners(self) -> [DVec3; 8] {
        std::array::from_fn(|index| {
            DVec3::select([1, 2, 4].map(|bit| index & bit != 0).into(), self.max, self.min)
        })
    }

    pub fn transformed(self, transform: DAffine3) -> Self {
        let centre = transform.transform_point3(self.centre());
        let half = transform.matrix3.abs() * (self.max - self.min) / 2.0;
        Self { min: centre - half, max: centre + half }
    }
}

/// A perspective camera that keeps Y up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    pub eye: DVec3,
    pub target: DVec3,
    /// Vertical, in degrees.
    pub fov: f64,
}

impl Pose {
    pub const DEFAULT_FOV: f64 = 60.0;

    /// Looks at a box from the front, a little above and to the right, so that all of it shows.
    pub fn framing(bounds: Bounds, fov: f64, size: UVec2) -> Self {
        let target = bounds.centre();
        let is_flat = (bounds.max - bounds.min).normalize().y < 0.2;
        let back = DVec3::new(0.35, if is_flat { 0.8 } else { 0.25 }, 1.0).normalize();
        let view_from_world = Self { eye: back, target: DVec3::ZERO, fov }.axes().transpose();
        let slope = (fov.to_radians() / 2.0).tan() * 0.9;
        let aspect = f64::from(size.x) / f64::from(size.y);
        let distances = bounds.corners().map(|corner| {
            let corner = view_from_world * (corner - target);
            corner.z + (corner.x.abs() / aspect).max(corner.y.abs()) / slope
        });
        let distance = distances.into_iter().fold(bounds.radius(), f64::max);
        Self { eye: target + back * distance, target, fov }
    }

    /// Right, up and back. Looking straight down or up, right is +X.
    pub fn axes(&self) -> DMat3 {
        let back = (self.eye - self.target).normalize_or(DVec3::Z);
        let right = DVec3::Y.cross(back).normalize_or(DVec3::X);
        DMat3::from_cols(right, back.cross(right), back)
    }

    pub fn distance(&self) -> f64 {
        self.eye.distance(self.target)
    }

    /// Half the picture's width and height at a depth of 1.
    pub fn slopes(&self, size: UVec2) -> glam::DVec2 {
        size.as_dvec2() / f64::from(size.y) * (self.fov.to_radians() / 2.0).tan()
    }

    /// With reversed depth and no far plane; `jitter` moves the picture by pixels.
    pub fn camera(&self, size: UVec2, near: f32, jitter: Vec2) -> vgeo::Camera {
        let fov = self.fov.to_radians() as f32;
        let mut camera = vgeo::Camera::look_at(self.eye, self.target, fov, near, size);
        let shift = jitter * Vec2::new(2.0, -2.0) / size.as_vec2();
        camera.clip_from_view = Mat4::from_translation(shift.extend(0.0)) * camera.clip_from_view;
        camera
    }
}

/// The matrix that takes positions relative to `origin` to a camera's clip space.
pub fn clip_from_relative(camera: &vgeo::Camera, origin: DVec3) -> Mat4 {
    let relative_from_view = DAffine3::from_translation(-origin) * camera.world_from_view;
    camera.clip_from_view * glam::DMat4::from(relative_from_view.inverse()).as_mat4()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn framing_shows_every_corner_and_fills_the_picture() {
        for (extent, size) in [([1.0, 9.0, 1.0], [400, 100]), ([50.0, 0.0, 9.0], [100, 400])] {
            let min = DVec3::splat(5e6);
            let bounds = Bounds { min, max: min + DVec3::from(extent) };
            let pose = Pose::framing(bounds, 60.0, size.into());
            let clip = clip_from_relative(&pose.camera(size.into(), 0.01, Vec2::ZERO), pose.eye);
            let reach = bounds.corners().map(|corner| {
                clip.project_point3((corner - pose.eye).as_vec3()).truncate().abs().max_element()
            });
            assert!((reach.into_iter().fold(0.0, f32::max) - 0.9).abs() < 1e-3);
        }
    }
}
