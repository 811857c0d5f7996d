//! One scene in the window: what the user has set, and what their input does to it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use egui::emath::GuiRounding;
use egui::{Key, PointerButton};
use glam::{DVec2, DVec3, UVec2};
use vgeo::asset::AssetEvent;
use vgeo::shade::DebugView;
use vgeo_cook::UpAxis;
use vgeo_tools::{Command, Gesture, Look, Mode, Shot, Side, Tools};

use super::background::{Background, News};
use super::painter::PICTURE;
use crate::capture::save_png;
use crate::cli::{Arguments, read_view};
use crate::gpu::Gpu;
use crate::render::{Effort, PassTimes, Renderer, Settings, Viewer};
use crate::scene::{Content, Stage};

/// What a click on the picture does.
#[derive(Clone, Copy, PartialEq)]
pub enum Click {
    Picks,
    Measures,
}

pub struct Session {
    pub viewer: Viewer,
    /// Its pose, setup and size follow those of `tools`.
    pub settings: Settings,
    pub tools: Tools,
    pub click: Click,
    pub up: UpAxis,
    pub pool_mib: u32,
    pub shows_overlay: bool,
    pub times: PassTimes,
    /// A source that is being cooked, and how far it is.
    pub progress: Option<(String, f32)>,
    pub message: String,
    pub background: Background,
    wants_screenshot: bool,
}

