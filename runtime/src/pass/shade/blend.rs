//! Shades a view's blended layers, and lays them over the host's colour.

use super::host::Materials;
use super::program::Dispatch;
use super::route::Route;
use super::state::{Call, Scratch};
use super::{Job, Lighting, Program, ShadeError, Target, Targets};
use crate::gpu::wgsl::blend::draw::{ADD_LAYERS, MULTIPLY_BY_LAYERS};
use crate::gpu::wgsl::blend::store::STORE_MIXED;
use crate::gpu::{
    Binding, Compute, Deferred, Features, Gpu, Recorder, Render, RenderState, Stage,
    storage_format_name,
};
use crate::scene::{DepthOrder, ShaderId};
use smallvec::SmallVec;
use std::collections::HashMap;
use vgeo_shaders::shading::{self, Sink};
use wgpu::{BlendFactor, TextureFormat, TextureFormatFeatureFlags, TextureUsages};

impl<'a> Job<'a> {
    /// The layers alone. With `shader`, that one shades them all.
    pub fn blended(targets: &Targets<'a>, lighting: &Lighting, shader: Option<ShaderId>) -> Self {
        let job = Self::lit(&Targets { clear: None, ..*targets }, lighting);
        Self { program: Program::Layers, shader, ..job }
    }
}

/// The pipelines that lay shaded layers over each kind of target.
#[derive(Default)]
pub(super) struct Compositor {
    kernels: HashMap<TextureFormat, [Deferred<Compute>; 2]>,
    draws: HashMap<RenderState, [Deferred<Render>; 2]>,
}

enum Composite {
    /// Mixes into a texture of this format, then stores.
    Kernels([Deferred<Compute>; 2], TextureFormat),
    /// Multiplies, then adds; with a depth attachment to test against, for one layer after another.
    Draws([Deferred<Render>; 2], bool),
}

/// How one call's layers reach its targets.
pub(super) struct Blending<'a> {
    pub dispatches: SmallVec<[Dispatch; 2]>,
    composite: Composite,
    color: Target<'a>,
}

