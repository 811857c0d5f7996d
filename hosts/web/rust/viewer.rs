//! The frames of one canvas, and the orders that reach it.

use crate::Host;
use crate::model::Model;
use crate::screen::Screen;
use crate::status::{Shown, Status, progress};
use std::time::Duration;
use vgeo::glam::{DVec2, UVec2};
use vgeo::stream::StreamingDescriptor;
use vgeo::{Renderer, RendererDescriptor, View};
use vgeo_tools::{Gesture, Studio, Tools};
use wasm_bindgen::prelude::*;

/// `HttpSource` gives up on a silent server. One that is only slow may take this long.
const READ_TIMEOUT: Duration = Duration::from_secs(3600);
/// What each call of `load` takes of the worker's time.
const LOADING_TIME: Duration = Duration::from_millis(4);

/// Shows one model at a time on a canvas.
#[wasm_bindgen]
pub struct Viewer {
    host: Host,
    screen: Screen,
    vgeo: Renderer,
    view: View,
    studio: Studio,
    size: UVec2,
    model: Option<Model>,
    notice: String,
}

#[wasm_bindgen]
impl Viewer {
    /// Geometry and textures may take `memory_mib` of the GPU.
    pub async fn start(
        host: Host,
        canvas: web_sys::OffscreenCanvas,
        memory_mib: u32,
    ) -> Result<Viewer, JsError> {
        let on_panic = host.clone();
        std::panic::set_hook(Box::new(move |panic| on_panic.failed(&panic.to_string())));
        let screen = Screen::new(canvas, &host).await?;
        let Screen { device, queue, configuration, .. } = &screen;

        let memory = u64::from(memory_mib) << 20;
        let streaming = StreamingDescriptor {
            pool_bytes: memory / 2,
            texture_bytes: memory / 2,
            cpu_cache_bytes: memory / 16,
            read_timeout: READ_TIMEOUT,
            ..Default::default()
        };
        let descriptor = RendererDescriptor { streaming, ..Default::default() };
        let mut vgeo = Renderer::new(device, queue, &descriptor);
        let studio = Studio::new(&mut vgeo, device, queue, configuration.format)?;
        let view = vgeo.create_view(&Default::default());
        let (size, model, notice) = (UVec2::ONE, None, String::new());
        Ok(Self { host, screen, vgeo, view, studio, size, model, notice })
    }

    /// Starts to load a model in place of the last. Messages call it `name`.
    pub fn open(&mut self, url: &str, name: &str) -> Result<(), JsError> {
        self.model.take().map(|model| model.close(&mut self.vgeo)).transpose()?;
        self.model = Some(Model::open(&mut self.vgeo, url, name)?);
        self.studio.restart();
        self.notice.clear();
        Ok(())
    }

    /// Sets the picture's size, and its pixels for each of the page's.
    pub fn resize(&mut self, width: u32, height: u32, density: f32) {
        let size = UVec2::new(width, height).max(UVec2::ONE).as_dvec2();
        let most = f64::from(self.screen.device.limits().max_texture_dimension_2d);
        let size = (size * (most / size.max_element()).min(1.0)).as_uvec2().max(UVec2::ONE);
        (self.size, self.studio.stroke_px) = (size, 2.0 * density);
        self.with_tools(|tools| tools.resize(size));
    }

    /// Moves the camera by a gesture's turn, pan and anchor, each as X and Y, and its zoom.
    pub fn steer(&mut self, pairs: &[f64], zoom: f64) {
        let [turn, pan, anchor] = [0, 2, 4].map(|at| DVec2::from_slice(&pairs[at..]));
        let gesture = Gesture { turn, pan, anchor, zoom, ..Default::default() };
        self.with_tools(|tools| tools.steer(&gesture));
    }

    /// Carries out a command, which is JSON.
    pub fn apply(&mut self, command: &str) {
        self.notice.clear();
        match serde_json::from_str(command) {
            Ok(command) => self.with_tools(|tools| tools.apply(command)),
            Err(error) => self.notice = format!("{command} is not a command: {error}"),
        }
    }

    /// Goes to a saved view.
    pub fn restore(&mut self, view: &str) {
        self.notice.clear();
        match view.parse() {
            Ok(link) => self.model.iter_mut().for_each(|model| model.restore(link)),
            Err(error) => self.notice = format!("The view is not restored: {error}."),
        }
    }

    /// Requests and decodes for a few milliseconds, and returns whether there is more to do.
    pub fn load(&self) -> bool {
        self.vgeo.assets().worker().work(LOADING_TIME)
    }

    /// Streams, and draws the model if it is there. Then it returns true, and the host will hear
    /// when the GPU has ended the frame.
    pub fn frame(&mut self) -> Result<bool, JsError> {
        let Self { screen, vgeo, view, studio, model: Some(model), .. } = self else {
            return Ok(false);
        };
        let mut encoder = screen.device.create_command_encoder(&Default::default());
        model.follow(vgeo.prepare(&mut encoder), vgeo, self.size);
        let drawn = model.tools.as_mut().and_then(|it| Some((screen.acquire(self.size)?, it)));
        let Some((picture, tools)) = drawn else {
            screen.queue.submit([encoder.finish()]);
            return Ok(false);
        };
        let (shot, target) = (tools.shot, picture.texture.create_view(&Default::default()));
        studio.draw(vgeo, &mut encoder, view, &shot, &target)?;
        let picks = tools.follow_picks(vgeo, &mut encoder, (view, shot), |_| Some(model.asset));
        if let Err(error) = picks {
            self.notice = error.to_string();
        }
        screen.queue.submit([encoder.finish()]);
        screen.queue.present(picture);
        let host = self.host.clone();
        screen.queue.on_submitted_work_done(move || host.frame_ended());
        model.may_reload |= studio.is_at_rest(&shot) && model.failure.is_none();
        Ok(true)
    }

    /// Whether another frame would change nothing.
    #[wasm_bindgen(js_name = isAtRest)]
    pub fn is_at_rest(&self) -> bool {
        self.model.as_ref().is_none_or(|model| match &model.tools {
            Some(tools) => self.studio.is_at_rest(&tools.shot) && !tools.is_busy(),
            None => model.failure.is_some(),
        })
    }

    /// Its state, as JSON.
    pub fn status(&self) -> Result<String, JsError> {
        let (stats, model) = (self.vgeo.assets().stats(), self.model.as_ref());
        let tools = model.and_then(|model| model.tools.as_ref());
        Ok(serde_json::to_string(&Status {
            is_at_rest: self.is_at_rest(),
            progress: tools.map_or(0.0, |_| progress(&stats)),
            failure: model.and_then(|model| model.failure.as_deref()),
            notice: &self.notice,
            gpu_bytes: stats.pool_bytes + stats.textures.allocated_bytes,
            model: tools.map(|tools| Shown::of(tools, self.vgeo.scene_triangles())),
        })?)
    }

    fn with_tools(&mut self, change: impl FnOnce(&mut Tools)) {
        if let Some(Model { tools: Some(tools), .. }) = &mut self.model {
            change(tools);
        }
    }
}
