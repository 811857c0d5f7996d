//! Writes `output` with the studio of `vgeo-tools`, as the browser's element does.

use anyhow::Result;
use vgeo::wgpu::CommandEncoder;

use crate::render::{Frame, OUTPUT_FORMAT, Pass};

/// With the revision of the stage that it last drew.
#[derive(Default)]
pub struct Studio(Option<(vgeo_tools::Studio, u64)>);

impl Pass for Studio {
    fn name(&self) -> &'static str {
        "studio"
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut CommandEncoder) -> Result<()> {
        let Frame { gpu, stage, view, .. } = frame;
        let (studio, revision) = match &mut self.0 {
            Some(made) => made,
            None => {
                let vgeo = &mut stage.vgeo;
                let studio = vgeo_tools::Studio::new(vgeo, &gpu.device, &gpu.queue, OUTPUT_FORMAT)?;
                self.0.insert((studio, stage.revision))
            }
        };
        if std::mem::replace(revision, stage.revision) != stage.revision {
            studio.restart();
        }
        let (shot, output) = (frame.settings.shot(stage), frame.resources.texture("output"));
        Ok(studio.draw(&mut stage.vgeo, encoder, view, &shot, output)?)
    }

    fn streams(&self) -> bool {
        true
    }
}
