//! The structure over all the instances that rays can hit, and the bind group that offers it to the host.

use super::shapes::Shape;
use crate::gpu::tlas_instance;
use crate::gpu::{Bind, Binding, Gpu, Layout, OutOfMemory, STORAGE};
use crate::scene::split_position;
use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DMat4, DVec3, IVec3, Vec3};
use vgeo_shaders::Slot;
use vgeo_shaders::rays::{SCENE_BINDING, library};

/// `RayFrame` of the shaders.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct RayFrame {
    eye_cell: IVec3,
    error_angle: f32,
    eye_offset: Vec3,
    near: f32,
    eye: Vec3,
    padding: u32,
}

/// One instance.
pub(super) struct Traced<'a> {
    pub row: u32,
    pub last_material: u32,
    pub world_from_mesh: DAffine3,
    pub shape: &'a Shape,
}

pub(super) struct Top {
    pub layout: wgpu::BindGroupLayout,
    /// The origin of its space, which keeps near the eye so that floats stay exact.
    pub origin: DVec3,
    pub instances: usize,
    slots: Vec<Slot>,
    pub frame: wgpu::Buffer,
    pub tlas: wgpu::Tlas,
    pub traced_rows: wgpu::Buffer,
}

impl Top {
    pub fn new(gpu: &Gpu) -> Self {
        let (slots, visibility) =
            (library(0).slots, wgpu::ShaderStages::COMPUTE | wgpu::ShaderStages::FRAGMENT);
        let mut entries = Layout::entries(&slots, visibility);
        let ty = wgpu::BindingType::AccelerationStructure { vertex_return: false };
        entries.push(wgpu::BindGroupLayoutEntry {
            binding: SCENE_BINDING,
            visibility,
            ty,
            count: None,
        });
        let descriptor =
            wgpu::BindGroupLayoutDescriptor { label: Some("vgeo rays"), entries: &entries };
        let (tlas, traced_rows) = room_for(gpu, 1);
        Self {
            layout: gpu.device.create_bind_group_layout(&descriptor),
            origin: DVec3::ZERO,
            instances: 0,
            slots,
            frame: gpu.uniform::<RayFrame>("ray frame"),
            tlas,
            traced_rows,
        }
    }

    /// Replaces all its instances. Those past the device's limit are left out.
    pub fn build<'a>(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        origin: DVec3,
        traced: impl Iterator<Item = Traced<'a>>,
    ) -> Result<(), OutOfMemory> {
        let instance = |Traced { row, last_material, mut world_from_mesh, shape }| {
            world_from_mesh.translation -= origin;
            let rows = DMat4::from(world_from_mesh).as_mat4().transpose().to_cols_array();
            let instance = tlas_instance(
                shape.blas.as_ref()?,
                std::array::from_fn(|at| rows[at]),
                shape.quads.start,
            );
            Some((instance, [row, last_material]))
        };
        let most = gpu.limits.max_tlas_instance_count as usize;
        let (instances, rows): (Vec<_>, Vec<[u32; 2]>) =
            traced.filter_map(instance).take(most).unzip();
        let held = self.tlas.get().len();
        if !(held / 8..=held).contains(&rows.len()) {
            let wanted = (2 * rows.len()).clamp(1, most);
            (self.tlas, self.traced_rows) = gpu.try_allocate(|| room_for(gpu, wanted))?;
        }
        let mut instances = instances.into_iter();
        for index in 0..self.tlas.get().len() {
            self.tlas[index] = instances.next();
        }
        (self.origin, self.instances) = (origin, rows.len());
        gpu.queue.write_buffer(&self.traced_rows, 0, bytemuck::cast_slice(&rows));
        encoder.build_acceleration_structures([], [&self.tlas]);
        Ok(())
    }

    pub fn write_frame(&self, gpu: &Gpu, eye: DVec3, error_angle: f32, near: f32) {
        let (eye_cell, eye_offset) = split_position(eye);
        let eye = (eye - self.origin).as_vec3();
        let frame = RayFrame { eye_cell, error_angle, eye_offset, near, eye, padding: 0 };
        gpu.queue.write_buffer(&self.frame, 0, bytemuck::bytes_of(&frame));
    }

    /// For this frame. `owners` have the tables, rows and textures, which `prepare` may have replaced.
    pub fn bind(
        &self,
        gpu: &Gpu,
        owners: [&dyn Bind; 2],
        pool: &wgpu::Buffer,
        layout: &wgpu::BindGroupLayout,
    ) -> wgpu::BindGroup {
        let own = [
            (Binding::RayFrame, &self.frame),
            (Binding::TracedRows, &self.traced_rows),
            (Binding::Pool, pool),
        ]
        .map(|(binding, buffer)| (binding, buffer.into()));
        let entries = self.slots.iter().filter_map(|&Slot { binding, .. }| {
            let theirs = || owners.iter().find_map(|owner| owner.resource(binding));
            Some(own.resource(binding).or_else(theirs)?.entry(binding))
        });
        let scene =
            wgpu::BindGroupEntry { binding: SCENE_BINDING, resource: self.tlas.as_binding() };
        let entries = &Vec::from_iter(entries.chain([scene]));
        gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some("vgeo rays"),
            layout,
            entries,
        })
    }
}

fn room_for(gpu: &Gpu, instances: usize) -> (wgpu::Tlas, wgpu::Buffer) {
    let tlas = gpu.device.create_tlas(&wgpu::CreateTlasDescriptor {
        label: Some("vgeo rays"),
        max_instances: instances as u32,
        flags: wgpu::AccelerationStructureFlags::PREFER_FAST_TRACE,
        update_mode: wgpu::AccelerationStructureUpdateMode::Build,
    });
    (tlas, gpu.buffer("traced rows", 8 * instances as u64, STORAGE))
}
