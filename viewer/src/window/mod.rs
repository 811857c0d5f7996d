//! The window: its event loop, its surface and its frames.

mod background;
mod overlay;
mod painter;
mod passes;
mod session;
mod tools;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use glam::UVec2;
use vgeo::wgpu::{self, CurrentSurfaceTexture};
use vgeo_cook::batch::Console;
use winit::application::ApplicationHandler;
use winit::dpi::{LogicalSize, PhysicalSize, Size};
use winit::event::{StartCause, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::{Window, WindowId};

use self::painter::Painter;
use self::session::Session;
use crate::cli::Arguments;
use crate::dashboard::Dashboard;
use crate::gpu::Gpu;
use crate::scene::Content;

/// Between frames while nothing changes, so that a recook is still noticed.
const IDLE_INTERVAL: Duration = Duration::from_millis(500);

pub fn run(arguments: &Arguments) -> Result<()> {
    let event_loop = (EventLoop::new().ok()).context(
        "there is no display to open a window on; use --png OUT.png to render without one",
    )?;
    let Arguments { inputs, scene, cache, .. } = arguments;
    let content = Content::cook(inputs, scene.as_deref(), cache.as_deref(), &Console::new())?;
    let mut application =
        Application { arguments, content: Some(content), open: None, result: Ok(()) };
    event_loop.run_app(&mut application)?;
    application.result
}

struct Application<'a> {
    arguments: &'a Arguments,
    /// Until the window opens.
    content: Option<Content>,
    open: Option<OpenWindow>,
    result: Result<()>,
}

impl Application<'_> {
    fn stop_on_error(&mut self, event_loop: &ActiveEventLoop, result: Result<()>) {
        if result.is_err() && self.result.is_ok() {
            self.result = result;
            event_loop.exit();
        }
    }
}

impl ApplicationHandler for Application<'_> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if let Some(content) = self.content.take() {
            let opened = OpenWindow::new(event_loop, content, self.arguments);
            let result = opened.map(|window| self.open = Some(window));
            self.stop_on_error(event_loop, result);
        }
    }

    fn new_events(&mut self, event_loop: &ActiveEventLoop, cause: StartCause) {
        if let (Some(open), StartCause::ResumeTimeReached { .. }) = (&self.open, cause) {
            event_loop.set_control_flow(ControlFlow::Wait);
            open.window.request_redraw();
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(open) = &mut self.open else { return };
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => event_loop.exit(),
            WindowEvent::RedrawRequested => {
                let result = open.redraw(self.arguments);
                event_loop.set_control_flow(ControlFlow::WaitUntil(Instant::now() + IDLE_INTERVAL));
                self.stop_on_error(event_loop, result);
            }
            WindowEvent::DroppedFile(path) => {
                open.dropped.push(path);
                open.window.request_redraw();
            }
            event => {
                if open.input.on_window_event(&open.window, &event).repaint {
                    open.window.request_redraw();
                }
            }
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The surface must go before the connection to the display does.
        self.open = None;
    }
}

struct OpenWindow {
    session: Session,
    painter: Painter,
    input: egui_winit::State,
    surface: wgpu::Surface<'static>,
    configuration: wgpu::SurfaceConfiguration,
    is_configured: bool,
    window: Arc<Window>,
    /// Files that were dropped together arrive one by one.
    dropped: Vec<PathBuf>,
}

impl OpenWindow {
    fn new(event_loop: &ActiveEventLoop, content: Content, arguments: &Arguments) -> Result<Self> {
        let size: Size = match arguments.size {
            Some(size) => PhysicalSize::new(size.x, size.y).into(),
            None => LogicalSize::new(1280, 720).into(),
        };
        let attributes =
            Window::default_attributes().with_title(title(&content)).with_inner_size(size);
        let window = Arc::new(event_loop.create_window(attributes)?);
        let display = Box::new(event_loop.owned_display_handle());
        let instance = wgpu::Instance::new(
            wgpu::InstanceDescriptor::new_with_display_handle_from_env(display),
        );
        let surface = instance.create_surface(window.clone())?;
        let gpu = Gpu::new(&instance, Some(&surface), arguments.device)?;

        let size = inner_size(&window).max(UVec2::ONE);
        let formats = surface.get_capabilities(&gpu.adapter).formats;
        let plain = [wgpu::TextureFormat::Bgra8Unorm, wgpu::TextureFormat::Rgba8Unorm];
        let (format, configuration) = (plain.into_iter().find(|format| formats.contains(format)))
            .zip(surface.get_default_config(&gpu.adapter, size.x, size.y))
            .context("this adapter cannot draw to the window; use --png OUT.png")?;
        let present_mode = wgpu::PresentMode::AutoVsync;
        let mut session = Session::new(&gpu, content, arguments, size)?;
        session.viewer.dashboard = arguments.dashboard.map(Dashboard::start).transpose()?;
        Ok(Self {
            session,
            painter: Painter::new(&gpu, format),
            input: egui_winit::State::new(
                overlay::context(),
                egui::ViewportId::ROOT,
                &window,
                None,
                None,
                None,
            ),
            surface,
            configuration: wgpu::SurfaceConfiguration { format, present_mode, ..configuration },
            is_configured: false,
            window,
            dropped: Vec::new(),
        })
    }

