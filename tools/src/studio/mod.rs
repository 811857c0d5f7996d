//! Draws a shot: the model on a neutral ground, under one light.

mod lamp;
mod screen;

use crate::pose::jittered;
use crate::{Shot, clip_from_relative};
use bytemuck::{Pod, Zeroable};
use glam::{DVec2, Mat4, Vec2, Vec4};
use screen::{Pictures, Screen};
use vgeo::shade::{DepthTarget, ShadeError, ShaderDescriptor, ShaderId, Targets};
use vgeo::wgpu::{self, CommandEncoder, TextureView};
use vgeo::{Camera, Renderer, View, ViewDescriptor, ViewKind, ViewSettings};

/// Sixteenths of a pixel: its centre, then seven of Direct3D's pattern for eight samples.
const JITTERS: [[f32; 2]; 8] =
    [[0., 0.], [5., 1.], [-3., -5.], [-5., 5.], [3., 7.], [-7., -1.], [7., -7.], [1., -3.]];

/// `Stage` of `stage.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Stage {
    light_from_eye: Mat4,
    origins: [Vec4; 3],
    directions: [Vec4; 3],
    ruler: [Vec4; 2],
    ground_height: f32,
    ground_shade: f32,
    weight: f32,
    stroke: f32,
    look: u32,
    has_shadows: u32,
    is_cut: u32,
    padding: u32,
}

/// A small renderer for looking at one model. While nothing changes, it gathers eight frames into a
/// picture with smooth edges, and is then [at rest](Self::is_at_rest).
pub struct Studio {
    /// The width of the ruler's line, in pixels.
    pub stroke_px: f32,
    queue: wgpu::Queue,
    screen: Screen,
    pictures: Pictures,
    material: ShaderId,
    light_view: View,
    /// What the last frame drew, and how many frames of it have been gathered.
    gathered: Option<((Shot, ViewSettings), usize)>,
}

impl Studio {
    /// `format` is that of its targets. It must not be sRGB, since the values are encoded already.
    pub fn new(
        vgeo: &mut Renderer,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        format: wgpu::TextureFormat,
    ) -> Result<Self, ShadeError> {
        let screen = Screen::new(device, format, size_of::<Stage>() as u64);
        let pictures = screen.pictures(glam::UVec2::ONE);
        let wgsl = concat!(
            include_str!("material.wgsl"),
            include_str!("stage.wgsl"),
            "const STAGE_GROUP = 1u;"
        );
        let bindings = Some((&screen.stage_layout, &pictures.stage));
        let material = vgeo.create_shader(&ShaderDescriptor { label: "studio", wgsl, bindings })?;
        let (label, kind) = ("light".into(), ViewKind::Shadow);
        let light_view = vgeo.create_view(&ViewDescriptor { label, kind, ..Default::default() });
        let queue = queue.clone();
        Ok(Self { stroke_px: 2.0, queue, screen, pictures, material, light_view, gathered: None })
    }

    /// Drops what has been gathered. Call it when instances have changed.
    pub fn restart(&mut self) {
        self.gathered = None;
    }

    /// Whether another frame would show the same.
    pub fn is_at_rest(&self, shot: &Shot) -> bool {
        self.gathered.is_some_and(|((drawn, _), frames)| drawn == *shot && frames == JITTERS.len())
    }

    /// Draws a frame into `target`, which has the shot's size. Call it once after each
    /// [`Renderer::prepare`]. It sets the view's clipping planes, and leaves the renderer with its
    /// built-in default shader.
    pub fn draw(
        &mut self,
        vgeo: &mut Renderer,
        encoder: &mut CommandEncoder,
        view: &mut View,
        shot: &Shot,
        target: &TextureView,
    ) -> Result<(), ShadeError> {
        if self.pictures.size != shot.size {
            self.pictures.destroy();
            self.pictures = self.screen.pictures(shot.size);
            vgeo.set_shader_bindings(self.material, &self.pictures.stage)?;
        }
        shot.cut(&mut view.settings);
        let has_shadows = shot.setup.casts_shadows();
        let is_settled = vgeo.assets().is_settled()
            && view.is_settled()
            && (!has_shadows || self.light_view.is_settled());
        let drawn = (*shot, view.settings);
        let frame = self.gathered.filter(|it| it.0 == drawn && is_settled).map_or(0, |it| it.1);
        self.gathered = Some((drawn, (frame + 1).min(JITTERS.len())));

        let jitter = Vec2::from(JITTERS[frame % JITTERS.len()]) / 16.0;
        let (camera, light) = (shot.camera(), lamp::camera(shot));
        let weight = if frame < JITTERS.len() { 1.0 / (frame + 1) as f32 } else { 0.0 };
        let stage = Stage { weight, ..self.stage(shot, &light, jitter) };
        self.queue.write_buffer(&self.screen.stage, 0, bytemuck::bytes_of(&stage));

        vgeo.set_default_shader(self.material)?;
        vgeo.rasterize(encoder, view, &jittered(camera, jitter))?;
        if has_shadows {
            // The light draws the very cut that the eye sees, so the faintest relief casts a shadow.
            self.light_view.settings = ViewSettings { lod_camera: Some(camera), ..view.settings };
            let map = DepthTarget::cleared(&self.pictures.shadow_map);
            vgeo.rasterize(encoder, &mut self.light_view, &light)?;
            vgeo.write_shadow(encoder, &mut self.light_view, &map, view)?;
        }
        self.screen.draw_ground(encoder, &self.pictures);
        vgeo.shade_lit(encoder, view, &Targets::color(&self.pictures.lit), &lamp::lighting(shot))?;
        self.screen.finish(encoder, &mut self.pictures, target);
        vgeo.set_default_shader(ShaderId::default())
    }

    fn stage(&self, shot: &Shot, light: &Camera, jitter: Vec2) -> Stage {
        let (eye, size) = (shot.camera().eye(), shot.size.as_dvec2());
        let rays =
            [DVec2::X, DVec2::Y, DVec2::ZERO].map(|at| shot.ray(at - jitter.as_dvec2() / size));
        let by_pixel = |[right, down, corner]: [glam::DVec3; 3]| {
            [(right - corner) / size.x, (down - corner) / size.y, corner]
                .map(|column| column.as_vec3().extend(0.0))
        };
        let ends = shot.setup.points.map(|end| shot.project(end?.position));
        Stage {
            light_from_eye: clip_from_relative(light, eye),
            origins: by_pixel(rays.map(|ray| ray.origin - eye)),
            directions: by_pixel(rays.map(|ray| ray.direction)),
            ruler: ends
                .map(|end| end.map_or(Vec4::ZERO, |at| ((at * size).as_vec2(), 1.0, 0.0).into())),
            ground_height: (shot.bounds.min.y - eye.y) as f32,
            ground_shade: lamp::ground_shade(shot),
            weight: 1.0,
            stroke: self.stroke_px,
            look: shot.setup.look as u32,
            has_shadows: shot.setup.casts_shadows().into(),
            is_cut: shot.setup.is_cut().into(),
            padding: 0,
        }
    }
}
