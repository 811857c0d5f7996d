//! Matrices of the host's own maths library, which need not be our version of glam.

use super::Camera;
use glam::{DAffine3, DMat4};

/// A transform for [`Renderer::place`](crate::Renderer::place), from a 4×4 matrix that is stored
/// by columns: a `Mat4` or `DMat4` of any version of glam, or cgmath's `Matrix4`.
///
/// ```
/// # use vgeo::glam::{Mat4, Vec3};
/// let transform = vgeo::affine(Mat4::from_translation(Vec3::X));
/// assert_eq!(transform.translation.x, 1.0);
/// ```
pub fn affine<T: Copy + Into<f64>>(matrix: impl AsRef<[T; 16]>) -> DAffine3 {
    DAffine3::from_mat4(widened(matrix))
}

impl Camera {
    /// As [`Camera::new`], from the view matrix and the projection as the host has them: any that
    /// [`affine`] takes.
    pub fn from_matrices<T: Copy + Into<f64>>(
        view_from_world: impl AsRef<[T; 16]>,
        clip_from_view: impl AsRef<[f32; 16]>,
        size: impl Into<[u32; 2]>,
    ) -> Self {
        let size: [u32; 2] = size.into();
        Self::new(affine(view_from_world).inverse(), widened(clip_from_view).as_mat4(), size.into())
    }
}

fn widened<T: Copy + Into<f64>>(matrix: impl AsRef<[T; 16]>) -> DMat4 {
    DMat4::from_cols_array(&matrix.as_ref().map(Into::into))
}

#[cfg(test)]
mod tests {
    use super::*;
    use glam::{DVec3, UVec2};

    #[test]
    fn a_view_matrix_gives_the_camera_that_it_is_the_inverse_of() {
        let camera =
            Camera::look_at(DVec3::new(3.0, 2.0, 1.0), DVec3::Y, 1.0, 0.1, UVec2::new(8, 4));
        let view = DMat4::from(camera.world_from_view.inverse());
        for made in [
            Camera::from_matrices(view, camera.clip_from_view, [8, 4]),
            Camera::from_matrices(view.as_mat4(), camera.clip_from_view, camera.size),
        ] {
            assert!(made.world_from_view.abs_diff_eq(camera.world_from_view, 1e-6));
            assert_eq!(Camera { world_from_view: camera.world_from_view, ..made }, camera);
        }
    }
}
