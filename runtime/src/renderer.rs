//! The entry point: assets, instances and the frame.

use crate::Error;
use crate::asset::{AssetEvent, AssetId, Assets};
use crate::gpu::{Bind, Features, FrameTimes, Gpu, Recorder, Spawn, Timestamps, Warming};
use crate::io::Executor;
use crate::pass::crossover::Crossover;
use crate::pass::hiz::Occluder;
use crate::pass::precision::Precision;
use crate::pass::rays::{RayScene, RaySettings};
use crate::pass::shade::{
    DebugView, DepthTarget, GBuffer, Hit, IdTarget, Job, Lighting, Pick, Program, ShadeError,
    ShadeState, ShaderDescriptor, Shading, Targets, WarmUp,
};
use crate::pass::shadow::Shadows;
use crate::pass::unshaded::{Requester, Unshaded};
use crate::pass::{Picture, VisibilityPasses};
use crate::scene::{Bvh, Camera, DepthOrder, InstanceId, InstanceOptions, Instances, ShaderId};
use crate::scene::{NodeRef, PlacedNode};
use crate::stream::StreamingDescriptor;
use crate::view::{Frame, Purpose, ShadowMaps, Snapshot, View, ViewDescriptor};
use glam::{DAffine3, DVec3, UVec2, Vec3};
use std::sync::Arc;
use std::task::Poll;
use wgpu::CommandEncoder;

/// Describes a [`Renderer`].
#[derive(Clone, Debug, Default)]
pub struct RendererDescriptor {
    /// Memory budgets and loading.
    pub streaming: StreamingDescriptor,
    /// Times each pass, on a device with `TIMESTAMP_QUERY`. See [`Renderer::take_timings`].
    pub timing: bool,
}

/// Draws virtual geometry with the host's device, into the host's encoders.
///
/// It never submits and never waits for the GPU. A frame is one call of [`Self::prepare`], then a
/// call of [`Self::rasterize`] for each view, each followed by whatever shading the host wants.
/// Submit a frame's encoders in that order, and before the next `prepare`.
pub struct Renderer {
    assets: Assets,
    instances: Instances,
    bvh: Bvh,
    passes: VisibilityPasses,
    crossover: Crossover,
    precision: Precision,
    shading: Shading,
    unshaded: Unshaded,
    rays: Option<Box<RayScene>>,
    gpu: Gpu,
    spawn: Spawn,
    has_threads: bool,
    /// How many threads may compile pipelines that no frame has needed yet.
    compilers: usize,
    timing: bool,
    views_created: u32,
    prefetch_view: Option<Box<View>>,
}

