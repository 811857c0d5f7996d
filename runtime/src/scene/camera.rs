//! The host's camera, and its translation into the runtime's one convention.

use crate::Error;
use glam::{DAffine3, DMat4, DVec3, DVec4, Mat4, UVec2};

/// Which end of the depth range is near.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DepthOrder {
    /// 0 is near and 1 is far.
    Forward,
    /// 1 is near and 0 is far.
    Reversed,
}

/// Where a view looks from, in the host's own conventions.
///
/// The projection may be perspective or orthographic, finite or infinite, off-centre or jittered,
/// and of either handedness. Its near plane may be oblique, as for a mirror or a water reflection.
/// Its depth runs from 0 to 1, as in wgpu.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// The inverse of the view matrix. Doubles keep a camera far from the origin exact.
    pub world_from_view: DAffine3,
    /// The projection.
    pub clip_from_view: Mat4,
    /// The viewport's size in pixels. A view of no pixels draws nothing.
    pub size: UVec2,
    /// Which end of the projection's depth is near.
    pub depth: DepthOrder,
}

impl Camera {
    /// Reads the depth order from the projection. An orthographic one does not show it, so it is
    /// taken to look down -Z; if it looks down +Z, set [`Camera::depth`].
    pub fn new(world_from_view: DAffine3, clip_from_view: Mat4, size: UVec2) -> Self {
        let view_from_clip = clip_from_view.as_dmat4().inverse();
        // Depth alone changes along a ray, so this column is the eye, over the eye's own clip z. That
        // lies before the near plane, however the plane is tilted: below 0, or above w.
        let eye = view_from_clip.z_axis;
        let forward = if is_orthographic(clip_from_view) { eye.z < 0.0 } else { eye.w < 0.0 };
        let depth = if forward { DepthOrder::Forward } else { DepthOrder::Reversed };
        Self { world_from_view, clip_from_view, size, depth }
    }

    /// A right-handed camera with Y up and an infinite, reversed perspective projection. The
    /// field of view is vertical, in radians.
    pub fn look_at(eye: DVec3, target: DVec3, fov: f32, near: f32, size: UVec2) -> Self {
        let back = (eye - target).normalize_or(DVec3::Z);
        let right = DVec3::Y.cross(back).normalize_or(DVec3::X);
        let aspect = size.x.max(1) as f32 / size.y.max(1) as f32;
        Self::new(
            DAffine3::from_cols(right, back.cross(right), back, eye),
            glam::camera::rh::proj::directx::perspective_infinite_reverse(fov, aspect, near),
            size,
        )
    }

    /// The camera's position.
    pub fn eye(&self) -> DVec3 {
        self.world_from_view.translation
    }

    /// Whether the projection has no perspective.
    pub fn is_orthographic(&self) -> bool {
        is_orthographic(self.clip_from_view)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if !self.world_from_view.inverse().is_finite() {
            return Err(Error::InvalidCamera("its transform has no finite inverse"));
        }
        if !self.clip_from_view.as_dmat4().inverse().is_finite() {
            return Err(Error::InvalidCamera("its projection has no finite inverse"));
        }
        Ok(())
    }

    /// From world space, moved so that `origin` is at zero, to clip space with reversed depth.
    pub(crate) fn clip_from_world(&self, origin: DVec3) -> DMat4 {
        let relative = DAffine3 { translation: self.eye() - origin, ..self.world_from_view };
        self.reversed_projection() * DMat4::from(relative.inverse())
    }

    fn reversed_projection(&self) -> DMat4 {
        let mut rows = self.clip_from_view.as_dmat4().transpose();
        if self.depth == DepthOrder::Forward {
            rows.z_axis = rows.w_axis - rows.z_axis;
        }
        rows.transpose()
    }

    /// The pixels that one world unit covers at distance 1, or anywhere when orthographic.
    pub(crate) fn pixel_scale(&self) -> f32 {
        let zoom = f64::from(self.clip_from_view.y_axis.y.abs()) * 0.5 * f64::from(self.size.y);
        let view_unit = self.world_from_view.matrix3.y_axis.length();
        (if self.is_orthographic() { zoom / view_unit } else { zoom }) as f32
    }

