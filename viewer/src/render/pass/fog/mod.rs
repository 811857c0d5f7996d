//! Lays fog over `lit`, with the shafts that the shadows of the sun and the lamps cut into it.

use anyhow::Result;
use glam::{UVec2, Vec4};
use vgeo::wgpu::{self, BufferUsages, TextureFormat};

use super::water::{AIR_DEPTH, Water};
use super::{lighting, probes, shadows, sky};
use crate::render::kernel::Kernel;
use crate::render::{Frame, Pass};
use crate::scene::Color;

/// As in `fog.wgsl`.
const BLOCK: u32 = 4;

pub struct Fog {
    march: Kernel,
    apply: Kernel,
}

impl Fog {
    pub fn is_on(frame: &Frame) -> bool {
        frame.stage.passes.fog.on().is_some_and(|fog| fog.density.0 > 0.0)
    }

    pub fn new(device: &wgpu::Device) -> Self {
        let shared = include_str!("fog.wgsl");
        let march = [
            sky::WGSL,
            lighting::LAMP,
            probes::CUBES,
            &shadows::wgsl(10),
            shared,
            include_str!("march.wgsl"),
        ];
        let names = [
            "frame",
            "fog",
            "fog depth",
            "sky light",
            "lattice",
            "probe walls",
            "probe faces",
            "probe cubes",
            "lights",
            "fog light",
            "shadows",
        ];
        Self {
            march: Kernel::new(device, "fog", &march, &names),
            apply: Kernel::new(
                device,
                "fog",
                &[shared, include_str!("apply.wgsl")],
                &["frame", "fog", "fog depth", "fog light", "lit before", "lit"],
            ),
        }
    }
}

fn blocks(frame: &Frame) -> UVec2 {
    frame.size().map(|side| side.div_ceil(BLOCK))
}

impl Pass for Fog {
    fn name(&self) -> &'static str {
        "fog"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        let fog = frame.stage.passes.fog.settings;
        let height = frame.settings.pose.eye.y - fog.height.0;
        let shape = [height, fog.falloff.0, fog.anisotropy.0, fog.distance.0];
        let uniform = [
            Color::or_grey(fog.color, 1.0).extend(fog.density.0 as f32),
            Vec4::from(shape.map(|value| value as f32)),
        ];
        let depth = if Water::is_on(frame) { AIR_DEPTH } else { "depth" };
        frame.resources.insert("fog depth", frame.resources.texture(depth).clone());
        frame.resources.upload("fog", &[uniform], BufferUsages::UNIFORM);
        frame.resources.declare_texture("fog light", blocks(frame), TextureFormat::Rgba16Float);
        frame.resources.declare_texture("lit before", frame.size(), TextureFormat::Rgba16Float);
        true
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.march.run(frame, encoder, blocks(frame));
        frame.resources.swap("lit", "lit before");
        self.apply.run(frame, encoder, frame.size());
        Ok(())
    }
}