impl Compositor {
    pub fn plan<'a>(
        &mut self,
        gpu: &Gpu,
        materials: &mut Materials,
        features: Features,
        shaders: impl Iterator<Item = u8>,
        route: &Route<'a>,
        order: DepthOrder,
    ) -> Result<Blending<'a>, ShadeError> {
        let direct = route.direct.first().map(|&(_, target, name)| (target, name));
        let Some(color) = direct.map(|it| it.0).or(route.staged.first().map(|it| it.1)) else {
            unreachable!("`Targets` always has a colour");
        };
        let can = color.format.guaranteed_format_features(gpu.device.features()).flags;
        let is_attachment = color.view.texture().usage().contains(TextureUsages::RENDER_ATTACHMENT);
        // The guaranteed formats that a kernel can read, and those that a device adds to them.
        let is_readable =
            can.contains(TextureFormatFeatureFlags::STORAGE_READ_ONLY) || !is_attachment;
        let composite = match direct.filter(|_| is_readable) {
            Some((_, name)) => self.kernels(gpu, color.format, name),
            None if can.contains(TextureFormatFeatureFlags::BLENDABLE) => {
                self.draws(gpu, color, route, order)
            }
            None => {
                let cause = "cannot be blended, so blended materials need it to have STORAGE_BINDING, \
                             and no depth attachment to test against";
                return Err(ShadeError::Target { target: "colour", format: color.format, cause });
            }
        };
        let features = features | Features::HOST_DEPTH.when(route.storage_depth.is_some());
        let dispatches =
            shaders.map(|shader| materials.dispatch(features, Program::Layers, &[], shader));
        Ok(Blending { dispatches: dispatches.collect(), composite, color })
    }

    fn kernels(&mut self, gpu: &Gpu, format: TextureFormat, name: &'static str) -> Composite {
        let staging = Route::staging_format_for([format]);
        let pipelines = self.kernels.entry(format).or_insert_with(|| {
            let staging = storage_format_name(staging).unwrap_or_default();
            let sinks = [Sink::Direct { output: 0, format: name }];
            let store = shading::program(&STORE_MIXED, Features::NONE, &sinks, None);
            [shading::mix_layers(name, staging), store].map(|source| {
                gpu.compiler.defer(|compiler| compiler.compute(source.entry_point, source, None))
            })
        });
        Composite::Kernels(pipelines.clone(), staging)
    }

    fn draws(&mut self, gpu: &Gpu, color: Target, route: &Route, order: DepthOrder) -> Composite {
        // A depth that was cleared holds only our own surfaces, which the layers are in front of.
        let depth = route.depth_state(order).filter(|_| !route.clear);
        let tests_depth = depth.is_some();
        let state = RenderState {
            topology: wgpu::PrimitiveTopology::TriangleStrip,
            colors: vec![Some(color.format.into())],
            depth: depth
                .map(|it| wgpu::DepthStencilState { depth_write_enabled: Some(false), ..it }),
            multisample: wgpu::MultisampleState {
                count: color.view.texture().sample_count(),
                ..Default::default()
            },
            cull_mode: None,
        };
        let steps = [
            (&MULTIPLY_BY_LAYERS, BlendFactor::Zero, BlendFactor::Src),
            (&ADD_LAYERS, BlendFactor::One, BlendFactor::One),
        ];
        let pipelines = self.draws.entry(state).or_insert_with_key(|state| {
            steps.map(|(shader, src_factor, dst_factor)| {
                let operation = wgpu::BlendOperation::Add;
                let both = wgpu::BlendComponent { src_factor, dst_factor, operation };
                let blend = Some(wgpu::BlendState { color: both, alpha: both });
                let colors = vec![Some(wgpu::ColorTargetState { blend, ..color.format.into() })];
                let state = RenderState { colors, ..state.clone() };
                let features = Features::DEPTH_ATTACHED.when(tests_depth);
                gpu.compiler.defer(move |compiler| compiler.render(shader.source(features), &state))
            })
        });
        Composite::Draws(pipelines.clone(), tests_depth)
    }
}

impl Blending<'_> {
    pub fn scratch(&self, route: &Route, layers: u32) -> impl Iterator<Item = Scratch> {
        let shaded = Scratch::layered(
            Binding::ShadedLayers,
            TextureFormat::Rg32Uint,
            route.size,
            layers + 1,
        );
        let mixed = match self.composite {
            Composite::Kernels(_, format) => {
                Some(Scratch::new(Binding::MixedColors, format, route.size))
            }
            Composite::Draws(..) => None,
        };
        [shaded].into_iter().chain(mixed)
    }

    pub fn record(&self, recorder: &mut Recorder, call: &Call, route: &Route, layers: u32) {
        recorder.section("shade blended");
        self.dispatches.iter().for_each(|it| it.record(recorder, call, None, route.size));
        match &self.composite {
            Composite::Kernels(pipelines, _) => {
                let own = (call, [(Binding::Backdrop, self.color.view.into())]);
                let groups = route.size.map(|side| side.div_ceil(8));
                for pipeline in pipelines {
                    recorder.bind(pipeline.get(), &own).dispatch_workgroups(groups.x, groups.y, 1);
                }
            }
            Composite::Draws(pipelines, tests_depth) => {
                let color = Some(self.color.color_attachment(route.resolve));
                let depth =
                    route.attached_depth.filter(|_| *tests_depth).map(Target::depth_attachment);
                let mut pass = recorder.render_pass("blend", &[color], depth);
                route.set_viewport(&mut pass);
                for layer in (0..=if *tests_depth { layers } else { 0 }).rev() {
                    recorder.stage = Stage::FIRST.round(layer);
                    for pipeline in pipelines {
                        recorder.bind_render(&mut pass, pipeline.get(), call);
                        pass.draw(0..4, 0..1);
                    }
                }
            }
        }
    }
}
