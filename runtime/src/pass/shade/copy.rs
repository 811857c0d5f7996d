//! The full-screen pass into sRGB, depth, multisampled and other targets that compute cannot write.

use super::Target;
use super::route::{Route, holds_ids};
use super::state::Call;
use crate::gpu::{Deferred, Gpu, Recorder, Render, RenderState};
use crate::scene::DepthOrder;
use smallvec::SmallVec;
use std::collections::HashMap;
use std::ops::Range;

/// The pipelines, by the staged layers that they copy and where to.
#[derive(Default)]
pub(super) struct Copier(HashMap<(Range<u32>, RenderState), Deferred<Render>>);

pub(super) struct CopyPass {
    pub pipeline: Deferred<Render>,
    layers: Range<u32>,
}

impl Copier {
    pub fn passes(
        &mut self,
        gpu: &Gpu,
        route: &Route,
        order: DepthOrder,
    ) -> SmallVec<[CopyPass; 2]> {
        let Some(any_target) = route.attached_depth.or(route.staged.first().map(|staged| staged.1))
        else {
            return SmallVec::new();
        };
        let depth = route.depth_state(order);
        let count = any_target.view.texture().sample_count();
        let pass = |layers: Range<u32>| {
            let targets = &route.staged[layers.start as usize..layers.end as usize];
            let state = RenderState {
                colors: targets.iter().map(|(_, target)| Some(target.format.into())).collect(),
                depth: depth.clone(),
                multisample: wgpu::MultisampleState { count, ..Default::default() },
                ..Default::default()
            };
            let pipeline = self.0.entry((layers.clone(), state)).or_insert_with_key(|key| {
                let (layers, state) = key.clone();
                let is_integer = targets.iter().any(|(_, target)| holds_ids(target.format));
                gpu.compiler.defer(move |compiler| {
                    compiler.render(
                        vgeo_shaders::shading::copy(layers, state.depth.is_some(), is_integer),
                        &state,
                    )
                })
            });
            CopyPass { pipeline: pipeline.clone(), layers }
        };
        layers_by_pass(&route.staged, &gpu.limits).into_iter().map(pass).collect()
    }
}

/// The staged layers of each pass: a whole G-buffer can pass the limit on bytes a sample.
fn layers_by_pass(staged: &[(u32, Target)], limits: &wgpu::Limits) -> Vec<Range<u32>> {
    let (mut passes, mut first, mut bytes) = (Vec::new(), 0, 0u32);
    for (layer, (_, target)) in (0..).zip(staged) {
        let cost = target.format.target_pixel_byte_cost().unwrap_or(0);
        bytes =
            bytes.next_multiple_of(target.format.target_component_alignment().unwrap_or(1)) + cost;
        if bytes > limits.max_color_attachment_bytes_per_sample
            || layer - first == limits.max_color_attachments
        {
            passes.push(first..layer);
            (first, bytes) = (layer, cost);
        }
    }
    passes.push(first..staged.len() as u32);
    passes
}

impl CopyPass {
    pub fn record(&self, recorder: &mut Recorder, call: &Call, route: &Route) {
        let targets = &route.staged[self.layers.start as usize..self.layers.end as usize];
        let colors = targets.iter().map(|(_, target)| Some(target.color_attachment(route.resolve)));
        let depth = route.attached_depth.map(Target::depth_attachment);
        let mut pass = recorder.render_pass("copy", &Vec::from_iter(colors), depth);
        route.set_viewport(&mut pass);
        recorder.bind_render(&mut pass, self.pipeline.get(), call);
        pass.draw(0..3, 0..1);
    }
}
