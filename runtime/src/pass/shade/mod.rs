//! Runs a program over a view's pixels, and brings the results to the host's targets.

mod bins;
mod blend;
mod copy;
mod debug;
mod depth;
mod error;
mod gbuffer;
mod host;
mod ids;
mod lit;
mod pick;
mod program;
mod route;
mod settings;
mod state;
mod target;
mod trial;
mod warm_up;

pub use debug::{DebugView, LegendEntry, UnknownDebugView};
pub use depth::DepthTarget;
pub use error::ShadeError;
pub use gbuffer::{GBuffer, NormalEncoding};
pub use host::ShaderDescriptor;
pub use ids::IdTarget;
pub use lit::Lighting;
pub use pick::{Hit, Pick};
pub(crate) use program::Program;
pub(crate) use state::ShadeState;
pub use target::{Target, Targets};
pub use warm_up::WarmUp;

use super::Picture;
use crate::gpu::{Binding, Features, Gpu, Recorder};
use crate::scene::{DepthOrder, ShaderId};
use blend::Blending;
use copy::CopyPass;
use program::Dispatch;
use route::{Destination, Route};
use settings::{Settings, flag};
use smallvec::SmallVec;
use state::Scratch;

/// One shading call.
pub(crate) struct Job<'a> {
    program: Program,
    destination: Destination<'a>,
    settings: Settings,
    /// Shades all blended layers, in place of their instances' own.
    shader: Option<ShaderId>,
}

/// What a call's pipelines depend on, besides its job.
#[derive(Clone, Copy)]
struct Occasion {
    features: Features,
    order: DepthOrder,
    has_host_shaders: bool,
    default_shader: u8,
    has_layers: bool,
    is_empty: bool,
}

/// The pipelines of one call, in the order in which they run.
#[derive(Default)]
struct Steps<'a> {
    host_shaders: u8,
    /// One shader serves every layer.
    has_one_shader: bool,
    has_bins: bool,
    dispatches: SmallVec<[Dispatch; 2]>,
    copies: SmallVec<[CopyPass; 2]>,
    blending: Option<Blending<'a>>,
}

/// The pipelines of shading, and the host's shaders.
pub(crate) struct Shading {
    pub materials: host::Materials,
    pub picker: pick::Picker,
    copier: copy::Copier,
    compositor: blend::Compositor,
    sorter: bins::Sorter,
}

impl Shading {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            materials: host::Materials::new(gpu),
            picker: pick::Picker::new(gpu),
            copier: copy::Copier::default(),
            compositor: blend::Compositor::default(),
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
        let (gpu, size) = (recorder.gpu, picture.camera.size);
        let route = Route::new(&job.destination, size)?;
        let occasion = Occasion {
            features: recorder.features,
            order: picture.camera.depth,
            has_host_shaders: picture.has_host_shaders,
            default_shader: picture.default_shader,
            has_layers: picture.layers > 0,
            is_empty: picture.is_empty,
        };
        let steps = self.steps(gpu, &job, &route, occasion)?;
        let (origin, host_shaders) = (route.origin, steps.host_shaders.into());
        let mut settings = Settings { origin, host_shaders, ..job.settings };
        settings.set(flag::SHADE_CLEAR, route.clear);
        settings.set(flag::SHADE_ONE_SHADER, steps.has_one_shader);
        let call =
            state.begin_call(gpu, picture, &settings, &route, steps.scratch(&route, picture))?;

        let record = |recorder: &mut Recorder| {
            let bins = steps.has_bins.then_some(&self.sorter);
            bins.iter().for_each(|sorter| sorter.sort(recorder, &call, size));
            recorder.section("shade");
            steps.dispatches.iter().for_each(|it| it.record(recorder, &call, bins, size));
            steps.copies.iter().for_each(|it| it.record(recorder, &call, &route));
            steps.blending.iter().for_each(|it| it.record(recorder, &call, &route, picture.layers));
        };
        let layers = steps.blending.iter().flat_map(|blending| &blending.dispatches);
        let host_groups =
            steps.dispatches.iter().chain(layers).filter_map(|it| it.host_group.as_ref());
        let is_new =
            state.trials.check(recorder, &route, steps.blending.is_some(), host_groups, record)?;
        record(recorder);
        if is_new {
            self.expect(gpu, &job, occasion.features, occasion.order)?;
        }
        Ok(())
    }

    /// Makes, without compiling them, the pipelines that `job` takes in any scene.
    pub fn expect(
        &mut self,
        gpu: &Gpu,
        job: &Job,
        features: Features,
        order: DepthOrder,
    ) -> Result<(), ShadeError> {
        let route = Route::new(&job.destination, glam::UVec2::ONE)?;
        let default_shader = self.materials.default_shader;
        for (is_empty, has_host_shaders) in [(true, false), (false, false), (false, true)] {
            let has_layers = !is_empty;
            let occasion = Occasion {
                features,
                order,
                has_host_shaders,
                default_shader,
                has_layers,
                is_empty,
            };
            // A target that cannot take layers is no fault until there are some.
            drop(self.steps(gpu, job, &route, occasion));
        }
        Ok(())
    }

    fn steps<'a>(
        &mut self,
        gpu: &Gpu,
        job: &Job,
        route: &Route<'a>,
        occasion: Occasion,
    ) -> Result<Steps<'a>, ShadeError> {
        let Occasion { features, order, .. } = occasion;
        let host_shaders = self.materials.host_shaders(job.program, occasion.has_host_shaders);
        // A default shader that every instance has takes the built-in one's place, and needs no bins.
        let is_alone = host_shaders == 0 && job.program.has_materials() && !occasion.is_empty;
        let sole = is_alone.then_some(occasion.default_shader);
        let one = job.shader.map(|id| self.materials.number_of(id)).transpose()?.or(sole);
        let shaders = |only: Option<u8>| only.map_or(0..=host_shaders, |number| number..=number);
        let mut steps = Steps { host_shaders, has_one_shader: one.is_some(), ..Steps::default() };
        if job.program != Program::Layers {
            // While assets load there is at most a clear to do, which the smallest program can.
            let program = if occasion.is_empty { Program::Depth } else { job.program };
            let most = gpu.limits.max_storage_textures_per_shader_stage;
            for sinks in program::sinks_by_dispatch(route, most) {
                steps.dispatches.extend(shaders(sole).map(|shader| {
                    let binned = Features::HOST_MATERIAL.when(shader != 0 && !is_alone);
                    self.materials.dispatch(features | binned, program, &sinks, shader)
                }));
            }
            steps.has_bins = host_shaders > 0;
            steps.copies = self.copier.passes(gpu, route, order);
        }
        if occasion.has_layers && matches!(job.program, Program::Lit | Program::Layers) {
            let materials = &mut self.materials;
            steps.blending =
                Some(self.compositor.plan(gpu, materials, features, shaders(one), route, order)?);
        }
        Ok(steps)
    }
}

impl Steps<'_> {
    fn scratch(&self, route: &Route, picture: &Picture) -> SmallVec<[Scratch; 4]> {
        let (mut scratch, size, layers) = (SmallVec::new(), route.size, route.staged.len() as u32);
        if !self.copies.is_empty() {
            scratch.push(Scratch::new(Binding::StagedDepth, wgpu::TextureFormat::R32Float, size));
            let colors =
                Scratch::layered(Binding::StagedColors, route.staging_format(), size, layers);
            scratch.extend((layers > 0).then_some(colors));
        }
        scratch.extend(self.has_bins.then(|| bins::scratch(size)));
        scratch.extend(self.blending.iter().flat_map(|it| it.scratch(route, picture.layers)));
        scratch
    }
}
