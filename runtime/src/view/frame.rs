//! One frame of a view: sizes its buffers, then records culling and raster.

use super::buffers::Sizes;
use super::capacity::Capacity;
use super::uniform::{self, ViewUniform};
use super::{Drawn, Raster, Sent, View, ViewKind};
use crate::pass::lists::{Demand, ListLayout, RawCounters};
use crate::pass::{Recorder, Stage, crossover, cull, hiz, raster, section};
use crate::scene::Bvh;
use crate::{Camera, Error, Occluder, Renderer};
use glam::UVec2;
use vgeo_shaders::visibility::{Kernel, OccluderKind, Output};

/// Twice the rasterizers' guard band.
const MOST_PIXELS_A_SIDE: u32 = 16_384;
/// The side of a tile of the overlap counts.
const OVERLAP_TILE: u32 = 16;
/// What the threshold starts from when pressure must raise one of zero.
const LEAST_TAU: f32 = 1e-6;

#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    Picture(Option<&'a Occluder<'a>>),
    /// Culls only, for the pages that it asks for.
    Prefetch,
}

/// What the passes need to know of a frame.
pub(crate) struct Plan<'a> {
    pub lists: ListLayout,
    pub last_counters: RawCounters,
    pub tree_depth: u32,
    pub visibility_bytes: u64,
    pub output: Output,
    pub masked: bool,
    pub compute: bool,
    /// The attachment and the indirect draws, if any cluster may go to the hardware.
    pub hardware: Option<(&'a wgpu::TextureView, &'a wgpu::Buffer)>,
    pub size: UVec2,
    /// What the Hi-Z buffer is built from, if occlusion is tested.
    occlusion: Option<OccluderKind>,
    needs_id_pass: bool,
}

/// The frame, in the order in which it runs.
fn draw(recorder: &mut Recorder, plan: &Plan) {
    recorder.section(section::CULL);
    cull::clear(recorder, plan);
    cull::traverse(recorder, plan, Stage::FIRST);
    recorder.section(section::RASTER);
    raster::draw(recorder, plan, Stage::FIRST);
    if let Some(occluder) = plan.occlusion {
        // The next frame's first phase reads this too: by then all that shows is drawn before it.
        recorder.section(section::HIZ);
        hiz::build(recorder, plan.size, occluder);
    }
    recorder.section(section::RETEST);
    if plan.occlusion.is_some() {
        cull::traverse(recorder, plan, Stage::SECOND);
    }
    cull::fall_back(recorder, plan);
    recorder.section(section::RASTER_RETESTED);
    raster::draw(recorder, plan, Stage::SECOND);
    if plan.needs_id_pass {
        recorder.section(section::RASTER_IDS);
        raster::draw(recorder, plan, Stage::IDS);
    }
    if plan.output.count_overdraw {
        let groups = plan.size.map(|side| side.div_ceil(8 * OVERLAP_TILE));
        recorder.dispatch_2d(Kernel::ClassifyTiles, Stage::FIRST, groups);
    }
}

