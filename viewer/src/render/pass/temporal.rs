//! Accumulates `lit` into `resolved`, at the size of the picture.

use anyhow::Result;
use vgeo::wgpu::{self, TextureFormat};

use crate::render::kernel::Kernel;
use crate::render::{Frame, Pass};

pub struct Temporal(Kernel);

impl Temporal {
    pub fn new(device: &wgpu::Device) -> Self {
        let bindings = &["frame", "lit", "depth", "motion", "history", "bilinear", "resolved"];
        Self(Kernel::new(device, "taa", &[include_str!("temporal.wgsl")], bindings))
    }
}

impl Pass for Temporal {
    fn name(&self) -> &'static str {
        "taa"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        for name in ["history", "resolved"] {
            frame.resources.declare_texture(name, frame.settings.size, TextureFormat::Rgba16Float);
        }
        frame.resources.swap("history", "resolved");
        true
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.0.run(frame, encoder, frame.settings.size);
        Ok(())
    }
}
