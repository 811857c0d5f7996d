//! Draws the bounds of instances, and the frozen camera's frustum, over `output`.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Vec3};
use vgeo::wgpu::{self, BufferUsages};

use crate::camera::{Bounds, Pose};
use crate::render::kernel::{Bindings, Drawing, shader};
use crate::render::{Frame, OUTPUT_FORMAT, Pass};

/// More boxes than this hide the picture.
const MAX_BOXES: usize = 10_000;
const BOUNDS_COLOR: [u8; 4] = [60, 255, 120, 255];
const FRUSTUM_COLOR: [u8; 4] = [255, 220, 40, 255];

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Vertex(Vec3, [u8; 4]);

pub struct Lines {
    pipeline: wgpu::RenderPipeline,
    bindings: Bindings,
    vertices: u32,
}

impl Lines {
    pub fn new(device: &wgpu::Device) -> Self {
        let layout = wgpu::VertexBufferLayout {
            array_stride: size_of::<Vertex>() as u64,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Unorm8x4],
        };
        let topology = wgpu::PrimitiveTopology::LineList;
        let pipeline = Drawing {
            vertex: "vertex",
            buffers: &[Some(layout)],
            primitive: wgpu::PrimitiveState { topology, ..Default::default() },
            depth: None,
            targets: &[Some(OUTPUT_FORMAT.into())],
        }
        .build(device, &shader(device, "lines", &[include_str!("lines.wgsl")]));
        let bindings = Bindings::new(pipeline.get_bind_group_layout(0), &["frame"]);
        Self { pipeline, bindings, vertices: 0 }
    }
}

impl Pass for Lines {
    fn name(&self) -> &'static str {
        "lines"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        let settings = frame.settings;
        let frustum = |pose: Pose| {
            let slopes = pose.slopes(settings.size);
            Bounds::UNIT.corners().map(|corner| {
                let ray = (corner.truncate() * 2.0 * slopes).extend(-1.0);
                pose.eye + pose.axes() * ray * (corner.z + 0.5) * 2.0 * pose.distance()
            })
        };
        let boxes =
            frame.stage.instance_corners().take(if settings.bounds { MAX_BOXES } else { 0 });
        let vertices: Vec<Vertex> = (boxes.map(|corners| (corners, BOUNDS_COLOR)))
            .chain(settings.frozen.map(|pose| (frustum(pose), FRUSTUM_COLOR)))
            .flat_map(|(corners, color)| {
                edges(corners).map(move |end| Vertex((end - settings.pose.eye).as_vec3(), color))
            })
            .collect();
        self.vertices = vertices.len() as u32;
        if !vertices.is_empty() {
            frame.resources.upload("lines", &vertices, BufferUsages::VERTEX);
        }
        !vertices.is_empty()
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let mut pass = self.bindings.draw_over_output(frame, encoder, &self.pipeline);
        pass.set_vertex_buffer(0, frame.resources.buffer("lines").slice(..));
        pass.draw(0..self.vertices, 0..1);
        Ok(())
    }
}

/// Both ends of the twelve edges between corners in the order of [`Bounds::corners`].
fn edges(corners: [DVec3; 8]) -> impl Iterator<Item = DVec3> {
    let pairs = (0..8).flat_map(|from| [1, 2, 4].map(|bit| [from, from | bit]));
    pairs.filter(|[from, to]| from != to).flatten().map(move |corner| corners[corner])
}
