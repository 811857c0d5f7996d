//! Reads a bake, in place of `ambient_occlusion` and `global_illumination`.

use anyhow::Result;
use vgeo::wgpu;

use super::{LATTICE, gather};
use crate::render::kernel::Kernel;
use crate::render::{Frame, Pass};

pub struct Baked([Kernel; 2]);

impl Baked {
    pub fn is_on(frame: &Frame) -> bool {
        frame.stage.probes.is_some_and(|ready| ready.baked_for.is_some())
    }

    pub fn new(device: &wgpu::Device) -> Self {
        let sources = [LATTICE, include_str!("baked_occlusion.wgsl")];
        let names = ["frame", "lattice", "depth", "probe occlusion", "bilinear", "occlusion"];
        Self([gather(device), Kernel::new(device, "baked", &sources, &names)])
    }
}

impl Pass for Baked {
    fn name(&self) -> &'static str {
        "baked"
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.0.iter_mut().for_each(|kernel| kernel.run(frame, encoder, frame.size()));
        Ok(())
    }
}