impl View {
    pub(crate) fn record(
        &mut self,
        renderer: &mut Renderer,
        encoder: &mut wgpu::CommandEncoder,
        camera: &Camera,
        purpose: Purpose,
    ) -> Result<(), Error> {
        self.collect_counters();
        let last = self.drawn.take();
        if camera.size.min_element() == 0 {
            self.is_settled = true;
            return Ok(());
        }
        self.check(renderer, camera)?;
        let settings = self.settings;
        let (is_picture, occluder) = match purpose {
            Purpose::Picture(occluder) => (true, occluder),
            Purpose::Prefetch => (false, None),
        };
        let occluder_kind = occluder.map_or(Ok(OccluderKind::None), |it| it.kind(camera.size))?;
        let occlusion =
            is_picture && settings.occlusion && settings.culling && settings.cull_camera.is_none();
        let crossover_px = if is_picture { self.crossover_px(renderer) } else { f32::INFINITY };
        let totals = renderer.bvh.totals;
        let honours_locks = settings.raster == Raster::Auto && totals.locked_to_hardware > 0;
        let demand = Demand {
            instances: renderer.bvh.instance_count,
            root_clusters: totals.root_clusters,
            masked: totals.masked > 0,
            hardware: is_picture && (crossover_px.is_finite() || honours_locks),
        };
        let (capacity, most_capacity) = self.choose_capacity(renderer, &demand, camera.size)?;
        let lists = ListLayout::new(&demand, capacity.clusters);
        let sizes =
            self.sizes(&lists, if is_picture { camera.size } else { UVec2::ZERO }, occlusion);
        let Renderer { gpu, assets, bvh, frame, .. } = renderer;
        self.frame = *frame;
        self.buffers.fit(&gpu.device, sizes, gpu.capabilities.binding_bytes);
        self.buffers.set_occluder(occluder.map(|it| it.depth));
        if demand.hardware {
            self.buffers.fit_canvas(&gpu.device, camera.size);
        }

        if !last.is_some_and(|last| last.settings == settings && last.camera.is_still(camera)) {
            assets.note_change();
        }
        let raised =
            |tau: f32, scale: f32| if scale > 1.0 { tau.max(LEAST_TAU) * scale } else { tau };
        let mut uniform =
            ViewUniform::new(camera, &last.map_or(*camera, |it| it.camera), &settings);
        let history = last.is_some_and(|last| last.has_history && last.camera.size == camera.size);
        uniform.set(uniform::HISTORY, occlusion && history);
        uniform.set(uniform::SHADOW, self.kind == ViewKind::Shadow);
        uniform.set(uniform::HARDWARE, demand.hardware);
        uniform.set(uniform::HARDWARE_ONLY, is_picture && settings.raster == Raster::Hardware);
        uniform.pixel_words = self.pixel_words();
        uniform.ideal_tau = raised(settings.tau, capacity.tau_scale);
        uniform.tau = raised(uniform.ideal_tau, assets.tau_scale());
        uniform.crossover_px = crossover_px.min(f32::MAX);
        uniform.instance_count = bvh.instance_count;
        uniform.sorted_instances = bvh.sorted_instances;
        uniform.moved_instances = bvh.moved_instances;
        uniform.fallback_share = (u64::from(capacity.clusters) / totals.rows.max(1)) as u32;
        uniform.occluder_origin = occluder.map_or(UVec2::ZERO, |it| it.origin);
        uniform.hardware_margin = raster::viewport_margin(camera.size, &gpu.capabilities);
        uniform.lists = lists.extents;
        gpu.queue.write_buffer(&self.buffers.uniform, 0, bytemuck::bytes_of(&uniform));

        let is_color = self.kind == ViewKind::Color;
        let atomic64 = gpu.capabilities.atomic64 && is_color && !settings.portable;
        let buffers = &self.buffers;
        let plan = Plan {
            lists,
            last_counters: self.last_counters,
            tree_depth: totals.tree_depth(),
            visibility_bytes: sizes.visibility,
            output: Output { atomic64, count_overdraw: self.diagnostics },
            masked: demand.masked,
            compute: settings.raster != Raster::Hardware,
            hardware: buffers.canvas.as_ref().filter(|_| demand.hardware).zip(Some(&buffers.draws)),
            size: camera.size,
            occlusion: occlusion.then_some(occluder_kind),
            needs_id_pass: is_color && !atomic64,
        };
        if self.diagnostics {
            // The tiles behind the pixels keep their class from frame to frame.
            encoder.clear_buffer(&buffers.overdraw, 0, Some(4 * pixels(camera.size)));
        }
        self.bind_groups.keep_while([assets.generation(), bvh.generation, buffers.generation]);
        {
            let resources = |number| {
                let scene = || bvh.binding(number).map(wgpu::Buffer::as_entire_binding);
                buffers.binding(number).or_else(scene).unwrap_or_else(|| assets.binding(number))
            };
            let groups = &mut self.bind_groups;
            let mut recorder = Recorder::new(gpu, encoder, assets, groups, &resources, &self.label);
            if is_picture {
                draw(&mut recorder, &plan);
            } else {
                recorder.section(section::PREFETCH);
                cull::clear(&mut recorder, &plan);
                cull::traverse(&mut recorder, &plan, Stage::FIRST);
            }
        }

        let root_clusters = demand.root_clusters;
        let sent = Sent { frame: *frame, capacity, most_capacity, root_clusters };
        self.readbacks.request(&gpu.device, encoder, &buffers.work, sent);
        self.drawn = Some(Drawn {
            frame: *frame,
            camera: *camera,
            settings,
            tau: uniform.tau,
            diagnostics: self.diagnostics,
            has_history: occlusion,
            lists,
        });
        Ok(())
    }

