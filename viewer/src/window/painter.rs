//! Paints the picture and egui's meshes on to the window.

use std::collections::HashMap;

use egui::epaint::{ImageData, ImageDelta, Primitive, Vertex};
use egui::{ClippedPrimitive, TextureId, TexturesDelta};
use glam::{UVec2, Vec2};
use vgeo::wgpu::util::{BufferInitDescriptor, DeviceExt};
use vgeo::wgpu::{self, BufferUsages, TextureFormat, TextureUsages};

use crate::gpu::Gpu;
use crate::render::kernel::{Drawing, keep};

/// How egui's meshes name the picture.
pub const PICTURE: TextureId = TextureId::User(0);

pub struct Painter {
    gpu: Gpu,
    pipeline: wgpu::RenderPipeline,
    sampler: wgpu::Sampler,
    textures: HashMap<TextureId, (wgpu::TextureView, wgpu::BindGroup)>,
}

impl Painter {
    /// `format` must not be sRGB: the values are encoded already.
    pub fn new(gpu: &Gpu, format: TextureFormat) -> Self {
        let layout = wgpu::VertexBufferLayout {
            array_stride: size_of::<Vertex>() as u64,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: &wgpu::vertex_attr_array![0 => Float32x2, 1 => Float32x2, 2 => Unorm8x4],
        };
        let blend = Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING);
        let targets = &[Some(wgpu::ColorTargetState { blend, ..format.into() })];
        let module = gpu.device.create_shader_module(wgpu::include_wgsl!("painter.wgsl"));
        Self {
            gpu: gpu.clone(),
            pipeline: Drawing {
                vertex: "vertex",
                buffers: &[Some(layout)],
                targets,
                ..Default::default()
            }
            .build(&gpu.device, &module),
            sampler: gpu.bilinear_sampler(),
            textures: HashMap::new(),
        }
    }

    /// Applies and empties egui's changes. Those that it frees are no longer drawn with.
    pub fn update_textures(&mut self, changes: &mut TexturesDelta) {
        for (id, deltas) in changes.set.drain() {
            deltas.iter().for_each(|delta| self.write_texture(id, delta));
        }
        self.textures.retain(|id, _| !changes.free.contains(id));
        changes.clear();
    }

    fn write_texture(&mut self, id: TextureId, delta: &ImageDelta) {
        let ImageData::Color(image) = &delta.image;
        let [width, height] = [image.width(), image.height()].map(|side| side as u32);
        if delta.pos.is_none() {
            let usage = TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST;
            let view = self.gpu.texture(
                "egui",
                UVec2::new(width, height),
                TextureFormat::Rgba8Unorm,
                usage,
            );
            let group = self.group(&view);
            self.textures.insert(id, (view, group));
        }
        let Some((view, _)) = self.textures.get(&id) else { return };
        let [x, y] = delta.pos.unwrap_or_default().map(|at| at as u32);
        self.gpu.queue.write_texture(
            wgpu::TexelCopyTextureInfo {
                origin: wgpu::Origin3d { x, y, z: 0 },
                ..view.texture().as_image_copy()
            },
            bytemuck::cast_slice(image.pixels()),
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * width), ..Default::default() },
            wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        );
    }

    fn group(&self, view: &wgpu::TextureView) -> wgpu::BindGroup {
        self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("egui"),
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &[
                wgpu::BindGroupEntry {
                    binding: 0,
                    resource: wgpu::BindingResource::TextureView(view),
                },
                wgpu::BindGroupEntry {
                    binding: 1,
                    resource: wgpu::BindingResource::Sampler(&self.sampler),
                },
            ],
        })
    }

    pub fn paint(
        &self,
        target: &wgpu::TextureView,
        picture: &wgpu::TextureView,
        overlay: Vec<ClippedPrimitive>,
        pixels_per_point: f32,
    ) {
        let device = &self.gpu.device;
        let size = UVec2::new(target.texture().width(), target.texture().height());
        let buffer = |contents: &[u8], usage| {
            device.create_buffer_init(&BufferInitDescriptor {
                label: Some("egui"),
                contents,
                usage,
            })
        };
        let mut encoder = device.create_command_encoder(&Default::default());
        let picture = self.group(picture);
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[keep(target)],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        for ClippedPrimitive { clip_rect, primitive } in overlay {
            let Primitive::Mesh(mut mesh) = primitive else { continue };
            let group = match self.textures.get(&mesh.texture_id) {
                Some((_, group)) => group,
                None if mesh.texture_id == PICTURE => &picture,
                None => continue,
            };
            let pixel = |point: egui::Pos2| Vec2::new(point.x, point.y) * pixels_per_point;
            for vertex in &mut mesh.vertices {
                let clip = pixel(vertex.pos) / size.as_vec2() * 2.0 - 1.0;
                vertex.pos = egui::pos2(clip.x, -clip.y);
            }
            let [min, max] = [clip_rect.min, clip_rect.max]
                .map(|corner| pixel(corner).round().as_uvec2().min(size));
            let extent = max.saturating_sub(min);
            pass.set_scissor_rect(min.x, min.y, extent.x, extent.y);
            pass.set_bind_group(0, group, &[]);
            let vertices = buffer(bytemuck::cast_slice(&mesh.vertices), BufferUsages::VERTEX);
            let indices = buffer(bytemuck::cast_slice(&mesh.indices), BufferUsages::INDEX);
            pass.set_vertex_buffer(0, vertices.slice(..));
            pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
            pass.draw_indexed(0..mesh.indices.len() as u32, 0, 0..1);
        }
        drop(pass);
        self.gpu.queue.submit([encoder.finish()]);
    }
}
