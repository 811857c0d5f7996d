//! An ordered list of passes that meet only through named resources.

use anyhow::Result;
use glam::{UVec2, Vec2};
use vgeo::wgpu;

use super::Settings;
use super::resources::Resources;
use super::timestamps::Timestamps;
use crate::gpu::Gpu;
use crate::scene::Stage;

/// What a pass works with.
pub struct Frame<'a> {
    pub gpu: &'a Gpu,
    pub resources: &'a mut Resources,
    pub stage: &'a mut Stage,
    pub view: &'a mut vgeo::View,
    pub settings: &'a Settings,
    /// At the render scale, and jittered.
    pub camera: vgeo::Camera,
    /// In pixels.
    pub jitter: Vec2,
}

impl Frame<'_> {
    /// Of the G-buffer; the picture has `settings.size`.
    pub fn size(&self) -> UVec2 {
        self.camera.size
    }
}

/// A step of the frame. Every pass prepares before any executes.
pub trait Pass {
    /// Its name among the GPU times.
    fn name(&self) -> &'static str;

    /// Declares and uploads resources, and says whether there is work in this frame.
    fn prepare(&mut self, _frame: &mut Frame) -> bool {
        true
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()>;

    /// Whether it makes the runtime ask for pages or textures. Only such passes run in a draft.
    fn streams(&self) -> bool {
        false
    }
}

pub struct Graph(pub Vec<Box<dyn Pass>>);

impl Graph {
    pub fn run(
        &mut self,
        frame: &mut Frame,
        encoder: &mut wgpu::CommandEncoder,
        timestamps: &mut Option<Timestamps>,
        draft: bool,
    ) -> Result<()> {
        let passes = self.0.iter_mut().filter(|pass| !draft || pass.streams());
        let active: Vec<_> =
            passes.filter_map(|pass| pass.prepare(frame).then_some(pass)).collect();
        let mut mark = |encoder: &mut _, name| {
            timestamps.iter_mut().for_each(|timestamps| timestamps.mark(encoder, name));
        };
        mark(encoder, "start");
        for pass in active {
            pass.execute(frame, encoder)?;
            mark(encoder, pass.name());
        }
        timestamps.iter_mut().for_each(|timestamps| timestamps.end_frame(encoder));
        Ok(())
    }
}
