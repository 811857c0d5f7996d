//! Everything besides the scene that decides a picture.

use crate::pose::orthographic;
use crate::{Bounds, Pose, Setup, clip_from_relative};
use glam::{DVec2, DVec3, UVec2, Vec2};
use vgeo::asset::Ray;
use vgeo::{Camera, ClipPlane, ViewSettings};

/// One picture of a scene. Points of the picture are fractions of its width and height, with Y down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shot {
    /// The camera.
    pub pose: Pose,
    /// The tools' settings.
    pub setup: Setup,
    /// The box around the scene.
    pub bounds: Bounds,
    /// In pixels.
    pub size: UVec2,
}

impl Shot {
    /// Its camera, with reversed depth.
    pub fn camera(&self) -> Camera {
        let Self { pose, bounds, size, .. } = *self;
        if !self.setup.orthographic {
            return pose.camera(size, pose.near(bounds), Vec2::ZERO);
        }
        orthographic(pose.axes(), pose.target, pose.slopes(size) * pose.distance(), bounds, size)
    }

    /// The line of sight through a point of the picture. Its direction is one unit of depth long.
    pub fn ray(&self, point: DVec2) -> Ray {
        let (axes, eye) = (self.pose.axes(), self.camera().eye());
        let across = (point * 2.0 - 1.0) * DVec2::new(1.0, -1.0) * self.pose.slopes(self.size);
        match self.setup.orthographic {
            true => Ray::new(eye + axes * across.extend(0.0) * self.pose.distance(), -axes.z_axis),
            false => Ray::new(eye, axes * across.extend(-1.0)),
        }
    }

    /// The point of the picture that shows a position, unless that lies behind the eye.
    pub fn project(&self, position: DVec3) -> Option<DVec2> {
        let clip = clip_from_relative(&self.camera(), position).w_axis.as_dvec4();
        (clip.w > 0.0).then(|| DVec2::new(clip.x, -clip.y) / clip.w * 0.5 + 0.5)
    }

    /// The width of a pixel at a position, in world units.
    pub fn pixel_width(&self, position: DVec3) -> f64 {
        let position = if self.setup.orthographic { self.pose.target } else { position };
        2.0 * self.pose.slopes(self.size).y * position.distance(self.pose.eye)
            / f64::from(self.size.y)
    }

    /// Gives a view the sections, and has it draw the inside that they lay open.
    pub(crate) fn cut(&self, settings: &mut ViewSettings) {
        let centre = self.bounds.centre();
        settings.back_faces = self.setup.is_cut();
        for (plane, section) in settings.clip_planes.iter_mut().zip(self.setup.sections) {
            *plane = section.map(|it| ClipPlane {
                point: centre + it.normal * (it.offset - it.normal.dot(centre)),
                normal: it.normal,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ray_stays_on_its_point_of_the_picture_far_from_the_origin() {
        let bounds = Bounds { min: DVec3::splat(5e6), max: DVec3::splat(5e6 + 2.0) };
        let (size, point) = (UVec2::new(300, 200), DVec2::new(0.8, 0.3));
        for orthographic in [false, true] {
            let setup = Setup { orthographic, ..Setup::default() };
            let shot = Shot { pose: Pose::framing(bounds, 40.0, size), setup, bounds, size };
            let ray = shot.ray(point);
            for depth in [0.5, 7.0] {
                let seen = shot.project(ray.origin + ray.direction * depth).unwrap();
                assert!(seen.distance(point) < 1e-5, "{seen}");
            }
        }
    }
}
