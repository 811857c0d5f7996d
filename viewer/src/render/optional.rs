//! Passes that cost nothing while they are off.

use anyhow::Result;
use vgeo::wgpu;

use super::{Frame, Pass};

/// A pass that is built, and its shaders compiled, when it is turned on. Turning it off drops it,
/// with the resources whose names start with its own.
pub fn when<P: Pass + 'static>(
    is_on: fn(&Frame) -> bool,
    build: fn(&wgpu::Device) -> P,
) -> Box<dyn Pass> {
    Box::new(Optional { is_on, build, pass: None })
}

struct Optional<P> {
    is_on: fn(&Frame) -> bool,
    build: fn(&wgpu::Device) -> P,
    pass: Option<P>,
}

impl<P: Pass> Pass for Optional<P> {
    fn name(&self) -> &'static str {
        self.pass.as_ref().map_or("", P::name)
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        if (self.is_on)(frame) {
            return self.pass.get_or_insert_with(|| (self.build)(&frame.gpu.device)).prepare(frame);
        }
        if let Some(pass) = self.pass.take() {
            frame.resources.release(pass.name());
        }
        false
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.pass.as_mut().map_or(Ok(()), |pass| pass.execute(frame, encoder))
    }
}
