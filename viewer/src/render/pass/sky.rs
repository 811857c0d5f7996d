//! Writes `sky table` and `sky light`, when the sun has moved.

use anyhow::Result;
use glam::UVec2;
use vgeo::wgpu::{self, BufferUsages, TextureFormat};

use crate::render::kernel::Kernel;
use crate::render::{Frame, Pass};
use crate::scene::Sun;

pub const WGSL: &str = include_str!("sky.wgsl");
/// `sky`, `ambient` and `background`.
pub const LOOKUP: &str = concat!(include_str!("sky.wgsl"), include_str!("skylight.wgsl"));
const ATMOSPHERE: &str = include_str!("atmosphere.wgsl");
const TABLE_SIZE: UVec2 = UVec2::new(96, 128);
const SKY_LIGHT_BYTES: usize = 7 * 16;

pub struct Sky {
    table: Kernel,
    light: Kernel,
    drawn_for: Option<Sun>,
}

impl Sky {
    pub fn new(device: &wgpu::Device) -> Self {
        let table = [WGSL, ATMOSPHERE, include_str!("sky_table.wgsl")];
        let light = [WGSL, ATMOSPHERE, include_str!("sky_light.wgsl")];
        Self {
            table: Kernel::new(device, "sky table", &table, &["frame", "sky table"]),
            light: Kernel::new(
                device,
                "sky light",
                &light,
                &["frame", "sky table", "bilinear", "sky light"],
            ),
            drawn_for: None,
        }
    }
}

impl Pass for Sky {
    fn name(&self) -> &'static str {
        "sky"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        frame.resources.declare_texture("sky table", TABLE_SIZE, TextureFormat::Rgba16Float);
        frame.resources.declare_buffer("sky light", SKY_LIGHT_BYTES, BufferUsages::STORAGE);
        self.drawn_for != Some(frame.settings.sun)
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.table.run(frame, encoder, TABLE_SIZE);
        self.light.run(frame, encoder, UVec2::ONE);
        self.drawn_for = Some(frame.settings.sun);
        Ok(())
    }
}
