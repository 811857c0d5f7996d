//! An ordinary wgpu draw of a source mesh, to compare with.

use crate::rig::Gpu;
use glam::{DAffine3, DMat4, Vec4};
use vgeo::{Camera, DepthOrder};
use vgeo_testdata::Mesh;
use wgpu::TextureUsages;
use wgpu::util::DeviceExt;

const SHADER: &str = "
    @vertex fn main(@location(0) clip: vec4<f32>) -> @builtin(position) vec4<f32> { return clip; }
";

/// Draws the front faces of each placement into a new depth texture, in the camera's own convention.
pub fn draw_depth(
    gpu: &Gpu,
    placements: &[(&Mesh, DAffine3)],
    camera: &Camera,
    samples: u32,
) -> wgpu::TextureView {
    let device = &gpu.device;
    let mut corners: Vec<Vec4> = Vec::new();
    for (mesh, transform) in placements {
        let view_from_mesh = camera.world_from_view.inverse() * *transform;
        let clip_from_mesh = camera.clip_from_view.as_dmat4() * DMat4::from(view_from_mesh);
        let eye = transform.inverse().transform_point3(camera.eye());
        let forward = view_from_mesh.inverse().transform_vector3(glam::DVec3::NEG_Z);
        for triangle in &mesh.triangles {
            let [a, b, c] = triangle.map(|index| mesh.positions[index as usize].as_dvec3());
            let sight = if camera.is_orthographic() { forward } else { a - eye };
            if (b - a).cross(c - a).dot(sight) < 0.0 {
                corners
                    .extend([a, b, c].map(|point| (clip_from_mesh * point.extend(1.0)).as_vec4()));
            }
        }
    }
    let vertices = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: bytemuck::cast_slice(&corners),
        usage: wgpu::BufferUsages::VERTEX,
    });

    let (far, compare) = match camera.depth {
        DepthOrder::Forward => (1.0, wgpu::CompareFunction::Less),
        DepthOrder::Reversed => (0.0, wgpu::CompareFunction::Greater),
    };
    let format = wgpu::TextureFormat::Depth32Float;
    let source = wgpu::ShaderSource::Wgsl(SHADER.into());
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[Some(wgpu::VertexBufferLayout {
                array_stride: 16,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: &wgpu::vertex_attr_array![0 => Float32x4],
            })],
        },
        primitive: Default::default(),
        depth_stencil: Some(wgpu::DepthStencilState {
            format,
            depth_write_enabled: Some(true),
            depth_compare: Some(compare),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: wgpu::MultisampleState { count: samples, ..Default::default() },
        fragment: None,
        multiview_mask: None,
        cache: None,
    });
    let mut usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING;
    usage.set(TextureUsages::COPY_SRC, samples == 1);
    let depth = gpu.texture(camera.size, format, samples, usage);
    gpu.run(|encoder| {
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &depth,
                depth_ops: Some(wgpu::Operations {
                    load: wgpu::LoadOp::Clear(far),
                    store: wgpu::StoreOp::Store,
                }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        pass.set_vertex_buffer(0, vertices.slice(..));
        pass.draw(0..corners.len() as u32, 0..1);
    });
    depth
}

/// The same depth, reversed as a `Visibility` has it.
pub fn reversed_depth(gpu: &Gpu, placements: &[(&Mesh, DAffine3)], camera: &Camera) -> Vec<f32> {
    let depth: Vec<f32> = gpu.read_texture(&draw_depth(gpu, placements, camera, 1));
    let forward = camera.depth == DepthOrder::Forward;
    depth.into_iter().map(|depth| if forward { 1.0 - depth } else { depth }).collect()
}
