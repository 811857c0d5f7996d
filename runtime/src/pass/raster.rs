//! Draws the binned clusters into the visibility buffer, in compute and in hardware.

use super::Plan;
use super::lists::{BIN_BLENDED, BIN_COMPUTE, BIN_COMPUTE_MASKED, LIST_TILES};
use crate::gpu::wgsl::blend::insert::CLEAR_LAYERS;
use crate::gpu::wgsl::raster::{clusters, draws, hardware, overlap, tiles};
use crate::gpu::wgsl::view::overdraw::OVERLAP_TILE;
use crate::gpu::{
    Capabilities, Features, Gpu, Kernel, Recorder, Render, RenderState, Stage, TextureShape,
    Variants, section,
};
use glam::UVec2;

/// A render pass needs an attachment, though nothing is written to it.
const CANVAS_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::R8Unorm;
const DRAW_BYTES: u64 = 16;
/// Up to this many workgroups, work is spread as thinly as it can be.
const GROUPS_AT_ONCE: u32 = 4096;
/// A small and a full bin for each of three pipelines.
pub(crate) const DRAWS_BYTES: u64 = 6 * DRAW_BYTES;

pub(crate) fn canvas_shape(size: UVec2) -> TextureShape {
    let usage = wgpu::TextureUsages::RENDER_ATTACHMENT;
    TextureShape { format: CANVAS_FORMAT, size, layers: None, usage }
}

pub(super) fn canvas_state(cull_mode: Option<wgpu::Face>) -> RenderState {
    let write_mask = wgpu::ColorWrites::empty();
    let colors = vec![Some(wgpu::ColorTargetState { write_mask, ..CANVAS_FORMAT.into() })];
    RenderState { cull_mode, colors, ..Default::default() }
}

pub(super) fn canvas_attachment(
    view: &wgpu::TextureView,
) -> Option<wgpu::RenderPassColorAttachment<'_>> {
    let ops = wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store };
    Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })
}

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
    clear_layers: Kernel,
    classify_tiles: Kernel,
}

impl Rasterizers {
    pub fn new(gpu: &Gpu) -> Self {
        let in_hardware = |shader, cull_mode| gpu.render_pipeline(shader, canvas_state(cull_mode));
        Self {
            clusters: gpu.lean_kernel(&clusters::RASTER_CLUSTERS),
            tiles: gpu.lean_kernel(&tiles::RASTER_TILES),
            write_draws: gpu.lean_kernel(&draws::WRITE_DRAWS),
            hardware: [
                in_hardware(&hardware::DRAW_OPAQUE, Some(wgpu::Face::Back)),
                in_hardware(&hardware::DRAW_OPAQUE, None),
                in_hardware(&hardware::DRAW_MASKED, None),
            ],
            clear_layers: gpu.lean_kernel(&CLEAR_LAYERS),
            classify_tiles: gpu.lean_kernel(&overlap::CLASSIFY_TILES),
        }
    }

    pub fn expect_pages(&self, gpu: &Gpu, features: Features) {
        for kind in [Features::NONE, Features::ALPHA_TEST] {
            gpu.expect(&self.clusters, features | kind);
            gpu.expect(&self.tiles, features | kind);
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

    /// Sorts the blended clusters' fragments into each pixel's layers: their keys, then their ids.
    pub fn draw_blended(&self, recorder: &mut Recorder, plan: &Plan) {
        recorder.dispatch_2d(&self.clear_layers, plan.size.map(|side| side.div_ceil(16)));
        for pass in 0..2 {
            recorder.stage = Stage::IDS.round(pass);
            self.draw_clusters(recorder, plan, BIN_BLENDED, Features::BLEND);
            self.draw_tiles(recorder, plan, plan.last_counters.blended_tiles(), Features::BLEND);
        }
    }

    /// In the band of a survey, or with 0 everywhere.
    pub fn sum_overdraw(&self, recorder: &mut Recorder, size: UVec2, band: u32) {
        recorder.stage = Stage::FIRST.round(band);
        recorder
            .dispatch_2d(&self.classify_tiles, size.map(|side| side.div_ceil(8 * OVERLAP_TILE)));
    }

    fn draw_in_compute(&self, recorder: &mut Recorder, plan: &Plan) {
        self.draw_clusters(recorder, plan, BIN_COMPUTE, Features::NONE);
        if plan.masked {
            self.draw_clusters(recorder, plan, BIN_COMPUTE_MASKED, Features::ALPHA_TEST);
        }
        let expected = plan.last_counters.0[recorder.stage.set][LIST_TILES];
        self.draw_tiles(recorder, plan, expected, Features::ALPHA_TEST.when(plan.masked));
    }

    /// Draws the small triangles of a pair of bins, and lists the tiles of the others.
    fn draw_clusters(&self, recorder: &mut Recorder, plan: &Plan, bin: usize, kind: Features) {
        let (last, set) = (&plan.last_counters, recorder.stage.set);
        let expected = |bin: usize| match set == Stage::IDS.set {
            true => last.drawn(bin) as u32,
            false => last.0[set][bin].max(last.0[2][bin]),
        };
        let jobs = (expected(bin) / clusters::SHARING).saturating_add(expected(bin + 1));
        let capabilities = recorder.gpu.capabilities;
        let spread = jobs.saturating_mul(clusters::MOST_SPREAD).min(GROUPS_AT_ONCE);
        let wanted = if capabilities.is_cpu { jobs } else { jobs.max(spread) };
        let groups = capabilities.workgroups(wanted, plan.lists.capacity(bin));
        recorder.dispatch_as(&self.clusters, kind, groups);
        plan.hosted.draw_clusters(recorder, kind, groups);
    }

    fn draw_tiles(&self, recorder: &mut Recorder, plan: &Plan, expected: u32, kind: Features) {
        let wanted = expected.min(GROUPS_AT_ONCE).max(expected / tiles::TILE_BATCH);
        // An overflow of the tile list makes every possible triangle a job, so the list is no bound.
        let most = plan.lists.capacity(BIN_COMPUTE).max(GROUPS_AT_ONCE);
        let groups = recorder.gpu.capabilities.workgroups(wanted, most);
        recorder.dispatch_as(&self.tiles, kind, groups);
        plan.hosted.draw_tiles(recorder, kind, groups);
    }

    fn draw_in_hardware(
        &self,
        recorder: &mut Recorder,
        plan: &Plan,
        canvas: &wgpu::TextureView,
        draws: &wgpu::Buffer,
    ) {
        let mut pass = recorder.render_pass(section::HARDWARE, &[canvas_attachment(canvas)], None);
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
