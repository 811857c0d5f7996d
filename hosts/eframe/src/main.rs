//! Shows a cooked model in a panel of an egui window: `vgeo-eframe MODEL.vgeo`. Drag to turn it.

use eframe::{egui, egui_wgpu::RenderState};
use vgeo::glam::{DAffine3, DQuat, DVec3, UVec2};
use vgeo::shade::{Lighting, Targets};
use vgeo::{Camera, Renderer};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

struct App {
    gpu: RenderState,
    vgeo: Renderer,
    view: vgeo::View,
    /// vgeo draws into the texture, and egui shows it by the id.
    picture: Option<(wgpu::TextureView, egui::TextureId)>,
    turn: egui::Vec2,
}

impl App {
    fn new(gpu: RenderState, path: &str) -> Result<Self> {
        let mut vgeo = Renderer::new(&gpu.device, &gpu.queue, &Default::default());
        let model = vgeo.assets_mut().open(path)?;
        let [min, max] = vgeo.assets_mut().wait(model)?.bounds;
        let fit = DAffine3::from_scale(DVec3::splat(min.distance(max).recip()));
        vgeo.place(model, fit * DAffine3::from_translation(-min.midpoint(max)))?;
        let view = vgeo.create_view(&Default::default());
        Ok(Self { gpu, vgeo, view, picture: None, turn: egui::Vec2::ZERO })
    }

    fn draw(&mut self, size: UVec2) -> Result<egui::TextureId> {
        let RenderState { device, queue, renderer, .. } = &self.gpu;
        let extent = wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 };
        if let Some((_, id)) = self.picture.take_if(|(old, _)| old.texture().size() != extent) {
            renderer.write().free_texture(&id);
        }
        let (picture, id) = &*self.picture.get_or_insert_with(|| {
            use wgpu::TextureUsages as Usages;
            let texture = device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size: extent,
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format: wgpu::TextureFormat::Rgba8Unorm,
                usage: Usages::STORAGE_BINDING | Usages::TEXTURE_BINDING,
                view_formats: &[],
            });
            let (view, filter) = (texture.create_view(&Default::default()), Default::default());
            let id = renderer.write().register_native_texture(device, &view, filter);
            (view, id)
        });
        let [yaw, pitch] = [self.turn.x, self.turn.y].map(|angle| f64::from(-angle));
        let eye = DQuat::from_rotation_y(yaw) * DQuat::from_rotation_x(pitch) * (DVec3::Z * 1.3);
        let camera = Camera::look_at(eye, DVec3::ZERO, 0.8, 0.01, size);
        let clear = Some(wgpu::Color::BLACK);
        let targets = Targets { clear, encode_srgb: true, ..Targets::color(picture) };
        let mut encoder = device.create_command_encoder(&Default::default());
        self.vgeo.prepare(&mut encoder);
        self.vgeo.draw_lit(
            &mut encoder,
            &mut self.view,
            &camera,
            &targets,
            &Lighting::default(),
        )?;
        queue.submit([encoder.finish()]);
        Ok(*id)
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        egui::Panel::left("settings").show(ui, |ui| {
            ui.add(egui::Slider::new(&mut self.view.settings.tau, 0.5..=16.0).text("pixel error"));
            ui.label(format!("{} triangles", self.view.stats().counters.triangles));
        });
        let points = ui.available_size();
        let pixels = (points * ui.pixels_per_point()).round().max(egui::Vec2::ONE);
        let response = match self.draw(UVec2::new(pixels.x as u32, pixels.y as u32)) {
            Ok(id) => ui.add(egui::Image::new((id, points)).sense(egui::Sense::drag())),
            Err(error) => ui.label(error.to_string()),
        };
        self.turn += response.drag_delta() * 0.01;
        self.turn.y = self.turn.y.clamp(-1.5, 1.5);
        // Detail streams in over the frames after a change.
        ui.request_repaint();
    }
}

fn main() -> Result<()> {
    let path = std::env::args().nth(1).ok_or("usage: vgeo-eframe MODEL.vgeo")?;
    let start = |context: &eframe::CreationContext| -> Result<Box<dyn eframe::App>> {
        Ok(Box::new(App::new(context.wgpu_render_state.clone().ok_or("no wgpu")?, &path)?))
    };
    let run = eframe::run_native("vgeo in egui", Default::default(), Box::new(start));
    Ok(run.map_err(|error| error.to_string())?)
}
