//! Writes `output` from `resolved`.

use anyhow::Result;
use vgeo::wgpu;

use crate::render::kernel::Kernel;
use crate::render::{Frame, Pass};

pub struct ToneMap(Kernel);

impl ToneMap {
    pub fn new(device: &wgpu::Device) -> Self {
        let bindings = &["frame", "resolved", "output"];
        Self(Kernel::new(device, "tone_map", &[include_str!("tone_map.wgsl")], bindings))
    }
}

impl Pass for ToneMap {
    fn name(&self) -> &'static str {
        "tone_map"
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.0.run(frame, encoder, frame.settings.size);
        Ok(())
    }
}
