//! Where the eye is.

use crate::Bounds;
use glam::{DAffine3, DMat3, DVec2, DVec3, Mat4, UVec2, Vec2};
use vgeo::Camera;

/// A camera that keeps Y up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    /// Where it is.
    pub eye: DVec3,
    /// What it looks at, and turns about.
    pub target: DVec3,
    /// Vertical, in degrees.
    pub fov: f64,
}

impl Pose {
    /// In degrees.
    pub const DEFAULT_FOV: f64 = 60.0;

    /// Looks at a box from the front, a little above and to the right, so that all of it shows.
    pub fn framing(bounds: Bounds, fov: f64, size: UVec2) -> Self {
        let is_flat = (bounds.max - bounds.min).normalize().y < 0.2;
        let back = DVec3::new(0.35, if is_flat { 0.8 } else { 0.25 }, 1.0).normalize();
        Self::framing_from(back, bounds, fov, size)
    }

    /// The same from the side to which the unit vector `back` points.
    pub fn framing_from(back: DVec3, bounds: Bounds, fov: f64, size: UVec2) -> Self {
        let target = bounds.centre();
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

    /// From the eye to the target.
    pub fn distance(&self) -> f64 {
        self.eye.distance(self.target)
    }

    /// Half the picture's width and height at a depth of 1.
    pub fn slopes(&self, size: UVec2) -> DVec2 {
        size.as_dvec2() / f64::from(size.y) * (self.fov.to_radians() / 2.0).tan()
    }

    /// With reversed depth and no far plane; `jitter` moves the picture by pixels.
    pub fn camera(&self, size: UVec2, near: f32, jitter: Vec2) -> Camera {
        let fov = self.fov.to_radians() as f32;
        jittered(Camera::look_at(self.eye, self.target, fov, near, size), jitter)
    }

    /// A near plane that suits a scene of this size. Reversed float depth loses nothing to a close one.
    pub fn near(&self, scene: Bounds) -> f32 {
        (self.distance().clamp(1e-9, scene.radius().max(1e-9)) * 1e-3) as f32
    }
}

/// Moves a camera's picture by pixels.
pub(crate) fn jittered(camera: Camera, jitter: Vec2) -> Camera {
    let shift = jitter * Vec2::new(2.0, -2.0) / camera.size.as_vec2();
    let clip_from_view = Mat4::from_translation(shift.extend(0.0)) * camera.clip_from_view;
    Camera { clip_from_view, ..camera }
}

/// An orthographic camera with these axes, whose line of sight passes through `centre`, whose
/// picture is twice `half_size` across, and whose reversed depth spans the scene.
pub(crate) fn orthographic(
    axes: DMat3,
    centre: DVec3,
    half_size: DVec2,
    scene: Bounds,
    size: UVec2,
) -> Camera {
    let (back, margin) = (axes.z_axis, scene.radius() * 0.05);
    let [far, near] = scene.span(back);
    let eye = centre + back * (near + 2.0 * margin - back.dot(centre));
    let Vec2 { x, y } = half_size.as_vec2();
    let [near, far] = [margin, near - far + 3.0 * margin].map(|depth| depth as f32);
    let projection = glam::camera::rh::proj::directx::orthographic(-x, x, -y, y, far, near);
    Camera::new(DAffine3::from_mat3_translation(axes, eye), projection, size)
}

/// The matrix that takes positions relative to `origin` to a camera's clip space.
pub fn clip_from_relative(camera: &Camera, origin: DVec3) -> Mat4 {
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
