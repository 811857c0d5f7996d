//! One frame of a view: decides what it needs, sizes its buffers, and records its passes.

use super::buffers::Sizes;
use super::capacity::Capacity;
use super::uniform::ViewUniform;
use super::{Drawn, Raster, Sent, View, ViewKind};
use crate::Error;
use crate::asset::Assets;
use crate::gpu::wgsl::blend::key::LAYERS;
use crate::gpu::wgsl::view::{camera as flag, overdraw::OVERLAP_TILE};
use crate::gpu::{Bind, Features, Gpu, OutOfMemory, TextureShape};
use crate::pass::crossover::{self, Crossover};
use crate::pass::hiz::{self, Occluder};
use crate::pass::hosted::Hosted;
use crate::pass::lists::{COUNTER_BYTES, Demand, ListLayout};
use crate::pass::precision::{self, Precision};
use crate::pass::rays::{CAN_TRACE, RayScene, TileJob, TileRequest};
use crate::pass::shadow::PageJob;
use crate::pass::{Picture, Plan, VisibilityPasses, raster};
use crate::scene::{Bvh, Camera};
use glam::UVec2;

/// Twice the rasterizers' guard band.
const MOST_PIXELS_A_SIDE: u32 = 16_384;
/// What the threshold starts from when pressure must raise one of zero.
const LEAST_TAU: f32 = 1e-6;

/// What all views of a renderer draw, and draw with.
pub(crate) struct Frame<'a> {
    pub gpu: &'a Gpu,
    pub assets: &'a mut Assets,
    pub bvh: &'a Bvh,
    pub passes: &'a VisibilityPasses,
    pub crossover: &'a mut Crossover,
    pub precision: &'a mut Precision,
    pub hosted: Hosted<'a>,
    pub rays: Option<&'a mut RayScene>,
}

#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    Picture(Option<&'a Occluder<'a>>),
    /// Culls only, for the pages that it asks for.
    Prefetch,
    /// Its lists serve shadow pages, which have views of their own.
    Pages(PageJob<'a>),
}

/// What a view has decided for a frame.
struct Choices<'a> {
    is_picture: bool,
    occluder: Option<&'a Occluder<'a>>,
    pages: Option<PageJob<'a>>,
    occlusion: bool,
    crossover_px: f32,
    /// The blended layers that each pixel keeps in order.
    layers: u32,
    demand: Demand,
    capacity: Capacity,
    /// The greatest capacity that the scene leaves room for.
    most_capacity: u32,
    lists: ListLayout,
    traced: Option<TileJob>,
}

impl View {
    pub(crate) fn record(
        &mut self,
        mut frame: Frame,
        encoder: &mut wgpu::CommandEncoder,
        camera: &Camera,
        purpose: Purpose,
    ) -> Result<(), Error> {
        self.check_renderer(frame.gpu)?;
        self.collect_counters();
        self.shadow_maps.take_if(|_| self.shadows.is_none());
        let last = self.drawn.take();
        if camera.size.min_element() == 0 {
            self.is_settled = true;
            return Ok(());
        }
        self.keeps_ids = self.kind == ViewKind::Color || frame.bvh.totals.coarsened > 0;
        self.check(&frame, camera)?;
        let choices = self.choose(&mut frame, camera, purpose)?;
        if let Err(OutOfMemory) = self.buffers.fit(frame.gpu, self.sizes(&choices, camera.size)) {
            // The next frame starts from what its own size needs.
            self.capacity = None;
            return Err(Error::OutOfMemory("a view's buffers"));
        }

        let mut uniform = self.uniform(&frame, camera, last.as_ref(), &choices);
        let measured = choices.demand.hardware.then(|| frame.precision.bits(frame.gpu, encoder));
        let bits = self.switches.subpixel_bits.or(measured);
        uniform.set_subpixel_bits(bits.unwrap_or(precision::USUAL_BITS));
        self.record_passes(&frame, encoder, camera.size, &choices)?;
        frame.gpu.queue.write_buffer(&self.buffers.uniform, 0, bytemuck::bytes_of(&uniform));
        let is_still = |it: Drawn| {
            it.settings == (self.settings, self.switches) && it.picture.camera.is_still(camera)
        };
        if !last.is_some_and(is_still) {
            frame.assets.note_change();
        }

        let Choices { capacity, most_capacity, demand, lists, occlusion, .. } = choices;
        self.frame = frame.gpu.frame();
        let reserved = lists.reserved(&demand);
        let sent = Sent { frame: self.frame, capacity, most_capacity, reserved };
        self.readbacks.request(frame.gpu, encoder, &self.buffers.work, COUNTER_BYTES, sent);
        let picture = Picture {
            frame: self.frame,
            camera: *camera,
            lod_camera: self.settings.lod_camera.or(self.settings.cull_camera),
            tau: uniform.tau(),
            is_empty: frame.bvh.totals.rows == 0,
            layers: choices.layers,
            has_host_shaders: frame.bvh.totals.host_shaded > 0 && frame.bvh.totals.rows > 0,
            default_shader: frame.hosted.default_shader,
            counts_overdraw: self.counts_overdraw,
        };
        self.drawn = Some(Drawn {
            picture,
            settings: (self.settings, self.switches),
            has_history: occlusion && !picture.is_empty,
            lists,
        });
        Ok(())
    }