impl Renderer {
    /// Makes a renderer with no assets. Any device with wgpu's default limits will do; see
    /// [`wanted_features`](crate::wanted_features) for a faster one.
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        descriptor: &RendererDescriptor,
    ) -> Self {
        Self::on(Gpu::new(device, queue, None), descriptor)
    }

    /// As [`Self::new`], with a cache that every pipeline goes through. Save its data once
    /// pipelines have been compiled, and the next run compiles sooner.
    pub fn with_pipeline_cache(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        descriptor: &RendererDescriptor,
        cache: &wgpu::PipelineCache,
    ) -> Self {
        Self::on(Gpu::new(device, queue, Some(cache)), descriptor)
    }

    fn on(gpu: Gpu, descriptor: &RendererDescriptor) -> Self {
        let can_measure = gpu.timer().is_available();
        let assets = Assets::new(&gpu, &descriptor.streaming);
        let (spawner, has_threads) =
            (assets.spawner(), descriptor.streaming.executor == Executor::Threads);
        // A software driver would compile on the very cores that draw.
        let compiles_ahead = has_threads && !gpu.capabilities.is_cpu;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let renderer = Self {
            assets,
            spawn: Arc::new(move |chore| spawner.spawn(chore)),
            has_threads,
            compilers: if compiles_ahead { (cores / 2).clamp(1, 6) } else { 0 },
            instances: Instances::new(gpu.id),
            bvh: Bvh::new(&gpu),
            passes: VisibilityPasses::new(&gpu),
            crossover: Crossover::for_device(&gpu.device.adapter_info(), can_measure),
            precision: Precision::new(&gpu),
            shading: Shading::new(&gpu),
            unshaded: Unshaded::new(&gpu),
            rays: None,
            gpu,
            timing: descriptor.timing,
            views_created: 0,
            prefetch_view: None,
        };
        renderer.compile_ahead();
        renderer
    }

    /// Starts to compile every pipeline that views with the usual settings can need, for any scene,
    /// and those that shade the given targets with the shaders made so far. Once the result is done,
    /// no frame waits for a compiler.
    ///
    /// Without this call the same happens in the background, where there are threads and a GPU, and
    /// a frame waits only for a pipeline that it reaches first.
    ///
    /// ```no_run
    /// # async fn load(vgeo: &mut vgeo::Renderer, targets: vgeo::shade::Targets<'_>) -> Result<(), vgeo::shade::ShadeError> {
    /// vgeo.warm_up(&vgeo::shade::WarmUp { lit: &[targets], ..Default::default() })?.await;
    /// # Ok(()) }
    /// ```
    pub fn warm_up(&mut self, calls: &WarmUp) -> Result<Warming, ShadeError> {
        if calls.shadows {
            self.passes.shadows(&self.gpu, self.assets.features());
        }
        let features = self.assets.features() | Features::SHADOWED.when(calls.shadows);
        for job in calls.jobs() {
            for order in [DepthOrder::Forward, DepthOrder::Reversed] {
                self.shading.expect(&self.gpu, &job, features, order)?;
            }
        }
        Ok(self.gpu.compiler.backlog.warm_up(self.usual_features(), &self.spawn, self.has_threads))
    }

    /// How many pipelines the host's calls have had to compile, or wait for.
    pub fn compile_stalls(&self) -> u32 {
        self.gpu.compiler.backlog.stalls()
    }

    /// The open assets, and the figures of streaming.
    pub fn assets(&self) -> &Assets {
        &self.assets
    }

    /// Opens, reloads and unloads assets, and changes budgets.
    pub fn assets_mut(&mut self) -> &mut Assets {
        &mut self.assets
    }

    /// Places the whole scene of an asset. It shows from the frame in which the asset is ready, and
    /// follows its reloads.
    pub fn place(&mut self, asset: AssetId, transform: DAffine3) -> Result<InstanceId, Error> {
        self.instances.place(&self.assets, asset, None, transform)
    }

    /// Places the first node named `part`, with the nodes below it. The part keeps the rotation and
    /// scale that it has in the asset, and its own origin goes to the transform's.
    ///
    /// A wrong name is an error once the asset's tables have been read, which [`Assets::wait`]
    /// waits for. Before that it places nothing, and is an [`AssetEvent::Fault`] when they arrive.
    pub fn place_part(
        &mut self,
        asset: AssetId,
        part: &str,
        transform: DAffine3,
    ) -> Result<InstanceId, Error> {
        self.instances.place(&self.assets, asset, Some(part), transform)
    }

    /// Takes an instance out of the scene.
    pub fn remove(&mut self, instance: InstanceId) -> Result<(), Error> {
        self.instances.remove(instance)
    }

    /// Where an instance is.
    pub fn transform(&self, instance: InstanceId) -> Result<DAffine3, Error> {
        self.instances.transform(instance)
    }

    /// Moves an instance. The transform may mirror, stretch and shear.
    pub fn set_transform(
        &mut self,
        instance: InstanceId,
        transform: DAffine3,
    ) -> Result<(), Error> {
        self.instances.set_transform(instance, transform)
    }

    /// How an instance is drawn.
    pub fn options(&self, instance: InstanceId) -> Result<InstanceOptions, Error> {
        self.instances.options(instance)
    }

    /// Changes how an instance is drawn.
    pub fn set_options(
        &mut self,
        instance: InstanceId,
        options: InstanceOptions,
    ) -> Result<(), Error> {
        self.instances.set_options(&self.assets, instance, options)
    }

    /// The nodes of an instance's asset, as they are in its file. A parent comes before its children.
    pub fn nodes(&self, instance: InstanceId) -> Result<&[vgeo_format::Node], Error> {
        Ok(&self.instances.tables(&self.assets, instance)?.nodes)
    }

    /// One node of an instance, by its index or its path, to move, hide or give options to. Other
    /// instances of the asset stay as they are.
    ///
    /// ```no_run
    /// # use vgeo::glam::DAffine3;
    /// # fn open(vgeo: &mut vgeo::Renderer, house: vgeo::InstanceId) -> Result<(), vgeo::Error> {
    /// let mut door = vgeo.node(house, "Kitchen/Door")?;
    /// door.set_transform(door.transform() * DAffine3::from_rotation_y(1.2))?;
    /// vgeo.node(house, 17)?.set_visible(false);
    /// # Ok(()) }
    /// ```
    pub fn node<'a>(
        &mut self,
        instance: InstanceId,
        node: impl Into<NodeRef<'a>>,
    ) -> Result<PlacedNode<'_>, Error> {
        PlacedNode::new(&mut self.instances, &self.assets, instance, node.into())
    }

    /// The source triangles of all enabled instances whose assets are ready.
    pub fn scene_triangles(&self) -> u64 {
        self.instances.triangles
    }

    /// Makes a view. It takes no memory to speak of until it is drawn.
    pub fn create_view(&mut self, descriptor: &ViewDescriptor) -> View {
        self.views_created += 1;
        let label = match descriptor.label.as_str() {
            "" => format!("view {}", self.views_created).into(),
            label => label.into(),
        };
        View::new(&self.gpu, label, descriptor)
    }

    /// Begins a frame: streams pages, and uploads the changes to instances made since the last one.
    /// Returns what happened to assets.
    pub fn prepare(&mut self, encoder: &mut CommandEncoder) -> Vec<AssetEvent> {
        self.gpu.begin_frame(encoder, |times| {
            self.crossover.observe(times);
            self.rays.iter_mut().for_each(|rays| rays.observe(times));
        });
        self.gpu.timer().enabled = self.timing;

        self.compile_ahead();

        let mut events = self.assets.prepare(encoder);
        let faults = events.iter().flat_map(|event| self.instances.follow(&self.assets, event));
        events.append(&mut faults.collect());
        let goes_on = self.instances.open(Bvh::room(&self.gpu), self.assets.is_loading());
        if goes_on || !self.instances.rows.updates.is_empty() {
            self.assets.note_change();
        }
        if let Some(rays) = &mut self.rays {
            rays.follow(&self.instances.rows.updates);
        }
        self.bvh.update(&self.gpu, encoder, &self.assets, &mut self.instances);
        events
    }

    /// Culls the scene and draws it into the view's visibility buffer, once a frame for each view.
    pub fn rasterize(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        camera: &Camera,
    ) -> Result<(), Error> {
        self.draw_picture(encoder, view, camera, None)
    }

    /// As [`Self::rasterize`], and also culls what the host's own depth hides.
    pub fn rasterize_behind(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        camera: &Camera,
        occluder: &Occluder,
    ) -> Result<(), Error> {
        self.draw_picture(encoder, view, camera, Some(occluder))
    }

    /// Asks for the pages that `camera` will need at threshold `tau`, and draws nothing. Call it once
    /// in each of the frames before a cut or a teleport.
    pub fn prefetch(
        &mut self,
        encoder: &mut CommandEncoder,
        camera: &Camera,
        tau: f32,
    ) -> Result<(), Error> {
        let new_view = || View::new(&self.gpu, "prefetch".into(), &Default::default()).into();
        let mut view = self.prefetch_view.take().unwrap_or_else(new_view);
        view.settings.tau = tau;
        let result = view.record(self.frame(), encoder, camera, Purpose::Prefetch);
        if result.is_ok() {
            view.report_sight(&mut self.instances, camera, Purpose::Prefetch);
        }
        self.prefetch_view = Some(view);
        result
    }

    /// Draws the scene, lit, into the host's targets: [`Self::rasterize`], then [`Self::shade_lit`].
    ///
    /// ```no_run
    /// use vgeo::glam::{DAffine3, Mat4};
    /// use vgeo::shade::{Lighting, Targets};
    /// use vgeo::{Camera, Renderer, wgpu};
    /// # fn host(device: wgpu::Device, queue: wgpu::Queue, mut encoder: wgpu::CommandEncoder,
    /// #     [color_view, depth_view]: [wgpu::TextureView; 2], [view_matrix, projection]: [Mat4; 2],
    /// #     [width, height]: [u32; 2], resolve: Option<&wgpu::TextureView>,
    /// # ) -> Result<(), Box<dyn std::error::Error>> {
    ///
    /// // Once.
    /// let mut vgeo = Renderer::new(&device, &queue, &Default::default());
    /// let statue = vgeo.assets_mut().open_cooked("cache", "statue.glb")?;
    /// vgeo.place(statue, DAffine3::IDENTITY)?;
    /// let mut view = vgeo.create_view(&Default::default());
    ///
    /// // Each frame, after the host's own opaque meshes.
    /// let camera = Camera::from_matrices(view_matrix, projection, [width, height]);
    /// // With MSAA, pass the multisampled views, and `Some(&surface_view)` as `resolve`.
    /// let targets = Targets { resolve, ..Targets::new(&color_view, &depth_view) };
    /// vgeo.prepare(&mut encoder);
    /// vgeo.draw_lit(&mut encoder, &mut view, &camera, &targets, &Lighting::default())?;
    /// # Ok(()) }
    /// ```
    pub fn draw_lit(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        camera: &Camera,
        targets: &Targets,
        lighting: &Lighting,
    ) -> Result<(), ShadeError> {
        self.rasterize(encoder, view, camera)?;
        self.shade_lit(encoder, view, targets, lighting)
    }

    /// Lights what a view has rasterized in this frame, with glTF's metallic-roughness model, and
    /// lays its blended surfaces over that.
    ///
    /// With [`View::shadows`] the sun casts shadows. It draws them, unless [`Self::draw_shadows`] has.
    pub fn shade_lit(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        targets: &Targets,
        lighting: &Lighting,
    ) -> Result<(), ShadeError> {
        if view.shadows.is_some() && ShadowMaps::drawn_in(&view.shadow_maps, &self.gpu).is_none() {
            let to_sun = lighting.to_sun.try_normalize().filter(|_| lighting.sun != Vec3::ZERO);
            self.draw_shadows(encoder, view, &Shadows { to_sun, ..Default::default() })?;
        }
        self.shade(encoder, view, Program::Lit, |_, _| Job::lit(targets, lighting))
    }

    /// Brings the [shadow maps](crate::shadow) of a view up to date, for what it has rasterized in
    /// this frame. The view needs [`View::shadows`]. Call it at most once a frame, before any lighting.
    pub fn draw_shadows(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        shadows: &Shadows,
    ) -> Result<(), ShadeError> {
        let picture = view.picture_for(&self.gpu, Program::Lit)?;
        Ok(view.record_shadows(self.frame(), encoder, picture, shadows)?)
    }

    /// Lays the blended surfaces that a view has rasterized in this frame over the host's lit colour.
    /// A deferred host calls it after its own lighting; [`Self::shade_lit`] includes it.
    ///
    /// Depth is tested and not written, and `targets.clear` is ignored. With `shader`, that material
    /// shader serves every blended surface in place of its instance's: one that sets `vgeo_point.sun`
    /// from the host's shadow map, say. That comes shadowed already if [`Self::draw_shadows`] has
    /// been called. In a scene with no blended material it records nothing.
    pub fn shade_blended(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        targets: &Targets,
        lighting: &Lighting,
        shader: Option<ShaderId>,
    ) -> Result<(), ShadeError> {
        self.shade(encoder, view, Program::Layers, |_, _| Job::blended(targets, lighting, shader))
    }

    /// Writes the opaque surfaces that a view has rasterized in this frame into the host's G-buffer.
    /// [`Self::shade_blended`] draws the others.
    pub fn write_gbuffer(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        gbuffer: &GBuffer,
    ) -> Result<(), ShadeError> {
        self.shade(encoder, view, Program::GBuffer, |picture, state| {
            Job::gbuffer(gbuffer, picture, state)
        })
    }

    /// Writes the depth that a view has rasterized in this frame.
    pub fn write_depth(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        target: &DepthTarget,
    ) -> Result<(), ShadeError> {
        self.shade(encoder, view, Program::Depth, |_, _| Job::depth(target))
    }

    /// Writes a light's view into a shadow map, for a picture that `seen_by` draws.
    ///
    /// The two views draw different cuts of the same surface, which would shadow each other. So
    /// depth is pushed away from the light by the error of both, and by what a 2×2 filter needs on
    /// a slope: the host needs no bias for our surfaces. `seen_by` counts as it was last rasterized,
    /// so rasterize it first.
    pub fn write_shadow(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        target: &DepthTarget,
        seen_by: &View,
    ) -> Result<(), ShadeError> {
        seen_by.check_renderer(&self.gpu)?;
        let seen = seen_by.last_picture();
        self.shade(encoder, view, Program::Depth, |light, _| Job::shadow(target, light, seen))
    }

    /// Writes which instance and node each pixel shows, of what a view has rasterized in this frame.
    pub fn write_ids(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        target: &IdTarget,
    ) -> Result<(), ShadeError> {
        self.shade(encoder, view, Program::Ids, |_, _| Job::ids(target))
    }

    /// The instance that has an [`InstanceId::number`] now.
    pub fn instance_numbered(&self, number: u32) -> Option<InstanceId> {
        self.instances.numbered(number)
    }

    /// Shows what a view has rasterized in this frame as a debug view. Its colours match the legend
    /// in an sRGB target, or with [`Targets::encode_srgb`].
    pub fn shade_debug(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        debug: DebugView,
        targets: &Targets,
    ) -> Result<(), ShadeError> {
        self.shade(encoder, view, debug.program(), |_, _| Job::debug(debug, targets))
    }

    /// Asks what a view has rasterized at a pixel of its viewport in this frame. The host's own
    /// meshes do not hide anything from it.
    ///
    /// It sees through glass, and through blended surfaces that cover no more than half of a pixel,
    /// unless nothing is behind them.
    pub fn pick(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        pixel: UVec2,
    ) -> Result<Pick, ShadeError> {
        self.ask(encoder, view, pixel, false)
    }

    /// As [`Self::pick`], but it stops at the nearest surface, however clear that is.
    pub fn pick_nearest(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        pixel: UVec2,
    ) -> Result<Pick, ShadeError> {
        self.ask(encoder, view, pixel, true)
    }

    /// The answer to a [`Self::pick`] of this renderer; `None` where nothing was drawn. It is pending until the GPU
    /// has run that frame, and the host has submitted again or polled its device.
    pub fn picked(&self, pick: &Pick) -> Poll<Option<Hit>> {
        pick.answer(&self.gpu, &self.instances, &self.assets)
    }

    /// Compiles a material shader. It serves lit colour and the G-buffer alike.
    ///
    /// Pixels are sorted by shader, so each costs a dispatch and its own pixels. One that moves
    /// vertices or discards pixels also takes part in raster; see [`ShaderDescriptor`].
    pub fn create_shader(&mut self, descriptor: &ShaderDescriptor) -> Result<ShaderId, ShadeError> {
        self.shading.materials.create(self.assets.features(), descriptor)
    }

    /// Shades every instance that names no shader with this one, in the views that are rasterized from
    /// now on. `ShaderId::default()` brings back the built-in one.
    ///
    /// This is the place for the host's own forward lighting; see [`Lighting::NONE`].
    pub fn set_default_shader(&mut self, id: ShaderId) -> Result<(), ShadeError> {
        self.shading.materials.set_default(id)
    }

    /// Gives a shader new source and bindings, as after an edit. On an error the old ones stay.
    pub fn replace_shader(
        &mut self,
        id: ShaderId,
        descriptor: &ShaderDescriptor,
    ) -> Result<(), ShadeError> {
        self.shading.materials.replace(self.assets.features(), id, descriptor)
    }

    /// Gives a shader another bind group of the layout that it was made with.
    pub fn set_shader_bindings(
        &mut self,
        id: ShaderId,
        group: &wgpu::BindGroup,
    ) -> Result<(), ShadeError> {
        self.shading.materials.set_bindings(id, group)
    }

    /// Turns [rays](crate::rays) on, from the next [`Self::prepare`], or off. Other settings start afresh.
    pub fn set_rays(&mut self, settings: Option<RaySettings>) -> Result<(), Error> {
        if settings != self.rays.as_ref().map(|rays| rays.settings()) {
            let new = settings.map(|settings| RayScene::new(&self.gpu, &self.assets, settings));
            self.rays = new.transpose()?.map(Box::new);
            if self.rays.is_some() {
                self.instances.rewrite_all_rows();
            }
        }
        Ok(())
    }

    /// Brings what rays can hit up to date with the scene, and with an eye that sets the detail. Call it
    /// once a frame, after [`Self::prepare`] and before any pass that traces. It returns the bind group
    /// for this frame's passes, or `None` while rays are off. The views that are rasterized after it may
    /// [trace their dense tiles](crate::rays::TileTracing).
    pub fn update_rays(
        &mut self,
        encoder: &mut CommandEncoder,
        eye: DVec3,
    ) -> Result<Option<wgpu::BindGroup>, Error> {
        let Self { rays, gpu, assets, bvh, .. } = self;
        rays.as_mut().map(|rays| rays.update(gpu, encoder, assets, bvh, eye)).transpose()
    }

    /// The group of this frame's [`Self::update_rays`], for a layout that wgpu has derived from a shader.
    /// That shader must trace, and call `vgeo_hit_surface`, or its layout lacks some of the bindings.
    pub fn bind_rays(&self, layout: &wgpu::BindGroupLayout) -> Option<wgpu::BindGroup> {
        Some(self.rays.as_ref()?.bind(&self.gpu, &self.assets, &self.bvh, layout))
    }

    /// The rays' layout and figures, while they are on.
    pub fn rays(&self) -> Option<&RayScene> {
        self.rays.as_deref()
    }

    /// Starts to copy out the frame that `view` has just drawn, if it drew one. This is for tests
    /// and tools: it copies many megabytes.
    pub fn snapshot(&self, encoder: &mut CommandEncoder, view: &View) -> Option<Snapshot> {
        Snapshot::new(&self.gpu, encoder, &self.assets, view)
    }

    /// The longest edge, in pixels, that the compute rasterizer keeps in views that set none.
    /// Infinite where it draws everything.
    pub fn crossover_px(&self) -> f32 {
        self.crossover.px()
    }

    /// Whether the crossover may still change. It is measured in some twenty frames of a view that
    /// draws at least 50,000 triangles, on a device with `TIMESTAMP_QUERY`.
    pub fn is_measuring_crossover(&self) -> bool {
        self.crossover.is_measuring()
    }

    /// Turns the timing of passes on or off, from the next frame.
    pub fn set_timing(&mut self, timing: bool) {
        self.timing = timing;
    }

    /// Queries that add one of the host's own passes to this frame's timings, while timing is on.
    pub fn timestamps(&mut self, name: &'static str) -> Option<Timestamps> {
        self.timing.then(|| self.gpu.timer().pass(None, name))?
    }

    /// The times of the frames that have come back since the last call, oldest first.
    pub fn take_timings(&mut self) -> Vec<FrameTimes> {
        self.gpu.timer().take()
    }

    /// Those of a colour view, and of a shadow view.
    fn usual_features(&self) -> [Features; 2] {
        [
            self.assets.features() | Features::ATOMIC64.when(self.gpu.capabilities.atomic64),
            self.assets.features(),
        ]
    }

    fn compile_ahead(&self) {
        self.gpu.compiler.backlog.work_through(self.usual_features(), self.compilers, &self.spawn);
    }

    fn frame(&mut self) -> Frame<'_> {
        let Self { gpu, assets, bvh, passes, crossover, precision, rays, .. } = self;
        let hosted = self.shading.materials.hosted(&bvh.totals.shaders);
        Frame { gpu, assets, bvh, passes, crossover, precision, hosted, rays: rays.as_deref_mut() }
    }

    fn ask(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        pixel: UVec2,
        nearest: bool,
    ) -> Result<Pick, ShadeError> {
        let rows_added = self.bvh.rows_added;
        let pick =
            self.on_picture(encoder, view, Program::Lit, |shading, recorder, state, picture| {
                shading.picker.ask(recorder, state, picture, pixel, nearest, rows_added)
            });
        Ok(pick?.unwrap_or(Pick::NOTHING))
    }

    fn draw_picture(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        camera: &Camera,
        occluder: Option<&Occluder>,
    ) -> Result<(), Error> {
        view.record(self.frame(), encoder, camera, Purpose::Picture(occluder))?;
        view.report_sight(&mut self.instances, camera, Purpose::Picture(occluder));
        let last = view.requester;
        view.requester = last.next();
        if view.requester == Requester::StandIn
            && self.assets.has_textures()
            && let Ok(Some(picture)) = view.picture_for(&self.gpu, Program::Lit)
        {
            let owners: [&dyn Bind; 3] = [&view.buffers, &self.bvh, &self.assets];
            let mut recorder = self.gpu.record(encoder, &owners);
            recorder.view = Some(&view.label);
            self.unshaded.request_tiles(&mut recorder, picture.camera.size);
            drop(recorder);
            if last == Requester::Nobody {
                self.assets.note_change();
            }
        }
        Ok(())
    }

    fn shade<'a>(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        program: Program,
        job: impl FnOnce(&Picture, &mut ShadeState) -> Job<'a>,
    ) -> Result<(), ShadeError> {
        let shaded =
            self.on_picture(encoder, view, program, |shading, recorder, state, picture| {
                let job = job(picture, state);
                shading.shade(recorder, state, picture, job)
            });
        if !matches!(program, Program::Depth | Program::Ids) {
            view.requester = Requester::Shading;
        }
        shaded.map(drop)
    }

    /// Lends `record` what a view has rasterized in this frame, unless that has no pixels.
    fn on_picture<T>(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        program: Program,
        record: impl FnOnce(
            &mut Shading,
            &mut Recorder,
            &mut ShadeState,
            &Picture,
        ) -> Result<T, ShadeError>,
    ) -> Result<Option<T>, ShadeError> {
        let Some(picture) = view.picture_for(&self.gpu, program)? else { return Ok(None) };
        let shadows = ShadowMaps::drawn_in(&view.shadow_maps, &self.gpu);
        let owners: [&dyn Bind; 4] = [&view.buffers, &self.bvh, &self.assets, &shadows];
        let mut recorder = self.gpu.record(encoder, &owners);
        recorder.view = Some(&view.label);
        record(&mut self.shading, &mut recorder, &mut view.shading, &picture).map(Some)
    }
}

#[cfg(test)]
mod tests;
