//! Draws the binned clusters into the visibility buffer, in compute and in hardware.

use super::Plan;
use super::lists::{BIN_COMPUTE, BIN_COMPUTE_MASKED, LIST_TILES};
use crate::gpu::wgsl::raster::{clusters, draws, hardware, overlap, tiles};
use crate::gpu::wgsl::view::overdraw::OVERLAP_TILE;
use crate::gpu::{
    Capabilities, Features, Gpu, Kernel, Recorder, Render, RenderState, Stage, Variants, section,
};
use glam::UVec2;

/// A render pass needs an attachment, though nothing is written to it.
pub(crate) const CANVAS_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::R8Unorm;
const DRAW_BYTES: u64 = 16;
/// A small and a full bin for each of three pipelines.
pub(crate) const DRAWS_BYTES: u64 = 6 * DRAW_BYTES;

/// How far the hardware's viewport reaches past each side of the view. A driver that clips at the
/// viewport, as Mesa's software one does, shifts the edges that it cuts, and opens pinholes.
pub(crate) fn viewport_margin(size: UVec2, capabilities: &Capabilities) -> UVec2 {
    size.map(|side| ((capabilities.texture_side - side) / 2).min(256))
}

pub(super) struct Rasterizers {
    clusters: Kernel,
    tiles: Kernel,
    write_draws: Kernel,
    /// For one-sided, two-sided and masked clusters, in the order of their bins.
    hardware: [Variants<Render>; 3],
    classify_tiles: Kernel,
}

impl Rasterizers {
    pub fn new(gpu: &Gpu) -> Self {
        let in_hardware = |shader, cull_mode| {
            let write_mask = wgpu::ColorWrites::empty();
            let colors = vec![Some(wgpu::ColorTargetState { write_mask, ..CANVAS_FORMAT.into() })];
            gpu.render_pipeline(shader, RenderState { cull_mode, colors, ..Default::default() })
        };
        Self {
            clusters: gpu.lean_kernel(&clusters::RASTER_CLUSTERS),
            tiles: gpu.lean_kernel(&tiles::RASTER_TILES),
            write_draws: gpu.lean_kernel(&draws::WRITE_DRAWS),
            hardware: [
                in_hardware(&hardware::DRAW_OPAQUE, Some(wgpu::Face::Back)),
                in_hardware(&hardware::DRAW_OPAQUE, None),
                in_hardware(&hardware::DRAW_MASKED, None),
            ],
            classify_tiles: gpu.lean_kernel(&overlap::CLASSIFY_TILES),
        }
    }

    pub fn draw(&self, recorder: &mut Recorder, plan: &Plan, stage: Stage) {
        recorder.stage = stage;
        if plan.compute {
            self.draw_in_compute(recorder, plan);
        }
        if let Some((canvas, draws)) = plan.hardware {
            recorder.dispatch(&self.write_draws, 1);
            self.draw_in_hardware(recorder, plan, canvas, draws);
        }
    }

    pub fn sum_overdraw(&self, recorder: &mut Recorder, size: UVec2) {
        recorder
            .dispatch_2d(&self.classify_tiles, size.map(|side| side.div_ceil(8 * OVERLAP_TILE)));
    }

    fn draw_in_compute(&self, recorder: &mut Recorder, plan: &Plan) {
        let (capabilities, stage) = (recorder.gpu.capabilities, recorder.stage);
        let last = &plan.last_counters;
        let expected = |bin: usize| match stage {
            Stage::IDS => last.drawn(bin) as u32,
            _ => last.0[stage.set][bin].max(last.0[2][bin]),
        };
        let groups = |bin: usize| {
            let jobs = (expected(bin) / clusters::SHARING).saturating_add(expected(bin + 1));
            capabilities.workgroups(jobs, plan.lists.capacity(bin))
        };
        recorder.dispatch(&self.clusters, groups(BIN_COMPUTE));
        if plan.masked {
            let masked = self.clusters.variant(recorder.features | Features::ALPHA_TEST);
            recorder.bind(masked.get(), &()).dispatch_workgroups(groups(BIN_COMPUTE_MASKED), 1, 1);
        }
        // An overflow of the tile list makes every possible triangle a job, so the list is no bound.
        let most =
            plan.lists.capacity(LIST_TILES).max(plan.lists.capacity(BIN_COMPUTE)).max(1 << 12);
        recorder
            .dispatch(&self.tiles, capabilities.workgroups(last.0[stage.set][LIST_TILES], most));
    }

    fn draw_in_hardware(
        &self,
        recorder: &mut Recorder,
        plan: &Plan,
        canvas: &wgpu::TextureView,
        draws: &wgpu::Buffer,
    ) {
        let attachment = wgpu::RenderPassColorAttachment {
            view: canvas,
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store },
        };
        let mut pass = recorder.render_pass(section::HARDWARE, &[Some(attachment)], None);
        let margin = viewport_margin(plan.size, &recorder.gpu.capabilities).as_vec2();
        let extent = plan.size.as_vec2() + 2.0 * margin;
        pass.set_viewport(-margin.x, -margin.y, extent.x, extent.y, 0.0, 1.0);
        for bin in 0..if plan.masked { 6 } else { 4 } {
            recorder.stage = recorder.stage.round(bin);
            let pipeline = self.hardware[bin as usize / 2].variant(recorder.features);
            recorder.bind_render(&mut pass, pipeline.get(), &());
            pass.draw_indirect(draws, u64::from(bin) * DRAW_BYTES);
        }
    }
}