    fn redraw(&mut self, arguments: &Arguments) -> Result<()> {
        let size = inner_size(&self.window);
        self.exchange_scene(arguments, size.max(UVec2::ONE));
        let Some(target) = self.acquire(size)? else { return Ok(()) };

        let (context, session) = (self.input.egui_ctx().clone(), &mut self.session);
        let mut output = context.run_ui(self.input.take_egui_input(&self.window), |ui| {
            if session.shows_overlay {
                overlay::show(ui, session);
            }
            session.show_picture(ui);
        });
        self.painter.update_textures(&mut output.textures_delta);
        self.input.handle_platform_output(&self.window, output.platform_output);
        session.draw()?;

        let overlay = context.tessellate(output.shapes, output.pixels_per_point);
        let view = target.texture.create_view(&Default::default());
        self.painter.paint(&view, session.viewer.output(), overlay, output.pixels_per_point);
        self.window.pre_present_notify();
        session.viewer.gpu.queue.present(target);
        if !session.is_at_rest() || context.requested_repaint_last_pass() {
            self.window.request_redraw();
        }
        Ok(())
    }

    /// Starts to cook what was dropped, and shows it once it is cooked.
    fn exchange_scene(&mut self, arguments: &Arguments, size: UVec2) {
        for view in self.dropped.extract_if(.., |path| path.extension() == Some("txt".as_ref())) {
            self.session.restore_view(&view);
        }
        if !self.dropped.is_empty() {
            self.session
                .background
                .load(std::mem::take(&mut self.dropped), arguments.cache.clone());
        }
        if let Some(content) = self.session.poll_background() {
            // The command line's camera was meant for the first scene.
            let (eye, target, grid, restore) = Default::default();
            let inputs = content.cooked.keys().cloned().collect();
            let scene = content.file.clone();
            let arguments =
                Arguments { inputs, scene, eye, target, grid, restore, ..arguments.clone() };
            self.window.set_title(&title(&content));
            match Session::new(&self.session.viewer.gpu, content, &arguments, size) {
                Ok(mut session) => {
                    session.viewer.dashboard = self.session.viewer.dashboard.take();
                    self.session = session;
                }
                Err(error) => self.session.message = format!("{error:#}"),
            }
        }
    }

    /// `None` while there is nothing to draw to.
    fn acquire(&mut self, size: UVec2) -> Result<Option<wgpu::SurfaceTexture>> {
        if size.min_element() == 0 {
            return Ok(None);
        }
        let configuration = &mut self.configuration;
        if !self.is_configured || size != UVec2::new(configuration.width, configuration.height) {
            (configuration.width, configuration.height) = size.into();
            self.surface.configure(&self.session.viewer.gpu.device, configuration);
            self.is_configured = true;
        }
        self.session.viewer.gpu.check()?;
        Ok(match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(target) => Some(target),
            CurrentSurfaceTexture::Suboptimal(target) => {
                self.is_configured = false;
                Some(target)
            }
            CurrentSurfaceTexture::Timeout | CurrentSurfaceTexture::Occluded => None,
            CurrentSurfaceTexture::Outdated => {
                self.is_configured = false;
                self.window.request_redraw();
                None
            }
            CurrentSurfaceTexture::Lost | CurrentSurfaceTexture::Validation => {
                bail!("the window's surface was lost")
            }
        })
    }
}

/// Names the scene file, or else the inputs.
fn title(content: &Content) -> String {
    let name = |path: &PathBuf| path.file_name().unwrap_or(path.as_ref()).display().to_string();
    let mut parts = match &content.file {
        Some(file) => vec![name(file)],
        None => content.cooked.keys().map(name).collect(),
    };
    parts.push("vgeo-view".into());
    parts.join(" - ")
}

fn inner_size(window: &Window) -> UVec2 {
    UVec2::new(window.inner_size().width, window.inner_size().height)
}
