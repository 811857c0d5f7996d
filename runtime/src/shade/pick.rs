//! What lies under a pixel, without a stall.

use super::kernel::{Kernel, RESOLVE_BINDINGS};
use super::resources::{Call, Layout, Resource};
use super::{Settings, ShadeError};
use crate::pass::{bindings, buffer};
use crate::{InstanceId, Renderer, View};
use glam::{DVec3, UVec2, Vec3};
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use vgeo_shaders::shading::{self, Program};
use wgpu::BufferUsages;

const BINDING: u32 = 54;

/// `Picked` of the shader.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Picked {
    relative_position: Vec3,
    row: u32,
    normal: Vec3,
    material: u32,
}

/// A question to the GPU, which [`Renderer::picked`] answers a frame or two later.
#[derive(Debug)]
pub struct Pick(Option<Question>);

#[derive(Debug)]
struct Question {
    eye: DVec3,
    /// A row that is handed out later belongs to another instance.
    rows_added: u64,
    readback: wgpu::Buffer,
    mapped: Arc<OnceLock<bool>>,
}

/// The surface under a pixel.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The instance that it belongs to.
    pub instance: InstanceId,
    /// The point, in world space.
    pub position: DVec3,
    /// The normal there, without any normal map.
    pub normal: Vec3,
    /// The index of its material in its asset.
    pub material: u32,
}

pub struct Picker {
    kernel: Kernel,
    answer: wgpu::Buffer,
}

impl Picker {
    fn new(renderer: &Renderer) -> Self {
        let device = &renderer.gpu.device;
        let own = [(
            BINDING,
            bindings::buffer_type(wgpu::BufferBindingType::Storage { read_only: false }),
        )];
        let layout = Layout::new(renderer, wgpu::ShaderStages::COMPUTE, &RESOLVE_BINDINGS, &own);
        let source = shading::pick(renderer.assets.pool_kind());
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        Self {
            kernel: Kernel::new(device, "vgeo pick", &source, shading::ENTRY_POINT, layout, None),
            answer: buffer(device, "pick", size_of::<Picked>() as u64, usage),
        }
    }
}

impl Renderer {
    /// Asks what a view has rasterized at a pixel of its viewport in this frame. The host's own
    /// meshes do not hide anything from it.
    pub fn pick(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        view: &mut View,
        pixel: UVec2,
    ) -> Result<Pick, ShadeError> {
        let drawn = self.drawn_for(view, Program::Lit)?;
        let Some(drawn) = drawn.filter(|drawn| pixel.cmplt(drawn.camera.size).all()) else {
            return Ok(Pick(None));
        };
        let picker = self.shading.picker.take().unwrap_or_else(|| Picker::new(self));
        let settings = Settings { origin: pixel, ..Settings::default() };
        let mut call = Call::begin(self, encoder, view, &drawn, &settings);
        let mut pass = call.compute_pass("pick");
        picker.kernel.bind(
            &mut call,
            &mut pass,
            vec![(BINDING, Resource::Buffer(picker.answer.clone()))],
        );
        pass.dispatch_workgroups(1, 1, 1);
        drop(pass);

        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let readback = buffer(&self.gpu.device, "pick readback", picker.answer.size(), usage);
        encoder.copy_buffer_to_buffer(&picker.answer, 0, &readback, 0, None);
        let mapped = Arc::new(OnceLock::new());
        let signal = Arc::clone(&mapped);
        encoder.map_buffer_on_submit(&readback, wgpu::MapMode::Read, .., move |result| {
            signal.get_or_init(|| result.is_ok());
        });
        self.shading.picker = Some(picker);
        let (eye, rows_added) = (drawn.camera.eye(), self.bvh.rows_added);
        Ok(Pick(Some(Question { eye, rows_added, readback, mapped })))
    }

    /// The answer to a [`Self::pick`]; `None` where nothing was drawn. It is pending until the GPU
    /// has run that frame, and the host has submitted again or polled its device.
    pub fn picked(&self, pick: &Pick) -> Poll<Option<Hit>> {
        match &pick.0 {
            // The callback lets go of its handle when it has run, or when its encoder is dropped.
            Some(question) if Arc::strong_count(&question.mapped) > 1 => Poll::Pending,
            question => Poll::Ready(question.as_ref().and_then(|question| self.hit(question))),
        }
    }

    fn hit(&self, question: &Question) -> Option<Hit> {
        question.mapped.get().filter(|&&is_mapped| is_mapped)?;
        let picked: Picked =
            bytemuck::pod_read_unaligned(&question.readback.get_mapped_range(..).ok()?);
        Some(Hit {
            instance: self.instances.owner_of_row(picked.row, question.rows_added)?,
            position: question.eye + picked.relative_position.as_dvec3(),
            normal: picked.normal,
            material: picked.material,
        })
    }
}
