//! An error as a camera sees it.

use crate::Sphere;
use glam::{DAffine3, DMat3, DVec3, Mat4, Vec3};

/// One instance of a mesh before one camera.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewpoint {
    /// To a space that has the eye at its origin, and world units.
    pub view_from_mesh: DAffine3,
    /// At least the greatest stretch of that transform: see [`scale_bound`].
    pub scale: f32,
    /// The pixels that a world unit covers: at a distance of one, or anywhere if orthographic.
    pub pixels_per_unit: f32,
    /// The near plane's distance, above zero; `None` if the projection is orthographic.
    pub near: Option<f32>,
}

impl Viewpoint {
    /// For a projection onto a viewport `height` pixels tall. An orthographic one ignores `near`.
    pub fn new(view_from_mesh: DAffine3, clip_from_view: Mat4, height: u32, near: f32) -> Self {
        Self {
            view_from_mesh,
            scale: scale_bound(view_from_mesh.matrix3) as f32,
            pixels_per_unit: clip_from_view.y_axis.y.abs() / 2.0 * height as f32,
            near: (clip_from_view.z_axis.w != 0.0).then_some(near),
        }
    }

    /// The most pixels that `error`, in mesh units, can cover anywhere in `sphere`.
    pub fn error_px(&self, sphere: &Sphere, error: f32) -> f32 {
        let scale = f64::from(self.scale);
        let divisor = self.near.map_or(1.0, |near| {
            let center = self.view_from_mesh.transform_point3(Vec3::from(sphere.center).as_dvec3());
            (center.length() - f64::from(sphere.radius) * scale).max(near.into())
        });
        (f64::from(error) * scale * f64::from(self.pixels_per_unit) / divisor) as f32
    }
}

/// A bound on a matrix's largest singular value, by Gershgorin's circles. It is exact for a
/// rotation and a scale along the axes, in either order.
pub fn scale_bound(matrix: DMat3) -> f64 {
    let largest_row_sum = |gram: DMat3| {
        let sums: DVec3 = gram.x_axis.abs() + gram.y_axis.abs() + gram.z_axis.abs();
        sums.max_element()
    };
    let transposed = matrix.transpose();
    largest_row_sum(transposed * matrix).min(largest_row_sum(matrix * transposed)).sqrt()
}
