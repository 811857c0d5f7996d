//! The viewer's renderer: it runs one of three graphs of passes over a [`Stage`].

mod graph;
pub mod kernel;
mod optional;
mod pass;
mod resources;
mod timestamps;
mod uniform;

use anyhow::{Result, ensure};
use glam::{UVec2, Vec2};
use image::RgbImage;
use vgeo::shade::DebugView;
use vgeo::wgpu::{self, BufferUsages, TextureFormat};
use vgeo_tools::{Setup, Shot};

use self::graph::{Frame, Graph, Pass};
pub use self::pass::{Light, MAX_LIGHTS, MAX_MESHES, VISIBILITY, shape_triangles};
use self::resources::Resources;
pub use self::timestamps::PassTimes;
use self::timestamps::Timestamps;
use self::uniform::History;
pub use self::uniform::halton;
use crate::camera::Pose;
use crate::dashboard::Dashboard;
use crate::gpu::Gpu;
use crate::scene::{Stage, Sun};

/// Holds sRGB values, since a compute shader cannot write an sRGB format.
const OUTPUT_FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Renderer {
    /// The viewer's own: shadows, sky, lights, ordinary meshes, ambient occlusion and TAA.
    Deferred,
    /// The runtime's one-call lighting of the virtual geometry, and nothing else.
    Direct,
    /// The virtual geometry on a neutral ground, with looks, sections and a raking light.
    Studio,
}

/// Everything besides the stage that decides a picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    pub size: UVec2,
    pub pose: Pose,
    /// By default it follows the scene's size and the distance to the target.
    pub near: Option<f32>,
    /// Pixels by which the picture is moved.
    pub shift: Vec2,
    /// The pose that selects and culls, if not `pose`.
    pub frozen: Option<Pose>,
    pub renderer: Renderer,
    /// Only the studio heeds it.
    pub setup: Setup,
    pub debug: Option<DebugView>,
    pub view: vgeo::ViewSettings,
    pub sun: Sun,
    pub exposure: f32,
    pub render_scale: f32,
    pub sharpness: f32,
    pub bounds: bool,
}

impl Settings {
    /// A debug view replaces the deferred renderer, so that it has no jitter or filtering.
    pub fn is_deferred(&self) -> bool {
        self.drawn_by() == Renderer::Deferred
    }

    pub fn is_studio(&self) -> bool {
        self.drawn_by() == Renderer::Studio
    }

    fn drawn_by(&self) -> Renderer {
        if self.debug.is_some() { Renderer::Direct } else { self.renderer }
    }

    /// What is drawn, as the tools see it.
    pub fn shot(&self, stage: &Stage) -> Shot {
        let setup = if self.is_studio() { self.setup } else { Setup::default() };
        Shot { pose: self.pose, setup, bounds: stage.bounds(), size: self.size }
    }

    /// The size at which geometry is drawn.
    pub fn render_size(&self) -> UVec2 {
        let scale = if self.is_deferred() { self.render_scale } else { 1.0 };
        (self.size.as_vec2() * scale).round().as_uvec2().max(UVec2::ONE)
    }
}

/// How much of a frame to draw.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// Only what makes the runtime stream.
    Draft,
    Picture,
}

pub struct Viewer {
    pub gpu: Gpu,
    pub stage: Stage,
    pub view: vgeo::View,
    resources: Resources,
    /// One for each renderer, built at its first use.
    graphs: [Option<Graph>; 3],
    timestamps: Option<Timestamps>,
    history: History,
    /// Frames so far, as the runtime counts them.
    pub frames: u64,
    /// It is told the figures whenever the times are taken.
    pub dashboard: Option<Dashboard>,
}

impl Viewer {
    pub fn new(gpu: &Gpu, mut stage: Stage) -> Self {
        let descriptor = vgeo::ViewDescriptor { label: "main".into(), ..Default::default() };
        Self {
            gpu: gpu.clone(),
            view: stage.vgeo.create_view(&descriptor),
            stage,
            resources: Resources::new(gpu),
            graphs: Default::default(),
            timestamps: Timestamps::new(gpu),
            history: History::default(),
            frames: 0,
            dashboard: None,
        }
    }

    /// Records and submits a frame.
    pub fn draw(
        &mut self,
        settings: &Settings,
        effort: Effort,
    ) -> Result<Option<wgpu::SubmissionIndex>> {
        let Self { gpu, stage, view, resources, .. } = self;
        let limit = gpu.device.limits().max_texture_dimension_2d;
        let largest = settings.size.max(settings.render_size()).max_element();
        ensure!(largest <= limit, "this device draws at most {limit} pixels a side, not {largest}");

        stage.float_boxes();
        let (camera, uniform) = self.history.advance(settings, stage);
        resources.upload("frame", &[uniform], BufferUsages::UNIFORM);
        resources.declare_texture("output", settings.size, OUTPUT_FORMAT);
        let frozen = |pose: Pose| pose.camera(camera.size, uniform.near, Vec2::ZERO);
        view.settings =
            vgeo::ViewSettings { cull_camera: settings.frozen.map(frozen), ..settings.view };
        view.set_debug(settings.debug);

        let renderer = settings.drawn_by();
        if renderer == Renderer::Studio {
            stage.vgeo.set_rays(None)?;
        }
        let graph = self.graphs[renderer as usize].get_or_insert_with(|| match renderer {
            Renderer::Deferred => pass::deferred(&gpu.device),
            Renderer::Direct => pass::direct(&gpu.device),
            Renderer::Studio => pass::studio(),
        });
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let jitter = uniform.jitter;
        let mut frame = Frame { gpu, resources, stage, view, settings, camera, jitter };
        graph.run(&mut frame, &mut encoder, &mut self.timestamps, effort == Effort::Draft)?;
        let submission = gpu.queue.submit([encoder.finish()]);
        self.frames += 1;
        gpu.check()?;
        if effort == Effort::Draft {
            self.history = History::default();
        }
        Ok(submission)
    }

    /// Whether more frames with the same settings would draw the same geometry.
    pub fn is_settled(&self) -> bool {
        let vgeo = &self.stage.vgeo;
        vgeo.assets().is_settled()
            && self.view.is_settled()
            && vgeo.rays().is_none_or(|rays| rays.is_settled())
    }

    /// Whether nothing has changed for so long that TAA has nothing to add.
    #[cfg(feature = "window")]
    pub fn has_converged(&self) -> bool {
        self.history.rest >= uniform::JITTER_PHASES
    }

    /// The graph's GPU times for each frame that has finished since the last call.
    pub fn take_times(&mut self) -> Vec<PassTimes> {
        let times = self.timestamps.as_mut().map(Timestamps::take).unwrap_or_default();
        self.dashboard.iter().for_each(|dashboard| dashboard.record(self, &times));
        times
    }

    pub fn output(&self) -> &wgpu::TextureView {
        self.resources.texture("output")
    }

    /// Waits for the last frame.
    pub fn picture(&self) -> Result<RgbImage> {
        self.gpu.read(self.output().texture())
    }
}
