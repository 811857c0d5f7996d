//! The host's own materials.

use super::ShadeError;
use super::kernel::{self, Kernel, Key};
use crate::Renderer;
use std::task::{Context, Poll, Waker};
use vgeo_shaders::shading::{Program, Sink};

/// A material shader, for [`InstanceOptions::shader`](crate::InstanceOptions::shader). The default
/// is the built-in one, which shows an asset's own materials.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ShaderId(pub(crate) u8);

/// Describes a material shader of the host's.
///
/// Its WGSL defines `fn material(in: Fragment) -> Surface`, and may call `asset_surface(in)` for
/// what the asset's own material gives. It runs in a compute shader, so it samples with
/// `textureSampleGrad`. Every other name that does not start with `vgeo_` is the host's to use.
///
/// | `Fragment` | |
/// | --- | --- |
/// | `position`, `relative_position`, `local_position` | in the world, from the eye, and in the mesh |
/// | `normal`, `face_normal`, `tangent`, `to_eye` | unit vectors in the world; `tangent.w` is the bitangent's sign |
/// | `uv`, `uv_dx`, `uv_dy`, `uv1`, `uv1_dx`, `uv1_dy` | both UV sets, and their change a pixel |
/// | `color` | the vertex colour, linear |
/// | `instance`, `material`, `data` | ids, and [`InstanceOptions::data`](crate::InstanceOptions::data) |
/// | `pixel`, `barycentrics`, `front_facing`, `triangle_area_px` | |
///
/// A `Surface` has `base_color`, `normal`, `occlusion`, `roughness`, `metallic`, `emissive` and `unlit`.
#[derive(Clone, Copy, Debug, Default)]
pub struct ShaderDescriptor<'a> {
    /// Names it in errors.
    pub label: &'a str,
    /// Its source.
    pub wgsl: &'a str,
    /// Its `@group(1)`, visible to `COMPUTE` and without dynamic offsets. Under default limits this
    /// may have 2 storage buffers, 10 uniform buffers, 11 textures and 15 samplers.
    pub bindings: Option<(&'a wgpu::BindGroupLayout, &'a wgpu::BindGroup)>,
}

pub struct HostShader {
    pub label: String,
    pub wgsl: String,
    pub bindings: Option<(wgpu::BindGroupLayout, wgpu::BindGroup)>,
}

impl Renderer {
    /// Compiles a material shader. It serves lit colour and the G-buffer alike.
    ///
    /// Pixels are sorted by shader, so each costs a dispatch and its own pixels. Alpha masks stay
    /// the asset's: a shader cannot discard.
    pub fn create_shader(&mut self, descriptor: &ShaderDescriptor) -> Result<ShaderId, ShadeError> {
        let number = u8::try_from(self.shading.host_shaders.len() + 1)
            .map_err(|_| ShadeError::TooManyShaders)?;
        let shader = self.compile_shader(number, descriptor)?;
        self.shading.host_shaders.push(shader);
        Ok(ShaderId(number))
    }

    /// Gives a shader new source and bindings, as after an edit. On an error the old ones stay.
    pub fn replace_shader(
        &mut self,
        id: ShaderId,
        descriptor: &ShaderDescriptor,
    ) -> Result<(), ShadeError> {
        self.host_shader(id)?;
        *self.host_shader(id)? = self.compile_shader(id.0, descriptor)?;
        Ok(())
    }

    /// Gives a shader another bind group of the layout that it was made with.
    pub fn set_shader_bindings(
        &mut self,
        id: ShaderId,
        group: &wgpu::BindGroup,
    ) -> Result<(), ShadeError> {
        let HostShader { label, bindings, .. } = self.host_shader(id)?;
        let message = "it was made without bindings".to_owned();
        let (_, held) = bindings
            .as_mut()
            .ok_or_else(|| ShadeError::InvalidShader { label: label.clone(), message })?;
        held.clone_from(group);
        Ok(())
    }

    fn host_shader(&mut self, id: ShaderId) -> Result<&mut HostShader, ShadeError> {
        let index = usize::from(id.0).wrapping_sub(1);
        self.shading.host_shaders.get_mut(index).ok_or(ShadeError::UnknownShader)
    }

    /// Builds the commonest pipeline and the fullest layout, so that no later frame meets an error.
    fn compile_shader(
        &mut self,
        number: u8,
        descriptor: &ShaderDescriptor,
    ) -> Result<HostShader, ShadeError> {
        let shader = HostShader {
            label: descriptor.label.into(),
            wgsl: descriptor.wgsl.into(),
            bindings: descriptor.bindings.map(|(layout, group)| (layout.clone(), group.clone())),
        };
        let format = "rgba16float";
        let staged = [Sink::Staged { outputs: 1, format }, Sink::StagedDepth];
        let commonest = Key { program: Program::Lit, sinks: staged.to_vec(), shader: number };
        let direct = (1..5).map(|output| Sink::Direct { output, format });
        let sinks =
            direct.chain(staged).chain([Sink::HostDepth]).take(self.shading.storage_textures);
        let fullest = Key { program: Program::GBuffer, sinks: sinks.collect(), shader: number };

        let device = &self.gpu.device;
        let scopes = [wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::Validation]
            .map(|filter| device.push_error_scope(filter));
        kernel::layout(self, &fullest).with(device, descriptor.bindings.map(|(layout, _)| layout));
        let kernel = Kernel::of_program(self, &commonest, Some(&shader));
        let errors = Vec::from_iter(scopes.into_iter().rev().filter_map(|scope| now(scope.pop())?));
        if let Some(error) = errors.first() {
            // A module's own faults are reported apart, with their places in the source.
            let faults = now(kernel.module.get_compilation_info())
                .into_iter()
                .flat_map(|info| info.messages);
            let faults = Vec::from_iter(faults.map(|fault| fault.message));
            let message = if faults.is_empty() { error.to_string() } else { faults.join("\n") };
            return Err(ShadeError::InvalidShader { label: shader.label, message });
        }
        self.shading.kernels.retain(|key, _| key.shader != number);
        self.shading.kernels.insert(commonest, kernel);
        Ok(shader)
    }
}

/// The native back ends validate at once, so their futures are ready.
fn now<T>(future: impl Future<Output = T>) -> Option<T> {
    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}
