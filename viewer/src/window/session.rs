//! One scene in the window: what the user has set, and what their input does to it.

use std::path::PathBuf;
use std::task::Poll;

use anyhow::{Context, Result};
use egui::{Key, PointerButton};
use glam::{DVec2, DVec3, UVec2, Vec2};
use vgeo::asset::AssetEvent;
use vgeo::shade::{DebugView, Hit, Pick};
use vgeo_cook::UpAxis;

use super::background::{Background, News};
use super::controls::{Gesture, Mode, steer};
use crate::camera::Pose;
use crate::capture::save_png;
use crate::cli::Arguments;
use crate::gpu::Gpu;
use crate::render::{Effort, PassTimes, Settings, Viewer};
use crate::scene::{Content, Stage};

pub struct Session {
    pub viewer: Viewer,
    pub settings: Settings,
    pub mode: Mode,
    pub up: UpAxis,
    pub pool_mib: u32,
    pub shows_overlay: bool,
    pub times: PassTimes,
    pub picked: Option<Hit>,
    /// A source that is being cooked, and how far it is.
    pub progress: Option<(String, f32)>,
    pub message: String,
    pub background: Background,
    /// A pick on its way back, and whether the camera will turn to it.
    picking: Option<(Pick, bool)>,
    /// A pixel to pick once the frame is drawn, likewise.
    clicked: Option<(UVec2, bool)>,
    wants_screenshot: bool,
}

impl Session {
    pub fn new(gpu: &Gpu, content: Content, arguments: &Arguments, size: UVec2) -> Result<Self> {
        let background = Background::watch(&content);
        let is_empty = content.cooked.is_empty();
        let &Arguments { pool_mib, up, grid, .. } = arguments;
        let mut stage = Stage::new(gpu, content, pool_mib, up, grid)?;
        arguments.turn_on_passes(&mut stage);
        Ok(Self {
            settings: arguments.settings(&stage, size),
            viewer: Viewer::new(gpu, stage),
            mode: Mode::Orbit,
            up,
            pool_mib,
            shows_overlay: true,
            times: PassTimes::new(),
            picked: None,
            progress: None,
            message: if is_empty { "Drop a model here." } else { "" }.into(),
            background,
            picking: None,
            clicked: None,
            wants_screenshot: false,
        })
    }

    /// Takes in what other threads have done, and returns a scene that is to replace this one.
    pub fn poll_background(&mut self) -> Option<Content> {
        if self.background.has_recooked() {
            self.viewer.stage.vgeo.assets_mut().reload_all();
        }
        for news in self.background.news() {
            match news {
                News::Progress(source, fraction) => self.progress = Some((source, fraction)),
                News::Message(message) => (self.progress, self.message) = (None, message),
                News::Loaded(content) => return Some(*content),
            }
        }
        None
    }

    /// The pointer over the picture, and the keys.
    pub fn handle_input(&mut self, ui: &mut egui::Ui) {
        let picture = ui.allocate_rect(ui.max_rect(), egui::Sense::click_and_drag());
        if let Some(point) = picture.interact_pointer_pos().filter(|_| picture.clicked()) {
            let fraction =
                Vec2::new(point.x / picture.rect.width(), point.y / picture.rect.height());
            let pixel = (fraction * self.settings.render_size().as_vec2()).as_uvec2();
            self.clicked = Some((pixel, picture.double_clicked()));
        }
        let drag = picture.drag_delta() / picture.rect.height();
        let drag = DVec2::new(drag.x.into(), drag.y.into());
        let is_turning = picture.dragged_by(PointerButton::Primary);
        let (is_hovered, is_typing) = (picture.hovered(), ui.ctx().text_edit_focused());
        let (gesture, pressed) = ui.input(|input| {
            let held = |key| f64::from(input.key_down(key) && !is_typing);
            let axis = |less, more| held(more) - held(less);
            let travel =
                DVec3::new(axis(Key::A, Key::D), axis(Key::Q, Key::E), axis(Key::W, Key::S));
            let speed = if input.modifiers.shift { 3.0 } else { 0.7 };
            let gesture = Gesture {
                turn: if is_turning { drag } else { DVec2::ZERO },
                pan: if is_turning { DVec2::ZERO } else { drag },
                zoom: if is_hovered { f64::from(input.smooth_scroll_delta.y) * 0.004 } else { 0.0 },
                travel: travel * speed * f64::from(input.stable_dt.min(0.1)),
            };
            let pressed = input.events.iter().filter_map(|event| match event {
                egui::Event::Key { key, pressed: true, repeat: false, .. } if !is_typing => {
                    Some(*key)
                }
                _ => None,
            });
            (gesture, pressed.collect::<Vec<_>>())
        });
        steer(&mut self.settings.pose, self.mode, &gesture);
        pressed.into_iter().for_each(|key| self.press(key));
    }

