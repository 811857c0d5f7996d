//! Resolves a view's dense tiles with primary rays, in place of the rasterizers.
//!
//! Rays go first, so a tile in which anything is amiss is simply rasterized in the same frame. Their hits
//! end up in the visibility buffer like any other triangle.

mod contest;

use super::RayScene;
use crate::gpu::wgsl::rays::resolve_tiles::{RESOLVE_TILES, SEAL_TILES};
use crate::gpu::wgsl::rays::trace_tiles::{BAR_LANES, BAR_TILES, TRACE_TILES};
use crate::gpu::wgsl::view::overdraw::{OVERLAP_TILE, SURVEY_BANDS};
use crate::gpu::{Bind, Binding, FrameTimes, Gpu, Kernel, Recorder, Stage, TextureShape, section};
use crate::scene::Camera;
use bytemuck::{Pod, Zeroable};
use contest::{Contest, Turn};
use glam::{UVec2, Vec3};
use std::collections::HashMap;
use std::sync::Arc;

/// Frames from one survey to the next, and until every band has had one.
const SURVEY_INTERVAL: u32 = 8;
const SURVEY_CYCLE: u32 = SURVEY_INTERVAL * SURVEY_BANDS;
/// A view that has not been drawn for so many frames starts afresh.
const FRAMES_REMEMBERED: u64 = 120;

/// Whether a view resolves its dense tiles with [rays](crate::rays) in place of the rasterizers.
///
/// It can only once [`Renderer::update_rays`](crate::Renderer::update_rays) has been called in the frame,
/// and only where the rays' cuts meet its threshold; see [`RaySettings::fine_enough_for`](super::RaySettings::fine_enough_for).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TileTracing {
    /// While the renderer measures that this is faster, on a device with `TIMESTAMP_QUERY`.
    #[default]
    Auto,
    /// Wherever it can, however long that takes.
    Always,
    /// It rasterizes everything.
    Never,
}

/// `RowCut` of the shaders.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct RowCut {
    pub focus: Vec3,
    pub floor: f32,
    pub slope: f32,
    pub inset: f32,
    pub is_whole: u32,
    pub padding: u32,
}

/// What a view says of itself, when it asks whether to trace.
pub(crate) struct TileRequest<'a> {
    pub view: &'a Arc<str>,
    pub mode: TileTracing,
    pub camera: &'a Camera,
    pub tau: f32,
    /// The latest frame to come back traced some tile.
    pub has_traced: bool,
}

/// What the rays keep for the views, from the first that asks.
pub(super) struct TileTracer {
    kernels: Arc<Kernels>,
    views: HashMap<Arc<str>, Record>,
}

#[derive(Default)]
struct Record {
    contest: Contest,
    last_frame: u64,
    traced_frames: u32,
}

struct Kernels {
    bar: Kernel,
    trace: Kernel,
    seal: Kernel,
    resolve: Kernel,
    /// Of the acceleration structure.
    layout: wgpu::BindGroupLayout,
}

impl TileTracer {
    fn new(gpu: &Gpu) -> Self {
        let entry = wgpu::BindGroupLayoutEntry {
            binding: 0,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::AccelerationStructure { vertex_return: false },
            count: None,
        };
        let descriptor = wgpu::BindGroupLayoutDescriptor { label: None, entries: &[entry] };
        let layout = gpu.device.create_bind_group_layout(&descriptor);
        let scene = layout.clone();
        let trace = gpu.variants_by(&TRACE_TILES, move |compiler, features| {
            let source = vgeo_shaders::rays::trace_tiles(features);
            compiler.compute(source.entry_point, source, Some(&scene))
        });
        let [bar, seal, resolve] =
            [&BAR_TILES, &SEAL_TILES, &RESOLVE_TILES].map(|it| gpu.kernel(it));
        Self {
            kernels: Arc::new(Kernels { bar, trace, seal, resolve, layout }),
            views: HashMap::new(),
        }
    }

    pub fn observe(&mut self, times: &FrameTimes) {
        for (view, record) in &mut self.views {
            record.contest.observe(times.frame, || times.visibility_ms(view));
        }
    }

