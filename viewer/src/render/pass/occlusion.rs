//! Writes `occlusion` from the G-buffer and the light of the frame before.

use anyhow::Result;
use vgeo::wgpu::{self, TextureFormat};

use super::probes::{Baked, LATTICE};
use crate::render::kernel::Kernel;
use crate::render::{Frame, Pass};

pub struct Occlusion(Kernel);

impl Occlusion {
    pub fn new(device: &wgpu::Device) -> Self {
        let bindings = &["frame", "depth", "normal", "lit", "occlusion", "lattice"];
        Self(Kernel::new(
            device,
            "ambient_occlusion",
            &[LATTICE, include_str!("occlusion.wgsl")],
            bindings,
        ))
    }
}

impl Pass for Occlusion {
    fn name(&self) -> &'static str {
        "ambient_occlusion"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        frame.resources.declare_texture("occlusion", frame.size(), TextureFormat::Rgba16Float);
        !Baked::is_on(frame)
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.0.run(frame, encoder, frame.size());
        Ok(())
    }
}
