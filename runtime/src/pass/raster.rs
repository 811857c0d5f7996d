//! Draws the binned clusters into the visibility buffer, in compute and in hardware.

use super::bindings::Layout;
use super::lists::{BIN_COMPUTE, BIN_COMPUTE_MASKED, LIST_TILES};
use super::recorder::{Stages, compile};
use super::{Recorder, Stage, section};
use crate::asset::Assets;
use crate::device::Capabilities;
use crate::view::Plan;
use glam::UVec2;
use vgeo_shaders::visibility::{Kernel, Output, hardware_raster};

/// A render pass needs an attachment, though nothing is written to it.
pub(crate) const CANVAS_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::R8Unorm;
const DRAW_BYTES: u64 = 16;
/// A small and a full bin for each of three pipelines.
pub(crate) const DRAWS_BYTES: u64 = 6 * DRAW_BYTES;
/// Small clusters that share a workgroup.
const SHARING: u32 = 4;

/// The pipelines for one-sided, two-sided and masked clusters, in the order of their bins.
pub(crate) struct HardwareRaster {
    layout: Layout,
    pipelines: [wgpu::RenderPipeline; 3],
}

impl HardwareRaster {
    fn new(device: &wgpu::Device, assets: &Assets, stages: &Stages, output: Output) -> Self {
        let label = "vgeo hardware raster";
        let layout = Layout::of_hardware_raster(device, assets, output);
        let pipeline_layout = stages.pipeline_layout(device, &layout);
        let module = compile(device, label, hardware_raster(assets.pool_kind(), output));
        let kinds =
            [(Some(wgpu::Face::Back), "draw_opaque"), (None, "draw_opaque"), (None, "draw_masked")];
        let pipelines = kinds.map(|(cull_mode, fragment)| {
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some(label),
                layout: Some(&pipeline_layout),
                vertex: wgpu::VertexState {
                    module: &module,
                    entry_point: Some("pull_vertex"),
                    compilation_options: Default::default(),
                    buffers: &[],
                },
                primitive: wgpu::PrimitiveState { cull_mode, ..Default::default() },
                depth_stencil: None,
                multisample: Default::default(),
                fragment: Some(wgpu::FragmentState {
                    module: &module,
                    entry_point: Some(fragment),
                    compilation_options: Default::default(),
                    targets: &[Some(wgpu::ColorTargetState {
                        format: CANVAS_FORMAT,
                        blend: None,
                        write_mask: wgpu::ColorWrites::empty(),
                    })],
                }),
                multiview_mask: None,
                cache: None,
            })
        });
        Self { layout, pipelines }
    }
}

/// How far the hardware's viewport reaches past each side of the view. A driver that clips at the
/// viewport, as Mesa's software one does, shifts the edges that it cuts, and opens pinholes.
pub(crate) fn viewport_margin(size: UVec2, capabilities: &Capabilities) -> UVec2 {
    size.map(|side| ((capabilities.texture_side - side) / 2).min(256))
}

pub(crate) fn draw(recorder: &mut Recorder, plan: &Plan, stage: Stage) {
    if plan.compute {
        draw_in_compute(recorder, plan, stage);
    }
    if let Some((canvas, draws)) = plan.hardware {
        recorder.dispatch(Kernel::WriteDraws, stage, 1);
        draw_in_hardware(recorder, plan, stage, canvas, draws);
    }
}

fn draw_in_compute(recorder: &mut Recorder, plan: &Plan, stage: Stage) {
    let capabilities = recorder.gpu.capabilities;
    let last = &plan.last_counters;
    let expected = |bin: usize| match stage {
        Stage::IDS => last.drawn(bin) as u32,
        _ => last.0[stage.set][bin].max(last.0[2][bin]),
    };
    let groups = |bin: usize| {
        let jobs = (expected(bin) / SHARING).saturating_add(expected(bin + 1));
        capabilities.workgroups(jobs, plan.lists.capacity(bin))
    };
    recorder.dispatch(Kernel::RasterClusters(plan.output), stage, groups(BIN_COMPUTE));
    if plan.masked {
        recorder.dispatch(
            Kernel::RasterMaskedClusters(plan.output),
            stage,
            groups(BIN_COMPUTE_MASKED),
        );
    }
    // An overflow of the tile list makes every possible triangle a job, so the list is no bound.
    let most = plan.lists.capacity(LIST_TILES).max(plan.lists.capacity(BIN_COMPUTE)).max(1 << 12);
    let groups = capabilities.workgroups(last.0[stage.set][LIST_TILES], most);
    recorder.dispatch(Kernel::RasterTiles(plan.output), stage, groups);
}

fn draw_in_hardware(
    recorder: &mut Recorder,
    plan: &Plan,
    stage: Stage,
    canvas: &wgpu::TextureView,
    draws: &wgpu::Buffer,
) {
    let timestamps = recorder.gpu.timer.pass(recorder.label, section::HARDWARE);
    let descriptor = wgpu::RenderPassDescriptor {
        label: Some(section::HARDWARE),
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: canvas,
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store },
        })],
        timestamp_writes: timestamps.as_ref().map(|it| it.render()),
        ..Default::default()
    };
    let mut pass = recorder.encoder().begin_render_pass(&descriptor).forget_lifetime();

    let gpu = &mut *recorder.gpu;
    let compile = || HardwareRaster::new(&gpu.device, recorder.assets, &gpu.stages, plan.output);
    let raster = gpu.hardware.entry(plan.output).or_insert_with(compile);
    let bindings = recorder.bind_groups.get(&gpu.device, &raster.layout, recorder.resources);
    let margin = viewport_margin(plan.size, &gpu.capabilities).as_vec2();
    let extent = plan.size.as_vec2() + 2.0 * margin;
    pass.set_viewport(-margin.x, -margin.y, extent.x, extent.y, 0.0, 1.0);
    pass.set_bind_group(0, bindings, &[]);
    pass.set_bind_group(1, gpu.stages.group(stage), &[]);
    for (pair, pipeline) in (0..).zip(&raster.pipelines[..2 + usize::from(plan.masked)]) {
        pass.set_pipeline(pipeline);
        pass.multi_draw_indirect(draws, pair * 2 * DRAW_BYTES, 2);
    }
}
