//! Lit colour, in one call.

use super::{Job, Program, Settings, Targets};
use glam::Vec3;

/// One sun, which casts shadows in a view that has [`shadows`](crate::View::shadows), and ambient light. Colours are linear, and nothing is tone-mapped.
///
/// For any other lighting, start from [`Lighting::NONE`], or fill a [`GBuffer`](super::GBuffer).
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

impl Lighting {
    /// No light, so that a surface shows its `emissive` alone. A
    /// [default shader](crate::Renderer::set_default_shader) then adds the host's own lights to that.
    pub const NONE: Self =
        Self { to_sun: Vec3::Y, sun: Vec3::ZERO, sky: Vec3::ZERO, ground: Vec3::ZERO };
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

impl<'a> Job<'a> {
    pub fn lit(targets: &Targets<'a>, lighting: &Lighting) -> Self {
        let Lighting { to_sun, sun, sky, ground } = *lighting;
        let settings =
            Settings { to_sun: to_sun.normalize_or_zero(), sun, sky, ground, ..targets.settings() };
        Self { program: Program::Lit, destination: targets.destination(), settings, shader: None }
    }
}