    fn press(&mut self, key: Key) {
        match key {
            Key::F => self.frame_scene(),
            Key::M => self.mode = if self.mode == Mode::Fly { Mode::Orbit } else { Mode::Fly },
            Key::C => self.toggle_freeze(),
            Key::B => self.settings.bounds ^= true,
            Key::H => self.shows_overlay ^= true,
            Key::P | Key::F12 => self.wants_screenshot = true,
            Key::V => {
                let shown =
                    DebugView::ALL.iter().position(|view| Some(*view) == self.settings.debug);
                self.settings.debug = DebugView::ALL.get(shown.map_or(0, |at| at + 1)).copied();
            }
            Key::U => self.set_up(match self.up {
                UpAxis::Y => UpAxis::Z,
                UpAxis::Z => UpAxis::X,
                UpAxis::X => UpAxis::Y,
            }),
            _ => {}
        }
    }

    fn frame_scene(&mut self) {
        let Settings { pose, size, .. } = self.settings;
        self.settings.pose = Pose::framing(self.viewer.stage.bounds(), pose.fov, size);
    }

    pub fn toggle_freeze(&mut self) {
        self.settings.frozen = self.settings.frozen.xor(Some(self.settings.pose));
    }

    pub fn set_up(&mut self, up: UpAxis) {
        self.up = up;
        if let Err(error) = self.viewer.stage.set_up(up) {
            self.message = error.to_string();
        }
        self.frame_scene();
    }

    pub fn set_pool(&mut self, mib: u32) {
        match self.viewer.stage.vgeo.assets_mut().set_pool_budget(u64::from(mib) << 20) {
            Ok(()) => self.pool_mib = mib,
            Err(error) => self.message = error.to_string(),
        }
    }

    /// Draws a frame, and does what waited for one.
    pub fn draw(&mut self) -> Result<()> {
        self.viewer.stage.tick();
        self.viewer.draw(&self.settings, Effort::Picture)?;
        if let Some(times) = self.viewer.take_times().pop() {
            self.times = times;
        }
        for event in self.viewer.stage.events.drain(..) {
            match event {
                AssetEvent::Failed(_, error) | AssetEvent::Fault(_, error) => {
                    self.message = error.to_string()
                }
                AssetEvent::Reloaded(_) => self.message = "Reloaded.".into(),
                _ => {}
            }
        }
        self.pick()?;
        if std::mem::take(&mut self.wants_screenshot) {
            self.message = match self.screenshot() {
                Ok(path) => format!("Saved {}", path.display()),
                Err(error) => format!("{error:#}"),
            };
        }
        Ok(())
    }

    fn pick(&mut self) -> Result<()> {
        let Viewer { gpu, stage, view, .. } = &mut self.viewer;
        if let Some((pick, turns_to_it)) = &self.picking
            && let Poll::Ready(hit) = stage.vgeo.picked(pick)
        {
            if let Some(hit) = hit.as_ref().filter(|_| *turns_to_it) {
                self.settings.pose.target = hit.position;
            }
            (self.picked, self.picking) = (hit, None);
        }
        if let Some((pixel, turns_to_it)) = self.clicked.take() {
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            self.picking = Some((stage.vgeo.pick(&mut encoder, view, pixel)?, turns_to_it));
            gpu.queue.submit([encoder.finish()]);
        }
        Ok(())
    }

    fn screenshot(&self) -> Result<PathBuf> {
        let mut names = (1..=u32::MAX).map(|number| PathBuf::from(format!("vgeo-{number:03}.png")));
        let path = names.find(|path| !path.exists()).context("every screenshot name is taken")?;
        save_png(&self.viewer.picture()?, &path)?;
        Ok(path)
    }

    /// Whether another frame would show the same.
    pub fn is_at_rest(&self) -> bool {
        self.viewer.has_converged() && self.picking.is_none() && self.progress.is_none()
    }
}