impl Session {
    pub fn new(gpu: &Gpu, content: Content, arguments: &Arguments, size: UVec2) -> Result<Self> {
        let background = Background::watch(&content);
        let is_empty = content.cooked.is_empty();
        let &Arguments { pool_mib, up, grid, .. } = arguments;
        let mut stage = Stage::new(gpu, content, pool_mib, up, grid)?;
        arguments.turn_on_passes(&mut stage);
        let settings = arguments.settings(&stage, size);
        Ok(Self {
            settings,
            tools: Tools::new(Shot { setup: settings.setup, ..settings.shot(&stage) }),
            viewer: Viewer::new(gpu, stage),
            click: Click::Picks,
            up,
            pool_mib,
            shows_overlay: true,
            times: PassTimes::new(),
            progress: None,
            message: if is_empty { "Drop a model here." } else { "" }.into(),
            background,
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

    /// Gives the picture the room that is left, and follows the pointer over it, and the keys.
    pub fn show_picture(&mut self, ui: &mut egui::Ui) {
        let rect = ui.available_rect_before_wrap().round_to_pixels(ui.pixels_per_point());
        let pixels = (rect.size() * ui.pixels_per_point()).round();
        self.tools.resize(UVec2::new(pixels.x as u32, pixels.y as u32).max(UVec2::ONE));
        let whole = egui::Rect::from_min_size(egui::Pos2::ZERO, egui::Vec2::ONE);
        ui.painter().image(PICTURE, rect, whole, egui::Color32::WHITE);

        let picture = ui.allocate_rect(rect, egui::Sense::click_and_drag());
        let pointer =
            picture.interact_pointer_pos().or(picture.hover_pos()).unwrap_or(rect.center());
        let pair = |vector: egui::Vec2| DVec2::new(vector.x.into(), vector.y.into());
        let point = pair((pointer - rect.min) / rect.size()).into();
        let moves_light = picture.dragged() && ui.input(|input| input.key_down(Key::L));
        match self.click {
            _ if moves_light => return self.command(Command::LightFrom(point)),
            _ if !picture.clicked() => {}
            Click::Measures => self.command(Command::Measure(point)),
            Click::Picks if picture.double_clicked() => self.command(Command::Focus(point)),
            Click::Picks => self.command(Command::Pick(point)),
        }
        let drag = pair(picture.drag_delta() / rect.height());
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
                anchor: pair((pointer - rect.center()) / rect.height()),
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
        self.tools.steer(&gesture);
        pressed.into_iter().for_each(|key| self.press(key));
    }

    fn press(&mut self, key: Key) {
        let setup = self.tools.shot.setup;
        let digits = [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6];
        if let Some(side) = digits.iter().position(|digit| *digit == key) {
            self.command(Command::Face(Side::ALL[side]));
        }
        match key {
            Key::F => self.command(Command::Frame),
            Key::O => self.command(Command::Orthographic(!setup.orthographic)),
            Key::K => {
                self.command(Command::Look(Look::ALL[(setup.look as usize + 1) % Look::ALL.len()]))
            }
            Key::R if self.click == Click::Picks => self.click = Click::Measures,
            Key::R => self.click = Click::Picks,
            Key::T => self.save_view(),
            Key::M if self.tools.mode == Mode::Orbit => self.tools.mode = Mode::Fly,
            Key::M => self.tools.mode = Mode::Orbit,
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

    /// One that needs the studio turns to it.
    pub fn command(&mut self, command: Command) {
        use Command::*;
        if !matches!(command, Frame | Face(_) | Pick(_) | Focus(_) | ClearRuler) {
            self.enter_studio();
        }
        self.tools.shot.bounds = self.viewer.stage.bounds();
        self.tools.apply(command);
    }

    fn enter_studio(&mut self) {
        (self.settings.renderer, self.settings.debug) = (Renderer::Studio, None);
    }

    pub fn save_view(&mut self) {
        let link = format!("{}\n", self.tools.link());
        self.message = save("txt", |path| Ok(std::fs::write(path, link)?));
    }

    pub fn restore_view(&mut self, file: &Path) {
        match read_view(&file.to_string_lossy()) {
            Ok(link) => {
                self.tools.restore(link);
                self.enter_studio();
            }
            Err(error) => self.message = format!("{}: {error}", file.display()),
        }
    }

    pub fn toggle_freeze(&mut self) {
        self.settings.frozen = self.settings.frozen.xor(Some(self.settings.pose));
    }

    pub fn set_up(&mut self, up: UpAxis) {
        self.up = up;
        if let Err(error) = self.viewer.stage.set_up(up) {
            self.message = error.to_string();
        }
        self.command(Command::Frame);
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
        self.tools.shot.bounds = self.viewer.stage.bounds();
        let Shot { pose, setup, size, .. } = self.tools.shot;
        self.settings = Settings { pose, setup, size, ..self.settings };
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
        self.follow_picks();
        if std::mem::take(&mut self.wants_screenshot) {
            self.message = save("png", |path| save_png(&self.viewer.picture()?, path));
        }
        Ok(())
    }

    fn follow_picks(&mut self) {
        if !self.tools.is_busy() {
            return;
        }
        let Viewer { gpu, stage, view, .. } = &mut self.viewer;
        let drawn = Shot { size: self.settings.render_size(), ..self.settings.shot(stage) };
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let (vgeo, asset_of) = stage.with_assets();
        if let Err(error) = self.tools.follow_picks(vgeo, &mut encoder, (view, drawn), asset_of) {
            self.message = error.to_string();
        }
        gpu.queue.submit([encoder.finish()]);
    }

    /// Whether another frame would show the same.
    pub fn is_at_rest(&self) -> bool {
        self.viewer.has_converged() && !self.tools.is_busy() && self.progress.is_none()
    }
}

/// Writes the first of `vgeo-001.EXTENSION` onwards that is free, and says what came of it.
fn save(extension: &str, write: impl FnOnce(&Path) -> Result<()>) -> String {
    let mut names = (1..=u32::MAX).map(|at| PathBuf::from(format!("vgeo-{at:03}.{extension}")));
    let path = names.find(|path| !path.exists()).context("every name is taken");
    match path.and_then(|path| write(&path).map(|()| path)) {
        Ok(path) => format!("Saved {}", path.display()),
        Err(error) => format!("{error:#}"),
    }
}