    fn check(&self, renderer: &Renderer, camera: &Camera) -> Result<(), Error> {
        if self.frame == renderer.frame {
            return Err(Error::NotPrepared(self.label.to_string()));
        }
        if !(0.0..f32::INFINITY).contains(&self.settings.tau) {
            return Err(Error::InvalidThreshold(self.label.to_string()));
        }
        let others = [&self.settings.cull_camera, &self.settings.lod_camera];
        others.into_iter().flatten().chain([camera]).try_for_each(Camera::check)?;

        let capabilities = renderer.gpu.capabilities;
        // The Hi-Z buffer takes a third more than a word a pixel.
        let pixel_bytes = (4 * u64::from(self.pixel_words())).max(6);
        if camera.size.max_element() > MOST_PIXELS_A_SIDE.min(capabilities.texture_side)
            || pixels(camera.size) * pixel_bytes > capabilities.binding_bytes
        {
            return Err(Error::ViewTooLarge { width: camera.size.x, height: camera.size.y });
        }
        let (count, limit) = (renderer.instances.rows.len().into(), Bvh::most_rows(&renderer.gpu));
        if count > limit {
            return Err(Error::SceneTooLarge { what: "placed meshes", count, limit });
        }
        Ok(())
    }

    fn pixel_words(&self) -> u32 {
        if self.kind == ViewKind::Color { 2 } else { 1 }
    }

    /// The longest edge that compute draws in this frame.
    fn crossover_px(&self, renderer: &mut Renderer) -> f32 {
        match (self.settings.raster, self.settings.crossover_px) {
            (Raster::Hardware, _) => 0.0,
            (Raster::Compute, _) => f32::INFINITY,
            (Raster::Auto, Some(px)) => px,
            (Raster::Auto, None) => {
                let is_telling = self.kind == ViewKind::Color
                    && self.stats.counters.triangles >= crossover::LEAST_TRIANGLES;
                let probe =
                    is_telling.then(|| renderer.crossover.probe(renderer.frame, &self.label));
                renderer.gpu.timer.enabled |= probe.flatten().is_some();
                probe.flatten().unwrap_or(renderer.crossover.px())
            }
        }
    }

    /// This frame's capacity, and the greatest that the scene leaves room for.
    fn choose_capacity(
        &mut self,
        renderer: &Renderer,
        demand: &Demand,
        size: UVec2,
    ) -> Result<(Capacity, u32), Error> {
        const LEAST_DEFAULT: u64 = 1 << 14;
        let binding_bytes = renderer.gpu.capabilities.binding_bytes;
        let (count, limit) = (demand.root_clusters, demand.most_roots(binding_bytes));
        if count > limit {
            return Err(Error::SceneTooLarge { what: "root clusters", count, limit });
        }
        let most = demand.most_capacity(binding_bytes);
        let most = most.min(self.settings.max_capacity.unwrap_or(u32::MAX)).max(1);
        // Shadow maps are large, and drawn coarser.
        let pixels_a_cluster = if self.kind == ViewKind::Color { 4 } else { 8 };
        let for_pixels = (pixels(size) / pixels_a_cluster).max(LEAST_DEFAULT) as u32;
        let least = self.settings.initial_capacity.unwrap_or(for_pixels).max(1);
        let capacity = self.capacity.get_or_insert(Capacity { clusters: least, tau_scale: 1.0 });
        capacity.clusters = capacity.clusters.max(least).min(most);
        Ok((*capacity, most))
    }

    fn sizes(&self, lists: &ListLayout, size: UVec2, occlusion: bool) -> Sizes {
        let tiles = pixels(size.map(|side| side.div_ceil(OVERLAP_TILE)));
        Sizes {
            visibility: 4 * u64::from(self.pixel_words()) * pixels(size),
            work: lists.bytes(),
            hiz: if occlusion { 4 * u64::from(hiz::levels(size).1) } else { 0 },
            overdraw: if self.diagnostics { 4 * (pixels(size) + tiles) } else { 0 },
        }
    }
}

fn pixels(size: UVec2) -> u64 {
    u64::from(size.x) * u64::from(size.y)
}
