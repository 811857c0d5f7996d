//! Adds to `lit` what glossy surfaces mirror of the picture.

use anyhow::Result;
use vgeo::wgpu::{self, BufferUsages, TextureFormat};

use super::lighting::SURROUNDINGS;
use crate::render::kernel::Kernel;
use crate::render::{Frame, Pass};

/// `trace_ray`, through the picture.
pub const SCREEN_RAY: &str = include_str!("screen_ray.wgsl");

pub struct Reflections {
    trace: Kernel,
    resolve: Kernel,
}

impl Reflections {
    pub fn is_on(frame: &Frame) -> bool {
        frame.stage.passes.reflections.on().is_some()
    }

    pub fn new(device: &wgpu::Device) -> Self {
        let trace = ["frame", "reflections", "depth", "normal", "orm", "lit", "reflections traced"];
        #[rustfmt::skip]
        let resolve = [
            "frame", "reflections", "depth", "albedo", "normal", "orm", "occlusion",
            "probed diffuse", "probed mirrored", "sky table", "bilinear", "sky light",
            "reflections traced", "lit before", "lit",
        ];
        let kernel = |sources: [_; 2], names| Kernel::new(device, "reflections", &sources, names);
        Self {
            trace: kernel([SCREEN_RAY, include_str!("trace.wgsl")], &trace),
            resolve: kernel([SURROUNDINGS, include_str!("resolve.wgsl")], &resolve),
        }
    }
}

impl Pass for Reflections {
    fn name(&self) -> &'static str {
        "reflections"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        let max_roughness = frame.stage.passes.reflections.settings.max_roughness.0 as f32;
        frame.resources.upload("reflections", &[max_roughness], BufferUsages::UNIFORM);
        for name in ["reflections traced", "lit before"] {
            frame.resources.declare_texture(name, frame.size(), TextureFormat::Rgba16Float);
        }
        true
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.trace.run(frame, encoder, frame.size());
        frame.resources.swap("lit", "lit before");
        self.resolve.run(frame, encoder, frame.size());
        Ok(())
    }
}
