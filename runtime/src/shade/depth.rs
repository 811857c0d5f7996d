//! Depth prepasses and shadow maps.

use super::route::Destination;
use super::settings::{self, Settings};
use super::{ShadeError, Target};
use crate::view::Drawn;
use crate::{Camera, Renderer, View};
use glam::UVec2;
use vgeo_shaders::shading::Program;
use wgpu::CommandEncoder;

/// Where depth alone goes.
#[derive(Clone, Copy, Debug)]
pub struct DepthTarget<'a> {
    /// As [`Targets::depth`](super::Targets::depth).
    pub target: Target<'a>,
    /// The viewport's top left corner. Its size is the camera's.
    pub origin: UVec2,
    /// First fills the viewport with the farthest depth.
    pub clear: bool,
}

impl<'a> DepthTarget<'a> {
    /// Keeps the nearer of our depth and what the target holds.
    pub fn new(target: impl Into<Target<'a>>) -> Self {
        Self { target: target.into(), origin: UVec2::ZERO, clear: false }
    }

    /// Replaces what the target holds.
    pub fn cleared(target: impl Into<Target<'a>>) -> Self {
        Self { clear: true, ..Self::new(target) }
    }

    fn destination(&self) -> Destination<'a> {
        let Self { target, origin, clear } = *self;
        Destination { colors: [None; 5], depth: Some(target), resolve: None, origin, clear }
    }
}

/// The camera on whose screen a view's error was measured, if that is not its own.
fn other_lod_camera(drawn: &Drawn) -> Option<Camera> {
    drawn.settings.lod_camera.or(drawn.settings.cull_camera)
}

impl Renderer {
    /// Writes the depth that a view has rasterized in this frame.
    pub fn write_depth(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        target: &DepthTarget,
    ) -> Result<(), ShadeError> {
        self.shade(encoder, view, Program::Depth, &target.destination(), Settings::default())
    }

    /// Writes a light's view into a shadow map, for a picture that `seen_by` draws.
    ///
    /// The two views draw different cuts of the same surface, which would shadow each other. So
    /// depth is pushed away from the light by the error of both, and by what a 2×2 filter needs on
    /// a slope: the host needs no bias for our surfaces. `seen_by` counts as it was last rasterized,
    /// so rasterize it first.
    pub fn write_shadow(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        target: &DepthTarget,
        seen_by: &View,
    ) -> Result<(), ShadeError> {
        let Some(light) = self.drawn_for(view, Program::Depth)? else { return Ok(()) };
        let mut settings = Settings { flags: settings::SHADOW, ..Settings::default() };
        let seen =
            seen_by.drawn.map(|seen| (other_lod_camera(&seen).unwrap_or(seen.camera), seen.tau));
        let borrowed = other_lod_camera(&light).map(|camera| (camera, light.tau));
        let is_same_cut = seen.zip(borrowed).is_some_and(|(a, b)| a.1 == b.1 && a.0.is_still(&b.0));
        for (camera, tau) in borrowed.into_iter().chain(seen).filter(|_| !is_same_cut) {
            settings.receiver_eye = (camera.eye() - light.camera.eye()).as_vec3();
            *match camera.is_orthographic() {
                true => &mut settings.receiver_error,
                false => &mut settings.receiver_error_slope,
            } += tau / camera.pixel_scale();
        }
        // Until the receiving view has been drawn, its cut is taken to be as fine as the light's.
        let own_cuts = u8::from(borrowed.is_none()) + u8::from(seen.is_none());
        settings.shadow_error_px = light.tau * f32::from(own_cuts);
        self.shade(encoder, view, Program::Depth, &target.destination(), settings)
    }
}
