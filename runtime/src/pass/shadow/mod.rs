//! Virtual shadow maps: marks the pages that a picture needs, and draws those that the pool lacks.
//!
//! Each page is a small view of its own, and the cull and raster kernels serve them all at once. So a
//! frame has the same dispatches however many lights and levels it has.

mod casters;
mod lights;
mod pool;
mod settings;

pub use casters::HostCaster;
pub use lights::{ShadowLight, Shadows};
pub(crate) use pool::{Changes, Pool};
pub use settings::{ShadowSettings, ShadowStats};

use super::Plan;
use super::cull::Cull;
use super::lists::{LIST_BATCHES, RawCounters};
use super::raster::Rasterizers;
use crate::Error;
use crate::gpu::wgsl::cull::append::CULL_LANES;
use crate::gpu::wgsl::shadow::casters::{CASTER_LANES, DRAW_CASTERS};
use crate::gpu::wgsl::shadow::invalidate::{INVALIDATE, SLOTS_A_LANE};
use crate::gpu::wgsl::shadow::mark::{AIR_SPACING, MARK_AIR, MARK_SIDE, MARK_SURFACES};
use crate::gpu::wgsl::shadow::{allocate, open};
use crate::gpu::{Bind, Binding, Features, Gpu, Kernel, Recorder, Resource, Stage};
use glam::UVec2;

impl ShadowStats {
    /// What allocation has left among the counters of the pages' lists.
    pub(crate) fn from_counters(counters: &RawCounters) -> Self {
        let figure = |place: u32| counters.0[4][place as usize];
        Self {
            wanted_pages: figure(allocate::PAGES_WANTED),
            used_pages: figure(allocate::PAGES_USED),
            drawn_pages: figure(allocate::PAGES_DRAWN),
            sun_coarsening: figure(allocate::SUN_COARSENING),
            light_coarsening: figure(allocate::LIGHT_COARSENING),
            lights_dropped: figure(allocate::LIGHTS_DROPPED),
            ..Self::default()
        }
    }
}

/// The pages that a frame is to bring up to date.
#[derive(Clone, Copy)]
pub(crate) struct PageJob<'a> {
    pub pool: &'a Pool,
    pub changes: Changes,
    /// That of the picture that reads them.
    pub seen_size: UVec2,
}

/// The rasterizers find the pool where they would a view's pixels.
impl Bind for Option<PageJob<'_>> {
    fn resource(&self, binding: Binding) -> Option<Resource<'_>> {
        let binding = if binding == Binding::Visibility { Binding::ShadowPool } else { binding };
        self.and_then(|job| job.pool.resource(binding))
    }

    fn features(&self) -> Features {
        Features::SHADOW_PAGES.when(self.is_some())
    }
}

pub(crate) struct ShadowPasses {
    mark_surfaces: Kernel,
    mark_air: Kernel,
    invalidate: Kernel,
    allocate: Kernel,
    open: Kernel,
    casters: Kernel,
}

impl ShadowPasses {
    pub(super) fn new(gpu: &Gpu) -> Self {
        Self {
            mark_surfaces: gpu.lean_kernel(&MARK_SURFACES),
            mark_air: gpu.lean_kernel(&MARK_AIR),
            invalidate: gpu.lean_kernel(&INVALIDATE),
            allocate: gpu.lean_kernel(&allocate::ALLOCATE),
            open: gpu.lean_kernel(&open::OPEN_PAGES),
            casters: gpu.lean_kernel(&DRAW_CASTERS),
        }
    }

    /// Whether the host's depth, which is among the recorder's owners, can be bound.
    pub fn check_receivers(&self, recorder: &Recorder) -> Result<(), Error> {
        super::hiz::check_occluder(recorder, &self.mark_surfaces)
    }

    /// The recorder has the picture's view.
    pub fn mark(&self, recorder: &mut Recorder, pool: &Pool, size: UVec2, has_air: bool) {
        pool.clear_requests(recorder.encoder());
        recorder.section("shadow marks");
        recorder.dispatch_2d(&self.mark_surfaces, size.map(|side| side.div_ceil(MARK_SIDE)));
        if has_air {
            recorder.dispatch_2d(&self.mark_air, size.map(|side| side.div_ceil(AIR_SPACING) + 1));
        }
    }

    /// The recorder has the pages' lists.
    pub(super) fn draw(
        &self,
        recorder: &mut Recorder,
        (cull, raster): (&Cull, &Rasterizers),
        plan: &Plan,
        PageJob { pool, changes, .. }: PageJob,
    ) {
        let capabilities = recorder.gpu.capabilities;
        let last_drawn = ShadowStats::from_counters(&plan.last_counters).drawn_pages;
        let groups_for = |jobs_a_page: u32| {
            let [expected, most] =
                [last_drawn, pool.pages].map(|it| it.saturating_mul(jobs_a_page));
            capabilities.workgroups(expected, most)
        };

        recorder.section("shadow pages");
        if changes.count() > 0 {
            let groups =
                UVec2::new(changes.count().div_ceil(64), pool.pages.div_ceil(SLOTS_A_LANE));
            let own = [(Binding::HostCasters, (&pool.casters.changes).into())];
            recorder.dispatch_with(&self.invalidate, &own, groups);
        }
        recorder.dispatch(&self.allocate, 1);

        recorder.section("shadow cull");
        const JOBS_THAT_CLEAR_A_PAGE: u32 = 8;
        let batches = plan.lists.capacity(LIST_BATCHES) / pool.pages;
        recorder.dispatch(&self.open, groups_for(JOBS_THAT_CLEAR_A_PAGE + batches / CULL_LANES));
        if !plan.is_empty {
            cull.traverse(recorder, plan, Stage::FIRST);
            cull.fall_back(recorder, plan);
        }

        recorder.section("shadow raster");
        if !plan.is_empty {
            raster.draw(recorder, plan, Stage::IDS);
        }
        for batch in &pool.casters.batches {
            let groups = groups_for(batch.run_count.div_ceil(CASTER_LANES));
            recorder.dispatch_with(&self.casters, batch, UVec2::new(groups, 1));
        }
        pool.publish(recorder.encoder());
    }
}
