//! The entry point: assets, instances and the frame.

use crate::asset::{AssetEvent, AssetId, Assets};
use crate::pass::Gpu;
use crate::pass::crossover::Crossover;
use crate::scene::{Bvh, Instances};
use crate::shade::Shading;
use crate::stream::StreamingDescriptor;
use crate::view::Purpose;
use crate::{
    Camera, Error, FrameTimes, InstanceId, InstanceOptions, Occluder, Timestamps, View,
    ViewDescriptor,
};
use glam::DAffine3;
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
    pub(crate) gpu: Gpu,
    pub(crate) assets: Assets,
    pub(crate) instances: Instances,
    pub(crate) bvh: Bvh,
    pub(crate) crossover: Crossover,
    pub(crate) shading: Shading,
    /// How many times `prepare` has been called.
    pub(crate) frame: u64,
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
        let gpu = Gpu::new(device, queue);
        Self {
            assets: Assets::new(device, queue, &descriptor.streaming),
            instances: Instances::default(),
            bvh: Bvh::new(device),
            crossover: Crossover::for_device(&device.adapter_info(), gpu.timer.is_available()),
            shading: Shading::new(device),
            gpu,
            frame: 0,
            timing: descriptor.timing,
            views_created: 0,
            prefetch_view: None,
        }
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
    /// waits for; before that it places nothing.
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

    /// The source triangles of all enabled instances whose assets are ready.
    pub fn scene_triangles(&self) -> u64 {
        self.instances.totals.triangles
    }

    /// Makes a view. It takes no memory to speak of until it is drawn.
    pub fn create_view(&mut self, descriptor: &ViewDescriptor) -> View {
        self.views_created += 1;
        let label = match descriptor.label.as_str() {
            "" => format!("view {}", self.views_created).into(),
            label => label.into(),
        };
        View::new(&self.gpu.device, label, descriptor)
    }

    /// Begins a frame: streams pages, and uploads the changes to instances made since the last one.
    /// Returns what happened to assets.
    pub fn prepare(&mut self, encoder: &mut CommandEncoder) -> Vec<AssetEvent> {
        self.frame += 1;
        let Gpu { device, timer, .. } = &mut self.gpu;
        timer.begin_frame(device, encoder, self.frame, |times| self.crossover.observe(times));
        timer.enabled = self.timing;

        let events = self.assets.prepare(encoder);
        events.iter().for_each(|event| self.instances.follow(&self.assets, event));
        if !self.instances.rows.updates.is_empty() {
            self.assets.note_change();
        }
        self.bvh.update(&mut self.gpu, encoder, &self.assets, &mut self.instances);
        events
    }

    /// Culls the scene and draws it into the view's visibility buffer, once a frame for each view.
    pub fn rasterize(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        camera: &Camera,
    ) -> Result<(), Error> {
        view.record(self, encoder, camera, Purpose::Picture(None))
    }

    /// As [`Self::rasterize`], and also culls what the host's own depth hides.
    pub fn rasterize_behind(
        &mut self,
        encoder: &mut CommandEncoder,
        view: &mut View,
        camera: &Camera,
        occluder: &Occluder,
    ) -> Result<(), Error> {
        view.record(self, encoder, camera, Purpose::Picture(Some(occluder)))
    }

    /// Asks for the pages that `camera` will need at threshold `tau`, and draws nothing. Call it once
    /// in each of the frames before a cut or a teleport.
    pub fn prefetch(
        &mut self,
        encoder: &mut CommandEncoder,
        camera: &Camera,
        tau: f32,
    ) -> Result<(), Error> {
        let new_view =
            || View::new(&self.gpu.device, "prefetch".into(), &Default::default()).into();
        let mut view = self.prefetch_view.take().unwrap_or_else(new_view);
        view.settings.tau = tau;
        let result = view.record(self, encoder, camera, Purpose::Prefetch);
        self.prefetch_view = Some(view);
        result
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
        self.timing.then(|| self.gpu.timer.pass(&self.gpu.no_view, name))?
    }

    /// The times of the frames that have come back since the last call, oldest first.
    pub fn take_timings(&mut self) -> Vec<FrameTimes> {
        self.gpu.timer.take()
    }

    /// The resource at a binding number of group 0.
    pub(crate) fn binding<'a>(&'a self, view: &'a View, number: u32) -> wgpu::BindingResource<'a> {
        let scene = || self.bvh.binding(number).map(wgpu::Buffer::as_entire_binding);
        view.binding(number).or_else(scene).unwrap_or_else(|| self.assets.binding(number))
    }

    /// Changes whenever a resource of [`Self::binding`] is replaced.
    pub(crate) fn generations(&self, view: &View) -> [u64; 3] {
        [self.assets.generation(), self.bvh.generation, view.generation()]
    }
}
