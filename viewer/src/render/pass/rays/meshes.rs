//! An acceleration structure of the ordinary meshes, of which the runtime's knows nothing.

use glam::{DAffine3, DMat4};
use vgeo::wgpu::{self, AccelerationStructureUpdateMode, BufferUsages};

use crate::render::Frame;
use crate::render::pass::shapes;
use crate::scene::Shape;

const FLAGS: wgpu::AccelerationStructureFlags = wgpu::AccelerationStructureFlags::PREFER_FAST_TRACE;

pub struct MeshScene {
    /// Each shape's structure, and its first vertex in `rays vertices`.
    shapes: [(wgpu::Blas, u32); Shape::ALL.len()],
    top: Option<wgpu::Tlas>,
}

impl MeshScene {
    pub fn new(frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Self {
        let triangles = Shape::ALL.map(shapes::triangles);
        let usage = BufferUsages::STORAGE | BufferUsages::BLAS_INPUT;
        frame.resources.upload("rays vertices", &triangles.concat(), usage);
        let mut end = 0;
        let shapes = triangles.map(|vertices| {
            let (first_vertex, vertex_count) = (end, vertices.len() as u32);
            end += vertex_count;
            let size = wgpu::BlasTriangleGeometrySizeDescriptor {
                vertex_format: wgpu::VertexFormat::Float32x3,
                vertex_count,
                index_format: None,
                index_count: None,
                flags: wgpu::AccelerationStructureGeometryFlags::OPAQUE,
            };
            let update_mode = AccelerationStructureUpdateMode::Build;
            let blas = frame.gpu.device.create_blas(
                &wgpu::CreateBlasDescriptor { label: Some("shape"), flags: FLAGS, update_mode },
                wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors: vec![size.clone()] },
            );
            let geometry =
                wgpu::BlasGeometries::TriangleGeometries(vec![wgpu::BlasTriangleGeometry {
                    size: &size,
                    vertex_buffer: frame.resources.buffer("rays vertices"),
                    first_vertex,
                    vertex_stride: size_of::<shapes::Vertex>() as u64,
                    index_buffer: None,
                    first_index: None,
                    transform_buffer: None,
                    transform_buffer_offset: None,
                }]);
            encoder.build_acceleration_structures(
                [&wgpu::BlasBuildEntry { blas: &blas, geometry }],
                [],
            );
            (blas, first_vertex)
        });
        Self { shapes, top: None }
    }

    /// Builds `rays meshes`, in the order of the buffer `meshes` and like it relative to the eye.
    pub fn build(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) {
        let (meshes, count) = (&frame.stage.meshes, frame.stage.meshes.len().max(1));
        self.top.take_if(|top| top.get().len() != count);
        let top = self.top.get_or_insert_with(|| {
            let top = frame.gpu.device.create_tlas(&wgpu::CreateTlasDescriptor {
                label: Some("meshes"),
                max_instances: count as u32,
                flags: FLAGS,
                update_mode: AccelerationStructureUpdateMode::Build,
            });
            frame.resources.insert_structure("rays meshes", top.clone());
            top
        });
        for index in 0..count {
            top[index] = meshes.get(index).map(|mesh| {
                let placed = DAffine3::from_translation(-frame.camera.eye()) * mesh.transform();
                let rows = DMat4::from(placed).as_mat4().transpose().to_cols_array();
                let (blas, custom_data) = &self.shapes[mesh.shape as usize];
                let mut instance = wgpu::TlasInstance::from_blas_transformed(
                    blas,
                    std::array::from_fn(|at| rows[at]),
                );
                instance.custom_data = *custom_data;
                instance
            });
        }
        encoder.build_acceleration_structures([], [&*top]);
    }
}
