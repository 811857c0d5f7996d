//! Ordinary meshes beside the virtual ones: a depth prepass, and the G-buffer.

use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DMat4, Mat4, UVec2, Vec3};
use vgeo::shadow::HostCaster;
use vgeo::wgpu::util::DeviceExt;
use vgeo::wgpu::{self, BufferUsages, CompareFunction, TextureFormat};

use super::geometry::SURFACE_TARGETS;
use super::shapes;
use crate::camera::Bounds;
use crate::render::kernel::{Bindings, Drawing, Kernel, keep, shader};
use crate::render::{Frame, Pass};
use crate::scene::{Color, MeshEntry, Shape};

/// The CPU goes through them all in every frame.
pub const MAX_MESHES: usize = 1 << 16;
/// The `Instance` of the buffer `meshes`.
pub const INSTANCE: &str = include_str!("mesh_instance.wgsl");
const DEPTH_FORMAT: TextureFormat = TextureFormat::Depth32Float;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Instance {
    world_from_object: Mat4,
    normal_from_object: Mat4,
    color: Vec3,
    roughness: f32,
    emissive: Vec3,
    metallic: f32,
}

/// The depth prepass and the G-buffer pass.
pub fn passes(device: &wgpu::Device, geometry: &Rc<Geometry>) -> [Box<dyn Pass>; 2] {
    let module = shader(device, "meshes", &[INSTANCE, include_str!("meshes.wgsl")]);
    let painter = |compare, targets: &[_], names| {
        let layout = wgpu::VertexBufferLayout {
            array_stride: size_of::<shapes::Vertex>() as u64,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3],
        };
        let depth = Some(wgpu::DepthStencilState {
            format: DEPTH_FORMAT,
            depth_write_enabled: Some(targets.is_empty()),
            depth_compare: Some(compare),
            stencil: Default::default(),
            bias: Default::default(),
        });
        let primitive =
            wgpu::PrimitiveState { cull_mode: Some(wgpu::Face::Back), ..Default::default() };
        let pipeline =
            Drawing { vertex: "for_camera", buffers: &[Some(layout)], primitive, depth, targets }
                .build(device, &module);
        let bindings = Bindings::new(pipeline.get_bind_group_layout(0), names);
        Painter { geometry: geometry.clone(), pipeline, bindings }
    };
    let targets = SURFACE_TARGETS.map(|(_, format)| Some(format.into()));
    let merge = [include_str!("merge_depth.wgsl")];
    [
        Box::new(Prepass(painter(CompareFunction::Greater, &[], &["frame", "meshes"]))),
        Box::new(Surfaces {
            painter: painter(CompareFunction::Equal, &targets, &["frame", "meshes", "depth"]),
            merge: Kernel::new(
                device,
                "merge depth",
                &merge,
                &["frame", "mesh depth", "depth", "motion"],
            ),
        }),
    ]
}

/// Every shape in one vertex buffer.
pub struct Geometry {
    vertices: wgpu::Buffer,
    ranges: [Range<u32>; 4],
}

impl Geometry {
    pub fn new(device: &wgpu::Device) -> Self {
        let mut vertices = Vec::new();
        let ranges = Shape::ALL.map(|shape| {
            let first = vertices.len() as u32;
            vertices.extend(shapes::triangles(shape));
            first..vertices.len() as u32
        });
        let vertices = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: Some("shapes"),
            contents: bytemuck::cast_slice(&vertices),
            usage: BufferUsages::VERTEX | BufferUsages::STORAGE,
        });
        Self { vertices, ranges }
    }

    pub fn caster(&self, mesh: &MeshEntry) -> HostCaster {
        HostCaster {
            vertices: self.vertices.clone(),
            offset: 0,
            stride: size_of::<shapes::Vertex>() as u32,
            indices: None,
            range: self.ranges[mesh.shape as usize].clone(),
            bounds: [Bounds::UNIT.min, Bounds::UNIT.max].map(|corner| corner.as_vec3()),
            transform: mesh.transform(),
            revision: 0,
        }
    }
}

struct Painter {
    geometry: Rc<Geometry>,
    pipeline: wgpu::RenderPipeline,
    bindings: Bindings,
}

impl Painter {
    /// A pass with no colour targets clears its depth; the other keeps the prepass's.
    fn begin<'a>(
        &mut self,
        frame: &Frame,
        encoder: &'a mut wgpu::CommandEncoder,
        colors: &[Option<wgpu::RenderPassColorAttachment>],
    ) -> wgpu::RenderPass<'a> {
        let load = if colors.is_empty() { wgpu::LoadOp::Clear(0.0) } else { wgpu::LoadOp::Load };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: colors,
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: frame.resources.texture("mesh depth"),
                depth_ops: Some(wgpu::Operations { load, store: wgpu::StoreOp::Store }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings.group(&frame.gpu.device, frame.resources), &[]);
        pass.set_vertex_buffer(0, self.geometry.vertices.slice(..));
        pass
    }

    /// One draw for each run of a shape.
    fn draw(&self, pass: &mut wgpu::RenderPass, meshes: &[MeshEntry]) {
        let mut first = 0;
        for run in meshes.chunk_by(|a, b| a.shape == b.shape) {
            let vertices = self.geometry.ranges[run[0].shape as usize].clone();
            pass.draw(vertices, first..first + run.len() as u32);
            first += run.len() as u32;
        }
    }
}

/// Writes `mesh depth`, which also hides virtual geometry.
struct Prepass(Painter);

impl Pass for Prepass {
    fn name(&self) -> &'static str {
        "mesh_depth"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        let instance = |mesh: &MeshEntry| {
            let placed = DAffine3::from_translation(-frame.settings.pose.eye) * mesh.transform();
            Instance {
                world_from_object: DMat4::from(placed).as_mat4(),
                normal_from_object: DMat4::from_mat3(placed.matrix3.inverse().transpose())
                    .as_mat4(),
                color: Color::or_grey(mesh.color, 0.6),
                roughness: mesh.roughness.map_or(0.7, |value| value.0 as f32),
                emissive: Color::or_grey(mesh.emissive, 0.0),
                metallic: mesh.metallic.map_or(0.0, |value| value.0 as f32),
            }
        };
        let instances: Vec<Instance> = frame.stage.meshes.iter().map(instance).collect();
        frame.resources.upload("meshes", &instances, BufferUsages::STORAGE);
        let size = if instances.is_empty() { UVec2::ONE } else { frame.size() };
        frame.resources.declare_texture("mesh depth", size, DEPTH_FORMAT);
        !instances.is_empty()
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let mut pass = self.0.begin(frame, encoder, &[]);
        self.0.draw(&mut pass, &frame.stage.meshes);
        Ok(())
    }

    fn streams(&self) -> bool {
        true
    }
}

/// Completes the G-buffer where no virtual geometry is in front.
struct Surfaces {
    painter: Painter,
    merge: Kernel,
}

impl Pass for Surfaces {
    fn name(&self) -> &'static str {
        "mesh_gbuffer"
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        if !frame.stage.meshes.is_empty() {
            let colors = SURFACE_TARGETS.map(|(name, _)| keep(frame.resources.texture(name)));
            let mut pass = self.painter.begin(frame, encoder, &colors);
            self.painter.draw(&mut pass, &frame.stage.meshes);
        }
        self.merge.run(frame, encoder, frame.size());
        Ok(())
    }
}
