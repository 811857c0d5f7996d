//! The order of the passes that fill a visibility buffer.

use super::cull::Cull;
use super::hiz::HiZ;
use super::hosted::Hosted;
use super::lists::{ListLayout, RawCounters};
use super::raster::Rasterizers;
use super::rays::{CAN_TRACE, TileJob};
use super::shadow::{PageJob, ShadowPasses};
use crate::gpu::{Features, Gpu, Recorder, Stage, section};
use glam::UVec2;
use std::sync::OnceLock;

/// What the passes need to know of a frame.
pub(crate) struct Plan<'a> {
    pub lists: ListLayout,
    pub last_counters: RawCounters,
    pub tree_depth: u32,
    pub visibility_bytes: u64,
    pub is_empty: bool,
    /// The batches of instances are not to be culled: they are few, or have been listed already.
    pub skips_batches: bool,
    pub masked: bool,
    pub blended: bool,
    pub compute: bool,
    pub hosted: &'a Hosted<'a>,
    /// The attachment and the indirect draws, if any cluster may go to the hardware.
    pub hardware: Option<(&'a wgpu::TextureView, &'a wgpu::Buffer)>,
    pub size: UVec2,
    pub occlusion: bool,
    pub needs_id_pass: bool,
    pub counts_overdraw: bool,
    pub traced: Option<&'a TileJob>,
}

pub(crate) struct VisibilityPasses {
    cull: Cull,
    raster: Rasterizers,
    pub hiz: HiZ,
    shadows: OnceLock<ShadowPasses>,
}

impl VisibilityPasses {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            cull: Cull::new(gpu),
            raster: Rasterizers::new(gpu),
            hiz: HiZ::new(gpu),
            shadows: OnceLock::new(),
        }
    }

    /// Their pipelines join the backlog at the first call, so a host without shadows compiles none.
    pub fn shadows(&self, gpu: &Gpu, features: Features) -> &ShadowPasses {
        self.shadows.get_or_init(|| {
            self.cull.expect_pages(gpu, features | Features::SHADOW_PAGES);
            self.raster.expect_pages(gpu, features | Features::SHADOW_PAGES);
            ShadowPasses::new(gpu)
        })
    }

    pub fn draw_pages(&self, recorder: &mut Recorder, plan: &Plan, job: PageJob) {
        let shadows = self.shadows(recorder.gpu, recorder.features);
        shadows.draw(recorder, (&self.cull, &self.raster), plan, job);
    }

    /// The frame, in the order in which it runs.
    pub fn draw(&self, recorder: &mut Recorder, plan: &Plan) {
        let Self { cull, raster, hiz, .. } = self;
        recorder.section(section::CULL);
        cull.clear(recorder, plan);
        if plan.is_empty {
            return;
        }
        cull.traverse(recorder, plan, Stage::FIRST);
        let traced = plan.traced.filter(|_| CAN_TRACE);
        if let Some(job) = traced {
            job.trace(recorder, plan.size);
        }
        recorder.section(section::RASTER);
        raster.draw(recorder, plan, Stage::FIRST);
        if plan.occlusion {
            // The next frame's first phase reads this too: by then all that shows is drawn before it.
            recorder.section(section::HIZ);
            hiz.build(recorder, plan.size);
        }
        recorder.section(section::RETEST);
        if plan.occlusion {
            cull.traverse(recorder, plan, Stage::SECOND);
        }
        cull.fall_back(recorder, plan);
        recorder.section(section::RASTER_RETESTED);
        raster.draw(recorder, plan, Stage::SECOND);
        if plan.needs_id_pass {
            recorder.section(section::RASTER_IDS);
            raster.draw(recorder, plan, Stage::IDS);
        }
        if plan.blended {
            recorder.section(section::RASTER_BLENDED);
            raster.draw_blended(recorder, plan);
        }
        if let Some(job) = traced {
            job.resolve(recorder, plan.size);
        }
        match traced.map(|job| job.survey) {
            None if plan.counts_overdraw => raster.sum_overdraw(recorder, plan.size, 0),
            Some(band @ 1..) => raster.sum_overdraw(recorder, plan.size, band),
            _ => {}
        }
    }

    /// Culls only, for the pages that it asks for.
    pub fn prefetch(&self, recorder: &mut Recorder, plan: &Plan) {
        recorder.section(section::PREFETCH);
        self.cull.clear(recorder, plan);
        self.cull.traverse(recorder, plan, Stage::FIRST);
    }
}
