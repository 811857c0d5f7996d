//! In the editor mode, draws an icon for each light over `output`, where geometry does not hide it.

use anyhow::Result;
use vgeo::wgpu::{self, BufferUsages};

use super::lighting::LAMP;
use crate::render::kernel::{Bindings, Drawing, shader};
use crate::render::{Frame, OUTPUT_FORMAT, Pass};

pub struct Billboards {
    pipeline: wgpu::RenderPipeline,
    bindings: Bindings,
}

impl Billboards {
    pub fn is_on(frame: &Frame) -> bool {
        frame.stage.is_editing && frame.stage.passes.billboards.is_on != Some(false)
    }

    pub fn new(device: &wgpu::Device) -> Self {
        let topology = wgpu::PrimitiveTopology::TriangleStrip;
        let blend = Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING);
        let pipeline = Drawing {
            vertex: "vertex",
            primitive: wgpu::PrimitiveState { topology, ..Default::default() },
            targets: &[Some(wgpu::ColorTargetState { blend, ..OUTPUT_FORMAT.into() })],
            ..Default::default()
        }
        .build(device, &shader(device, "billboards", &[LAMP, include_str!("billboards.wgsl")]));
        let names = ["frame", "billboards", "lights", "depth"];
        Self { bindings: Bindings::new(pipeline.get_bind_group_layout(0), &names), pipeline }
    }
}

impl Pass for Billboards {
    fn name(&self) -> &'static str {
        "billboards"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        let pixels = frame.stage.passes.billboards.settings.size.0 as f32;
        frame.resources.upload("billboards", &[pixels], BufferUsages::UNIFORM);
        !frame.stage.lights.is_empty()
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let mut pass = self.bindings.draw_over_output(frame, encoder, &self.pipeline);
        pass.draw(0..4, 0..frame.stage.lights.len() as u32);
        Ok(())
    }
}