    /// If the view traces in this frame, the band that it surveys, from 1; or 0.
    fn turn(&mut self, gpu: &Gpu, request: &TileRequest) -> Option<u32> {
        self.views.retain(|_, record| record.last_frame + FRAMES_REMEMBERED > gpu.frame());
        let record = self.views.entry(request.view.clone()).or_default();
        record.last_frame = gpu.frame();
        let Turn { traces, is_timed } = match request.mode {
            TileTracing::Auto => record.contest.turn(gpu.frame(), request.has_traced),
            _ => Turn { traces: true, is_timed: false },
        };
        gpu.timer().enabled |= is_timed;
        record.traced_frames = if traces { record.traced_frames % SURVEY_CYCLE + 1 } else { 0 };
        let is_survey = record.traced_frames.is_multiple_of(SURVEY_INTERVAL);
        traces.then_some(u32::from(is_survey) * record.traced_frames / SURVEY_INTERVAL)
    }
}

impl RayScene {
    /// What a view traces its tiles with in this frame, if it does.
    pub(crate) fn tile_job(&mut self, gpu: &Gpu, request: &TileRequest) -> Option<TileJob> {
        let is_worth_asking = match request.mode {
            TileTracing::Auto => {
                let error_px =
                    self.settings.error_angle * self.coarseness * request.camera.pixel_scale();
                error_px <= request.tau && gpu.timer().is_available()
            }
            TileTracing::Always => true,
            TileTracing::Never => false,
        };
        // At the device's limit, the top structure may have left instances out.
        let is_whole = self.top.instances < gpu.limits.max_tlas_instance_count as usize;
        if !is_worth_asking || self.updated_in != Some(gpu.frame()) || !is_whole {
            return None;
        }
        let tracer = self.tiles.get_or_insert_with(|| TileTracer::new(gpu));
        let (survey, kernels) = (tracer.turn(gpu, request)?, tracer.kernels.clone());
        let row_cuts = self.row_cuts(gpu).ok()?;
        let scene = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("vgeo rays"),
            layout: &kernels.layout,
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: self.top.tlas.as_binding() }],
        });
        let buffers = [
            (Binding::RayFrame, self.top.frame.clone()),
            (Binding::TracedRows, self.top.traced_rows.clone()),
            (Binding::RayGeometry, self.shapes.buffer.clone()),
            (Binding::RowCuts, row_cuts),
        ];
        Some(TileJob { kernels, scene, buffers, rows: self.rows.len() as u32, survey })
    }
}

/// The rays' part in one frame of a view.
pub(crate) struct TileJob {
    kernels: Arc<Kernels>,
    scene: wgpu::BindGroup,
    buffers: [(Binding, wgpu::Buffer); 4],
    rows: u32,
    /// The band whose overdraw this frame counts, from 1; or 0.
    pub survey: u32,
}

impl TileJob {
    /// Of `traced_pixels`.
    pub fn pixels_shape(size: UVec2) -> TextureShape {
        let usage = wgpu::TextureUsages::STORAGE_BINDING | wgpu::TextureUsages::TEXTURE_BINDING;
        TextureShape { format: wgpu::TextureFormat::Rg32Uint, size, layers: Some(2), usage }
    }

    /// Comes between the clearing of the visibility buffer and any raster.
    pub fn trace(&self, recorder: &mut Recorder, size: UVec2) {
        let (Kernels { bar, trace, seal, .. }, own) = (&*self.kernels, &self.own());
        let tiles = size.map(|side| side.div_ceil(OVERLAP_TILE));
        recorder.section(section::TRACE_TILES);
        recorder.stage = Stage::FIRST.round(self.survey);
        recorder.dispatch_with(
            bar,
            own,
            UVec2::new(self.rows.div_ceil(BAR_LANES).clamp(1, 65_535), 1),
        );
        let pass = recorder.bind(trace.variant(recorder.features).get(), own);
        pass.set_bind_group(1, &self.scene, &[]);
        pass.dispatch_workgroups(tiles.x, tiles.y, 1);
        recorder.dispatch_with(seal, own, tiles);
    }

    /// Comes after all raster.
    pub fn resolve(&self, recorder: &mut Recorder, size: UVec2) {
        let tiles = size.map(|side| side.div_ceil(OVERLAP_TILE));
        recorder.section(section::RESOLVE_TILES);
        recorder.dispatch_with(&self.kernels.resolve, &self.own(), tiles);
    }

    fn own(&self) -> impl Bind {
        self.buffers.each_ref().map(|(binding, buffer)| (*binding, buffer.into()))
    }
}