    fn check(&self, frame: &Frame, camera: &Camera) -> Result<(), Error> {
        if self.frame == frame.gpu.frame() {
            return Err(Error::NotPrepared(self.label.to_string()));
        }
        if !(0.0..f32::INFINITY).contains(&self.settings.tau) {
            return Err(Error::InvalidThreshold(self.label.to_string()));
        }
        if self.settings.clip_planes.iter().flatten().any(|plane| !plane.is_valid()) {
            return Err(Error::InvalidClipPlane(self.label.to_string()));
        }
        let others = [&self.settings.cull_camera, &self.settings.lod_camera];
        others.into_iter().flatten().chain([camera]).try_for_each(Camera::check)?;

        let capabilities = frame.gpu.capabilities;
        // The Hi-Z buffer takes a third more than a word a pixel.
        let pixel_bytes = (4 * u64::from(self.pixel_words())).max(6);
        if camera.size.max_element() > MOST_PIXELS_A_SIDE.min(capabilities.texture_side)
            || pixels(camera.size) * pixel_bytes > capabilities.binding_bytes
        {
            return Err(Error::ViewTooLarge { width: camera.size.x, height: camera.size.y });
        }
        frame.bvh.refusal.clone().map_or(Ok(()), Err)
    }

    fn choose<'a>(
        &mut self,
        frame: &mut Frame,
        camera: &Camera,
        purpose: Purpose<'a>,
    ) -> Result<Choices<'a>, Error> {
        let (settings, size) = (self.settings, camera.size);
        let (is_picture, occluder, pages) = match purpose {
            Purpose::Picture(occluder) => (true, occluder, None),
            Purpose::Prefetch => (false, None, None),
            Purpose::Pages(job) => (false, None, Some(job)),
        };
        occluder.map_or(Ok(()), |occluder| occluder.check(size))?;
        let occlusion = is_picture
            && settings.occlusion
            && !self.switches.no_culling
            && settings.cull_camera.is_none();
        let traced = (CAN_TRACE && occlusion).then(|| self.tile_job(frame, camera)).flatten();
        let crossover_px =
            if is_picture { self.crossover_px(frame, traced.is_some()) } else { f32::INFINITY };
        let totals = frame.bvh.totals;
        let honours_locks = settings.raster == Raster::Auto && totals.locked_to_hardware > 0;
        let blended = totals.blended > 0 && totals.rows > 0 && self.kind == ViewKind::Color;
        // Past 3840×2160 pixels, default limits have room for fewer.
        let room = frame.gpu.capabilities.binding_bytes / (4 * pixels(size));
        let layers = if blended && is_picture { room.min(LAYERS.into()) as u32 } else { 0 };
        let demand = Demand {
            instances: frame.bvh.instance_count,
            root_clusters: totals.root_clusters,
            masked: totals.masked > 0
                || frame.hosted.discards()
                || settings.clip_planes.iter().any(Option::is_some),
            blended,
            hardware: is_picture && (crossover_px.is_finite() || honours_locks),
            pages: pages.map_or(0, |job| job.pool.pages),
        };
        let served = pages.map_or(size, |job| job.seen_size);
        let (capacity, most_capacity) = self.choose_capacity(frame.gpu, &demand, served)?;
        let lists =
            ListLayout::new(&demand, capacity.clusters, frame.gpu.capabilities.binding_bytes);
        Ok(Choices {
            is_picture,
            occluder,
            pages,
            occlusion,
            crossover_px,
            layers,
            demand,
            capacity,
            most_capacity,
            lists,
            traced: traced.filter(|_| lists.has_spare_slots(pixels(size))),
        })
    }

    /// The rays' cuts get coarser with distance from one eye, and know no clipping planes.
    fn tile_job(&self, frame: &mut Frame, camera: &Camera) -> Option<TileJob> {
        let (settings, rays) = (&self.settings, frame.rays.as_mut()?);
        let can_trace = self.kind == ViewKind::Color
            && !camera.is_orthographic()
            && settings.lod_camera.is_none()
            && settings.clip_planes.iter().all(Option::is_none);
        let request = TileRequest {
            view: &self.label,
            mode: settings.trace_tiles,
            camera,
            tau: settings.tau,
            has_traced: self.stats.counters.traced_tiles > 0,
        };
        can_trace.then(|| rays.tile_job(frame.gpu, &request))?
    }

    pub(super) fn pixel_words(&self) -> u32 {
        if self.keeps_ids { 2 } else { 1 }
    }

    /// The longest edge that compute draws in this frame.
    fn crossover_px(&self, frame: &mut Frame, traces: bool) -> f32 {
        match (self.settings.raster, self.settings.crossover_px) {
            (Raster::Hardware, _) => 0.0,
            (Raster::Compute, _) => f32::INFINITY,
            (Raster::Auto, Some(px)) => px,
            (Raster::Auto, None) => {
                let is_telling = self.kind == ViewKind::Color
                    && !traces
                    && self.stats.counters.triangles >= crossover::LEAST_TRIANGLES;
                let probe =
                    is_telling.then(|| frame.crossover.probe(frame.gpu.frame(), &self.label));
                frame.gpu.timer().enabled |= probe.flatten().is_some();
                probe.flatten().unwrap_or(frame.crossover.px())
            }
        }
    }

    fn choose_capacity(
        &mut self,
        gpu: &Gpu,
        demand: &Demand,
        size: UVec2,
    ) -> Result<(Capacity, u32), Error> {
        const LEAST_DEFAULT: u64 = 1 << 14;
        let binding_bytes = gpu.capabilities.binding_bytes;
        let (count, limit) = (demand.root_clusters, demand.most_roots(binding_bytes));
        if count > limit {
            return Err(Error::SceneTooLarge { what: "root clusters", count, limit });
        }
        let most = demand.most_capacity(binding_bytes);
        let most = most.min(self.settings.max_capacity.unwrap_or(u32::MAX)).max(1);
        // Shadow maps are large, and drawn coarser. Pages are not, and cull nothing that is hidden.
        let pixels_a_cluster = if self.kind == ViewKind::Color || demand.pages > 0 { 4 } else { 8 };
        let for_pixels = (pixels(size) / pixels_a_cluster).max(LEAST_DEFAULT) as u32;
        let least = self.settings.initial_capacity.unwrap_or(for_pixels).max(1);
        let capacity = self.capacity.get_or_insert(Capacity { clusters: least, tau_scale: 1.0 });
        capacity.clusters = capacity.clusters.max(least).min(most);
        Ok((*capacity, most))
    }

    fn sizes(&self, choices: &Choices, size: UVec2) -> Sizes {
        let size = if choices.is_picture { size } else { UVec2::ZERO };
        let tiles = pixels(size.map(|side| side.div_ceil(OVERLAP_TILE)));
        let layers = choices.layers;
        let usage = wgpu::TextureUsages::STORAGE_BINDING | wgpu::TextureUsages::TEXTURE_BINDING;
        let ids = TextureShape {
            format: wgpu::TextureFormat::R32Uint,
            size,
            layers: Some(layers + 1),
            usage,
        };
        let keeps_overdraw = self.counts_overdraw || choices.traced.is_some();
        Sizes {
            traced_pixels: choices.traced.as_ref().map(|_| TileJob::pixels_shape(size)),
            layer_keys: 4 * u64::from(layers) * pixels(size),
            layer_tails: if layers > 0 { 8 * pixels(size) } else { 0 },
            layer_ids: (layers > 0).then_some(ids),
            visibility: 4 * u64::from(self.pixel_words()) * pixels(size),
            work: choices.lists.bytes(),
            hiz: if choices.occlusion { 4 * u64::from(hiz::levels(size).1) } else { 0 },
            overdraw: if keeps_overdraw { 4 * (pixels(size) + tiles) } else { 0 },
            canvas: choices.demand.hardware.then_some(size),
        }
    }

    fn uniform(
        &self,
        frame: &Frame,
        camera: &Camera,
        last: Option<&Drawn>,
        choices: &Choices,
    ) -> ViewUniform {
        let (settings, bvh) = (&self.settings, frame.bvh);
        let previous = last.map_or(camera, |last| &last.picture.camera);
        let history = last.is_some_and(|last| last.has_history) && previous.size == camera.size;
        let hardware_only = choices.is_picture && settings.raster == Raster::Hardware;
        let raised =
            |tau: f32, scale: f32| if scale > 1.0 { tau.max(LEAST_TAU) * scale } else { tau };

        let mut uniform = ViewUniform::new(camera, previous, settings);
        uniform.set(flag::VIEW_HISTORY, choices.occlusion && history);
        uniform.set(flag::VIEW_CULLING, !self.switches.no_culling);
        uniform.set(flag::VIEW_FEW_BATCHES, choices.demand.has_few_batches());
        uniform.set(flag::VIEW_SHADOW, self.kind == ViewKind::Shadow);
        uniform.set(flag::VIEW_HARDWARE, choices.demand.hardware);
        uniform.set(flag::VIEW_HARDWARE_ONLY, hardware_only);
        uniform.pixel_words = self.pixel_words();
        uniform.ideal_tau = raised(settings.tau, choices.capacity.tau_scale);
        uniform.set_tau(raised(uniform.ideal_tau, frame.assets.tau_scale()));
        uniform.layers = choices.layers;
        uniform.set_hosted(&frame.hosted);
        // A decal may lie under the surface that it is on, by the error of both.
        let decal_px = if choices.layers > 0 { 2.0 * uniform.tau() + 1.0 } else { 0.0 };
        uniform.depth_slack = camera.depth_slack(decal_px);
        uniform.crossover_px = choices.crossover_px.min(f32::MAX);
        uniform.instance_count = bvh.instance_count;
        uniform.sorted_instances = bvh.sorted_instances;
        uniform.moved_instances = bvh.moved_instances;
        let sharers = if choices.pages.is_some() { 1 } else { bvh.totals.rows.max(1) };
        uniform.fallback_share = (u64::from(choices.capacity.clusters) / sharers) as u32;
        uniform.occluder_origin = choices.occluder.map_or(UVec2::ZERO, |it| it.origin);
        uniform.hardware_margin = raster::viewport_margin(camera.size, &frame.gpu.capabilities);
        uniform.lists = choices.lists.extents;
        uniform
    }

    fn record_passes(
        &mut self,
        frame: &Frame,
        encoder: &mut wgpu::CommandEncoder,
        size: UVec2,
        choices: &Choices,
    ) -> Result<(), Error> {
        let atomic64 = frame.gpu.capabilities.atomic64 && self.keeps_ids && !self.settings.portable;
        let buffers = &self.buffers;
        let canvas = buffers.canvas.as_ref().map(|it| &it.1).filter(|_| choices.demand.hardware);
        let traced = choices.traced.as_ref();
        let counts_overdraw = self.counts_overdraw || traced.is_some_and(|job| job.survey != 0);
        let plan = Plan {
            lists: choices.lists,
            last_counters: self.last_counters,
            tree_depth: frame.bvh.totals.tree_depth(),
            visibility_bytes: buffers.visibility.size(),
            is_empty: frame.bvh.totals.rows == 0,
            skips_batches: choices.demand.has_few_batches() || choices.pages.is_some(),
            masked: choices.demand.masked,
            blended: choices.layers > 0,
            compute: self.settings.raster != Raster::Hardware || !frame.hosted.is_empty(),
            hosted: &frame.hosted,
            hardware: canvas.zip(Some(&buffers.draws)),
            size,
            occlusion: choices.occlusion,
            needs_id_pass: self.keeps_ids && !atomic64,
            counts_overdraw,
            traced,
        };
        let owners: [&dyn Bind; 5] =
            [&choices.pages, buffers, frame.bvh, frame.assets, &choices.occluder];
        let mut recorder = frame.gpu.record(encoder, &owners);
        recorder.view = Some(&self.label);
        recorder.features = recorder.features
            | Features::ATOMIC64.when(atomic64)
            | Features::OVERDRAW.when(counts_overdraw);

        let occluder = choices.occluder.map(|occluder| occluder.depth);
        if occluder.is_some() && occluder != self.checked_occluder.as_ref() {
            frame.passes.hiz.check_occluder(&recorder)?;
        }
        self.checked_occluder = occluder.cloned();
        if counts_overdraw {
            // The tiles behind the pixels keep their class from frame to frame.
            recorder.encoder().clear_buffer(&buffers.overdraw, 0, Some(4 * pixels(size)));
        }
        if let Some(job) = choices.pages {
            frame.passes.draw_pages(&mut recorder, &plan, job);
        } else if choices.is_picture {
            frame.passes.draw(&mut recorder, &plan);
        } else {
            frame.passes.prefetch(&mut recorder, &plan);
        }
        Ok(())
    }
}

fn pixels(size: UVec2) -> u64 {
    u64::from(size.x) * u64::from(size.y)
}
