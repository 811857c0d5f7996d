//! Lit colour, in one call.

use super::{Settings, ShadeError, Targets};
use crate::{Camera, Renderer, View};
use glam::Vec3;
use vgeo_shaders::shading::Program;
use wgpu::CommandEncoder;

/// One sun without shadows, and ambient light. Colours are linear, and nothing is tone-mapped.
///
/// For any other lighting, fill a [`GBuffer`](super::GBuffer).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lighting {
    /// The direction towards the sun, in world space.
    pub to_sun: Vec3,
    /// The sun's irradiance. At π, a white matte surface that faces it shows about 1.
    pub sun: Vec3,
    /// The radiance of the sky, which is towards +Y.
    pub sky: Vec3,
    /// The radiance of the ground.
    pub ground: Vec3,
}

impl Default for Lighting {
    /// Daylight from the upper right of a camera that looks down -Z.
    fn default() -> Self {
        Self {
            to_sun: Vec3::new(0.45, 0.7, 0.55),
            sun: Vec3::new(2.5, 2.35, 2.1),
            sky: Vec3::new(0.22, 0.26, 0.33),
            ground: Vec3::new(0.08, 0.07, 0.06),
        }
    }
}

impl Renderer {
    /// Draws the scene, lit, into the host's targets: [`Self::rasterize`], then [`Self::shade_lit`].
    ///
    /// ```no_run
    /// use vgeo::glam::{DAffine3, Mat4, UVec2};
    /// use vgeo::shade::{Lighting, Targets};
    /// use vgeo::{Camera, Renderer, wgpu};
    /// # fn host(device: wgpu::Device, queue: wgpu::Queue, mut encoder: wgpu::CommandEncoder,
    /// #     [color_view, depth_view]: [wgpu::TextureView; 2], [view_matrix, projection]: [Mat4; 2],
    /// #     [width, height]: [u32; 2]) -> Result<(), Box<dyn std::error::Error>> {
    ///
    /// // Once.
    /// let mut vgeo = Renderer::new(&device, &queue, &Default::default());
    /// let statue = vgeo.assets_mut().open_cooked("cache", "statue.glb")?;
    /// vgeo.place(statue, DAffine3::IDENTITY)?;
    /// let mut view = vgeo.create_view(&Default::default());
    ///
    /// // Each frame, after the host's own opaque meshes.
    /// let world_from_view = DAffine3::from_mat4(view_matrix.as_dmat4().inverse());
    /// let camera = Camera::new(world_from_view, projection, UVec2::new(width, height));
    /// let targets = Targets::new(&color_view, &depth_view);
    /// vgeo.prepare(&mut encoder);
    /// vgeo.draw_lit(&mut encoder, &mut view, &camera, &targets, &Lighting::default())?;
    /// # Ok(()) }
    /// ```
    pub fn draw_lit(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        camera: &Camera,
        targets: &Targets,
        lighting: &Lighting,
    ) -> Result<(), ShadeError> {
        self.rasterize(encoder, view, camera)?;
        self.shade_lit(encoder, view, targets, lighting)
    }

    /// Lights what a view has rasterized in this frame, with glTF's metallic-roughness model.
    pub fn shade_lit(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        targets: &Targets,
        lighting: &Lighting,
    ) -> Result<(), ShadeError> {
        let Lighting { to_sun, sun, sky, ground } = *lighting;
        let settings =
            Settings { to_sun: to_sun.normalize_or_zero(), sun, sky, ground, ..targets.settings() };
        self.shade(encoder, view, Program::Lit, &targets.destination(), settings)
    }
}
