//! Depth prepasses and shadow maps.

use super::route::Destination;
use super::settings::{Settings, flag};
use super::{Job, Picture, Program, Target};
use glam::UVec2;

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
        Destination {
            colors: [None; 5],
            depth: Some(target),
            resolve: None,
            origin,
            clear,
            is_integer: false,
        }
    }
}

impl<'a> Job<'a> {
    pub fn depth(target: &DepthTarget<'a>) -> Self {
        Self {
            program: Program::Depth,
            destination: target.destination(),
            settings: Settings::default(),
            shader: None,
        }
    }

    /// The depth of `light`, pushed back by its own error and by that of the picture that is `seen`.
    pub fn shadow(target: &DepthTarget<'a>, light: &Picture, seen: Option<Picture>) -> Self {
        let mut settings = Settings { flags: flag::SHADE_SHADOW, ..Settings::default() };
        let seen = seen.map(|seen| (seen.lod_camera.unwrap_or(seen.camera), seen.tau));
        let borrowed = light.lod_camera.map(|camera| (camera, light.tau));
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
        Self { settings, ..Self::depth(target) }
    }
}
