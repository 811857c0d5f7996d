//! Writes `lit`, the radiance of each pixel.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Vec3};
use vgeo::wgpu::{self, BufferUsages, TextureFormat};

use super::shadows;
use crate::render::kernel::Kernel;
use crate::render::{Frame, Pass};
use crate::scene::{Color, LightEntry};

/// Each tile keeps a bit for each light in workgroup memory.
pub const MAX_LIGHTS: usize = 16_384;
/// The `Light` of the buffer `lights`.
pub const LAMP: &str = include_str!("lamp.wgsl");
/// `Surface` and `reflected`.
pub const SURFACE: &str = include_str!("surface.wgsl");
/// `surface_at` and `surroundings`, with all that they call.
pub const SURROUNDINGS: &str = concat!(
    include_str!("sky.wgsl"),
    include_str!("skylight.wgsl"),
    include_str!("surface.wgsl"),
    include_str!("surroundings.wgsl"),
);

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Light {
    pub position: Vec3,
    range: f32,
    intensity: Vec3,
    cosine: f32,
    direction: Vec3,
    shadow: u32,
}

impl Light {
    /// Relative to `origin`.
    pub fn new(entry: &LightEntry, origin: DVec3) -> Self {
        let cone = entry.cone();
        Self {
            position: (entry.position.0 - origin).as_vec3(),
            range: entry.range.0 as f32,
            intensity: Color::or_grey(entry.color, 1.0) * entry.intensity.0 as f32,
            cosine: cone.map_or(-2.0, |(_, angle)| (angle / 2.0).cos().min(0.999_999)),
            direction: cone.unwrap_or_default().0,
            shadow: u32::MAX,
        }
    }

    /// The twin of `lamp_irradiance` in `lamp.wgsl`, for baking.
    pub fn irradiance(&self, position: Vec3) -> Vec3 {
        let (offset, reach) = (position - self.position, self.range * self.range);
        let squared = offset.length_squared().max(1e-6 * reach);
        let window = (1.0 - (squared / reach).powi(2)).max(0.0);
        let inside = offset.dot(self.direction) / squared.sqrt() - self.cosine;
        let cone = (inside / (0.3 * (1.0 - self.cosine))).clamp(0.0, 1.0);
        self.intensity * (window * cone).powi(2) / squared
    }
}

pub struct Lighting(Kernel);

impl Lighting {
    pub fn new(device: &wgpu::Device) -> Self {
        let limit = format!("const MAX_LIGHTS = {MAX_LIGHTS}u;");
        let own = include_str!("lighting.wgsl");
        let sources = [&limit, SURROUNDINGS, LAMP, &shadows::wgsl(7), own];
        #[rustfmt::skip]
        let bindings = &[
            "frame", "depth", "albedo", "normal", "orm", "emissive", "occlusion",
            "shadows", "sky table", "bilinear", "sky light", "lights", "lit",
            "probed diffuse", "probed mirrored",
        ];
        Self(Kernel::new(device, "lighting", &sources, bindings))
    }
}

impl Pass for Lighting {
    fn name(&self) -> &'static str {
        "lighting"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        let light = |entry| Light::new(entry, frame.settings.pose.eye);
        let mut lights: Vec<Light> = frame.stage.lights.iter().map(light).collect();
        let shadowed = lights.iter_mut().zip(&frame.stage.lights).filter(|it| it.1.casts_shadow);
        (0..).zip(shadowed).for_each(|(index, (light, _))| light.shadow = index);
        frame.resources.upload("lights", &lights, BufferUsages::STORAGE);
        frame.resources.declare_texture("lit", frame.size(), TextureFormat::Rgba16Float);
        true
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.0.run(frame, encoder, frame.size());
        Ok(())
    }
}