    /// The distance from the eye to the nearest point of the near plane, in world units.
    pub(crate) fn near(&self) -> f32 {
        let clip_from_world = self.clip_from_world(self.eye());
        let plane = clip_from_world.row(3) - clip_from_world.row(2);
        (plane.w.abs() / plane.truncate().length()) as f32
    }

    /// A factor and a term that bring a reversed depth nearer by the width of `pixels`, and by rounding.
    pub(crate) fn depth_slack(&self, pixels: f32) -> [f32; 2] {
        let share = f64::from(pixels / self.pixel_scale());
        let clip_from_world = self.clip_from_world(self.eye());
        let [z, w] = [2, 3].map(|row| clip_from_world.row(row).truncate());
        if self.is_orthographic() {
            return [1.00001, (1e-6 + share * z.length()) as f32];
        }
        // Depth is a term, which is its value at infinity, plus a multiple of the inverse distance.
        [(1.00001 + share) as f32, (share * z.length() / w.length()) as f32]
    }

    /// The eye as a homogeneous point relative to `origin`: a unit direction when orthographic.
    pub(crate) fn homogeneous_eye(&self, origin: DVec3) -> DVec4 {
        if self.is_orthographic() {
            let towards_near = self.clip_from_world(origin).inverse().z_axis.truncate();
            return towards_near.normalize_or_zero().extend(0.0);
        }
        (self.eye() - origin).extend(1.0)
    }

    /// Whether `other` selects the same cut: it differs by less than a pixel or two of jitter.
    pub(crate) fn is_still(&self, other: &Self) -> bool {
        let jitter = 4.0 / self.size.min_element().max(1) as f32;
        let [mine, theirs] = [self, other].map(|camera| {
            let mut projection = camera.clip_from_view;
            let take = |column: &mut glam::Vec4| {
                glam::vec2(std::mem::take(&mut column.x), std::mem::take(&mut column.y))
            };
            let mut shift = take(&mut projection.z_axis);
            if camera.is_orthographic() {
                // Bevy jitters such a view by shearing it, which counts as the angle that it makes.
                shift = take(&mut projection.w_axis)
                    + shift / glam::vec2(projection.row(0).length(), projection.row(1).length());
            }
            ((camera.world_from_view, camera.size, projection), shift)
        });
        mine.0 == theirs.0 && mine.1.abs_diff_eq(theirs.1, jitter)
    }
}

fn is_orthographic(clip_from_view: Mat4) -> bool {
    clip_from_view.row(3).truncate() == glam::Vec3::ZERO
}

#[cfg(test)]
mod tests {
    use super::*;
    use glam::camera::{lh::proj::directx as left, rh::proj::directx as right};

    #[test]
    fn depth_order_and_near_plane_are_read_from_any_projection() {
        for (projection, depth) in [
            (right::perspective(1.0, 1.5, 0.25, 90.0), DepthOrder::Forward),
            (right::perspective(1.0, 1.5, 90.0, 0.25), DepthOrder::Reversed),
            (left::perspective_infinite(1.0, 1.5, 0.25), DepthOrder::Forward),
            (left::perspective_infinite_reverse(1.0, 1.5, 0.25), DepthOrder::Reversed),
            (right::frustum(0.1, 0.4, -0.2, 0.1, 0.25, 90.0), DepthOrder::Forward),
            (right::orthographic(-1.0, 2.0, -1.0, 1.0, 0.25, 90.0), DepthOrder::Forward),
            (right::orthographic(-1.0, 2.0, -1.0, 1.0, 90.0, 0.25), DepthOrder::Reversed),
        ] {
            let camera = Camera::new(DAffine3::IDENTITY, projection, UVec2::splat(64));
            assert_eq!(camera.depth, depth, "{projection}");
            assert!((camera.near() - 0.25).abs() < 1e-4, "{projection}");
        }
    }
}
