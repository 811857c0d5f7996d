//! What lies under a pixel, without a stall.

use super::{Picture, Route, Settings, ShadeError, ShadeState, flag};
use crate::asset::Assets;
use crate::gpu::wgsl::shade::pick::PICK;
use crate::gpu::{Binding, Gpu, Kernel, Readback, Recorder, RendererId, STORAGE};
use crate::scene::{InstanceId, Instances};
use glam::{DVec3, UVec2, Vec3};
use std::task::Poll;

/// `Picked` of the shader.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Picked {
    relative_position: Vec3,
    row: u32,
    normal: Vec3,
    material: u32,
}

/// A question to the GPU, which [`Renderer::picked`](crate::Renderer::picked) answers a frame or two later.
#[derive(Debug)]
pub struct Pick(Option<Question>);

#[derive(Debug)]
struct Question {
    renderer: RendererId,
    eye: DVec3,
    /// A row that is handed out later belongs to another instance.
    rows_added: u64,
    readback: Readback,
}

/// The surface under a pixel.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The instance that it belongs to.
    pub instance: InstanceId,
    /// The index of its node in the asset. Where a stand-in is drawn for many parts, it is the part
    /// whose box is nearest.
    pub node: u32,
    /// The point, in world space.
    pub position: DVec3,
    /// The normal there, without any normal map.
    pub normal: Vec3,
    /// The index of its material in its asset.
    pub material: u32,
}

pub(crate) struct Picker {
    kernel: Kernel,
    answer: wgpu::Buffer,
}

impl Picker {
    pub fn new(gpu: &Gpu) -> Self {
        let answer = gpu.buffer("pick", size_of::<Picked>() as u64, STORAGE);
        Self { kernel: gpu.kernel(&PICK), answer }
    }

    /// With `nearest` it stops at a blended layer, however clear. `rows_added` is that of the rows that the picture shows.
    pub fn ask(
        &self,
        recorder: &mut Recorder,
        state: &mut ShadeState,
        picture: &Picture,
        pixel: UVec2,
        nearest: bool,
        rows_added: u64,
    ) -> Result<Pick, ShadeError> {
        if pixel.cmpge(picture.camera.size).any() {
            return Ok(Pick::NOTHING);
        }
        let (gpu, mut settings) = (recorder.gpu, Settings { origin: pixel, ..Settings::default() });
        settings.set(flag::SHADE_PICK_NEAREST, nearest);
        let call = state.begin_call(gpu, picture, &settings, &Route::default(), [])?;
        let own = (&call, [(Binding::Picked, (&self.answer).into())]);
        recorder.section("pick");
        recorder.dispatch_with(&self.kernel, &own, UVec2::ONE);
        let readback = Readback::new(gpu, recorder.encoder(), &self.answer, self.answer.size());
        Ok(Pick(Some(Question {
            renderer: gpu.id,
            eye: picture.camera.eye(),
            rows_added,
            readback,
        })))
    }
}

impl Pick {
    pub(crate) const NOTHING: Self = Self(None);

    pub(crate) fn answer(
        &self,
        gpu: &Gpu,
        instances: &Instances,
        assets: &Assets,
    ) -> Poll<Option<Hit>> {
        let Some(question) = self.0.as_ref().filter(|question| question.renderer == gpu.id) else {
            return Poll::Ready(None);
        };
        question.readback.poll().map(|bytes| {
            let picked: Picked = bytemuck::pod_read_unaligned(&bytes?);
            let (instance, shows) = instances.owner_of_row(picked.row, question.rows_added)?;
            let position = question.eye + picked.relative_position.as_dvec3();
            Some(Hit {
                instance,
                node: instances.node_at(assets, instance, shows, position)?,
                position,
                normal: picked.normal,
                material: picked.material,
            })
        })
    }
}
