//! Writes `output` with the runtime's own lighting, or with one of its debug views.

use anyhow::Result;
use vgeo::shade::{Lighting, Targets};
use vgeo::wgpu::{Color, CommandEncoder};

use crate::render::{Frame, Pass};

pub struct Direct;

impl Pass for Direct {
    fn name(&self) -> &'static str {
        "shade"
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut CommandEncoder) -> Result<()> {
        let output = Targets::color(frame.resources.texture("output"));
        let targets = Targets { clear: Some(Color::BLACK), encode_srgb: true, ..output };
        let lighting =
            Lighting { to_sun: frame.settings.sun.direction().as_vec3(), ..Default::default() };
        let vgeo = &mut frame.stage.vgeo;
        frame.view.shadows.take_if(|_| frame.settings.debug.is_none());
        match frame.settings.debug {
            Some(debug) => vgeo.shade_debug(encoder, frame.view, debug, &targets)?,
            None => vgeo.shade_lit(encoder, frame.view, &targets, &lighting)?,
        }
        Ok(())
    }

    fn streams(&self) -> bool {
        true
    }
}
