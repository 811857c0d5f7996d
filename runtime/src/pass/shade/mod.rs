//! Runs a program over a view's pixels, and brings the results to the host's targets.

mod bins;
mod copy;
mod debug;
mod depth;
mod error;
mod gbuffer;
mod host;
mod lit;
mod pick;
mod program;
mod route;
mod settings;
mod state;
mod target;
mod trial;

pub use debug::{DebugView, LegendEntry, UnknownDebugView};
pub use depth::DepthTarget;
pub use error::ShadeError;
pub use gbuffer::{GBuffer, NormalEncoding};
pub use host::ShaderDescriptor;
pub use lit::Lighting;
pub use pick::{Hit, Pick};
pub(crate) use program::Program;
pub(crate) use state::ShadeState;
pub use target::{Target, Targets};

use super::Picture;
use crate::gpu::{Gpu, Recorder};
use route::{Destination, Route};
use settings::{Settings, flag};

/// One shading call.
pub(crate) struct Job<'a> {
    program: Program,
    destination: Destination<'a>,
    settings: Settings,
}

/// The pipelines of shading, and the host's shaders.
pub(crate) struct Shading {
    pub materials: host::Materials,
    pub picker: pick::Picker,
    copier: copy::Copier,
    sorter: bins::Sorter,
}

impl Shading {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            materials: host::Materials::new(gpu),
            picker: pick::Picker::new(gpu),
            copier: copy::Copier::default(),
            sorter: bins::Sorter::new(gpu),
        }
    }

    /// On an error, nothing has been recorded.
    pub fn shade(
        &mut self,
        recorder: &mut Recorder,
        state: &mut ShadeState,
        picture: &Picture,
        job: Job,
    ) -> Result<(), ShadeError> {
        let Job { program, destination, mut settings } = job;
        let (gpu, size) = (recorder.gpu, picture.camera.size);
        let route = Route::new(&destination, size)?;
        let dispatches = self.materials.dispatches(recorder.features, program, &route);
        let copies = self.copier.passes(gpu, &route, picture.camera.depth);
        settings.host_shaders = self.materials.host_shaders(program).into();
        settings.origin = destination.origin;
        settings.set(flag::SHADE_CLEAR, destination.clear);

        let has_bins = settings.host_shaders > 0;
        let call = state.begin_call(gpu, picture, &settings, &route, has_bins)?;
        let record = |recorder: &mut Recorder| {
            if has_bins {
                self.sorter.sort(recorder, &call, size);
            }
            recorder.section("shade");
            dispatches.iter().for_each(|it| it.record(recorder, &call, &self.sorter, size));
            copies.iter().for_each(|it| it.record(recorder, &call, &route));
        };
        let host_groups = dispatches.iter().filter_map(|it| it.host_group.as_ref());
        state.trials.check(recorder, &route, host_groups, record)?;
        record(recorder);
        Ok(())
    }
}
