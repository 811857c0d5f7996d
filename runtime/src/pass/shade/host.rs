//! The host's own materials, and the pipelines of every material.

use super::program::{Dispatch, Sinks};
use super::{Program, ShadeError};
use crate::gpu::wgsl::shade::trial::TRY_BINDINGS;
use crate::gpu::{Compute, Deferred, Features, Gpu, Layout, catch, now};
use crate::pass::hosted::{Hosted, HostedRaster};
use crate::scene::{ShaderId, ShaderUse};
use std::collections::HashMap;
use std::sync::Arc;
use vgeo_shaders::host::HostMaterial;
use vgeo_shaders::shading::{self, Sink};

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
/// The function may also change `vgeo_point`: the `sun`, `sky` and `ground` that light the point, and a
/// blended layer's `alpha` and `transmission`. For a light of the host's own, add its irradiance times
/// `vgeo_reflected(in, surface, to_light)` to `emissive`.
///
/// The WGSL may also define either of these, which every view then runs as it rasterizes:
///
/// | | |
/// | --- | --- |
/// | `fn vgeo_discards(in: Fragment) -> bool` | True leaves a hole. |
/// | `fn vgeo_offset(vertex: vgeo_Vertex) -> vec3f` | Moves a vertex in the world, by at most [`InstanceOptions::max_offset`](crate::InstanceOptions::max_offset). The vertex has `position`, `local_position`, `instance`, `data` and `is_previous`, which asks for the last frame's offset. |
#[derive(Clone, Copy, Debug, Default)]
pub struct ShaderDescriptor<'a> {
    /// Names it in errors.
    pub label: &'a str,
    /// Its source.
    pub wgsl: &'a str,
    /// Its `@group(1)`, visible to `COMPUTE` and without dynamic offsets. Under default limits this
    /// may have 2 storage buffers, 10 uniform buffers, 11 textures and 15 samplers; or 1 storage buffer,
    /// if the shader moves or discards.
    pub bindings: Option<(&'a wgpu::BindGroupLayout, &'a wgpu::BindGroup)>,
}

struct HostShader {
    label: Arc<str>,
    wgsl: Arc<str>,
    bindings: Option<HostBindings>,
    raster: Option<HostedRaster>,
}

struct HostBindings {
    layout: wgpu::BindGroupLayout,
    group: wgpu::BindGroup,
    /// Takes the layout and does nothing with it.
    trial: Compute,
}

/// What tells one program's pipeline from another's.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    program: Program,
    /// Which of the program's variants.
    variant: usize,
    sinks: Sinks,
    /// 0 for the built-in material.
    shader: u8,
}

/// The built-in material and the host's, each compiled for the programs and targets that it meets.
pub(crate) struct Materials {
    gpu: Gpu,
    shaders: Vec<HostShader>,
    /// That of the instances that name none.
    pub(super) default_shader: u8,
    pipelines: HashMap<Key, Deferred<Compute>>,
}

impl Materials {
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), shaders: Vec::new(), default_shader: 0, pipelines: HashMap::new() }
    }

    pub fn create(
        &mut self,
        features: Features,
        descriptor: &ShaderDescriptor,
    ) -> Result<ShaderId, ShadeError> {
        let number =
            u8::try_from(self.shaders.len() + 1).map_err(|_| ShadeError::TooManyShaders)?;
        let shader = self.compile(features, number, descriptor)?;
        self.shaders.push(shader);
        Ok(ShaderId { renderer: self.gpu.id, number })
    }

    pub fn replace(
        &mut self,
        features: Features,
        id: ShaderId,
        descriptor: &ShaderDescriptor,
    ) -> Result<(), ShadeError> {
        let index = self.index_of(id)?;
        self.shaders[index] = self.compile(features, id.number, descriptor)?;
        Ok(())
    }

    pub fn set_bindings(
        &mut self,
        id: ShaderId,
        group: &wgpu::BindGroup,
    ) -> Result<(), ShadeError> {
        let index = self.index_of(id)?;
        let HostShader { label, bindings, .. } = &mut self.shaders[index];
        let Some(bindings) = bindings else {
            return Err(invalid(label, "it was made without bindings".into()));
        };
        if bindings.group != *group {
            bindings.check(&self.gpu, label, group)?;
            bindings.group.clone_from(group);
        }
        Ok(())
    }

    pub fn set_default(&mut self, id: ShaderId) -> Result<(), ShadeError> {
        self.default_shader = self.number_of(id)?;
        Ok(())
    }

    /// The shaders that move or discard any of a scene's instances.
    pub fn hosted(&self, used: &ShaderUse) -> Hosted<'_> {
        let mut hosted = Hosted::new(self.default_shader);
        for (number, shader) in (1..=u8::MAX).zip(&self.shaders) {
            let Some(raster) = &shader.raster else { continue };
            let is_at_work = |named| match raster.hooks.discards {
                true => used.is_named(named),
                false => used.may_move(named),
            };
            if is_at_work(number) || (number == self.default_shader && is_at_work(0)) {
                hosted.add(number, raster, shader.bindings.as_ref().map(|it| &it.group));
            }
        }
        hosted
    }

    /// How many of the host's shaders `program` runs on a picture.
    pub(super) fn host_shaders(&self, program: Program, picture_has_any: bool) -> u8 {
        if program.has_materials() && picture_has_any { self.shaders.len() as u8 } else { 0 }
    }

    pub(super) fn number_of(&self, id: ShaderId) -> Result<u8, ShadeError> {
        if id == ShaderId::default() { Ok(0) } else { self.index_of(id).map(|_| id.number) }
    }

    pub(super) fn dispatch(
        &mut self,
        features: Features,
        program: Program,
        sinks: &[Sink],
        shader: u8,
    ) -> Dispatch {
        let host = usize::from(shader).checked_sub(1).map(|index| &self.shaders[index]);
        let variant = program.shader().variant(features);
        let key = Key { program, variant, sinks: sinks.into(), shader };
        let defer = |key: &Key| key.pipeline(&self.gpu, features, host);
        let pipeline = self.pipelines.entry(key).or_insert_with_key(defer).clone();
        let host_group = host.and_then(|it| Some(it.bindings.as_ref()?.group.clone()));
        Dispatch { pipeline, shader, host_group }
    }

    fn index_of(&self, id: ShaderId) -> Result<usize, ShadeError> {
        let is_ours = id.renderer == self.gpu.id;
        is_ours.then(|| usize::from(id.number) - 1).ok_or(ShadeError::UnknownShader)
    }

    /// Builds the commonest pipeline and the fullest layout, so that no later frame meets an error.
    fn compile(
        &mut self,
        features: Features,
        number: u8,
        descriptor: &ShaderDescriptor,
    ) -> Result<HostShader, ShadeError> {
        let (gpu, label) = (&self.gpu, descriptor.label);
        let format = "rgba16float";
        let staged = [Sink::Staged { outputs: 1, format }, Sink::StagedDepth];
        let (program, sinks) = (Program::Lit, Sinks::from_slice(&staged));
        let features = features | Features::HOST_MATERIAL;
        let commonest =
            Key { program, variant: program.shader().variant(features), sinks, shader: number };
        let direct = (1..5).map(|output| Sink::Direct { output, format });
        let most = gpu.limits.max_storage_textures_per_shader_stage as usize;
        let sinks = Sinks::from_iter(direct.chain(staged).chain([Sink::HostDepth]).take(most));
        let material = Some(HostMaterial { number, source: "" });
        let fullest = shading::program(Program::GBuffer.shader(), features, &sinks, material);

        let ((shader, pipeline), error) = catch(&gpu.device, || {
            let layout = Layout::new(&gpu.device, &fullest.slots, wgpu::ShaderStages::COMPUTE);
            gpu.compiler.pipeline_layout(&layout, descriptor.bindings.map(|(layout, _)| layout));
            let bindings = descriptor.bindings.map(|(layout, group)| HostBindings {
                layout: layout.clone(),
                group: group.clone(),
                trial: gpu.compiler.compute(label, TRY_BINDINGS.source(features), Some(layout)),
            });
            let (label, wgsl) = (label.into(), descriptor.wgsl.into());
            let layout = descriptor.bindings.map(|(layout, _)| layout);
            let raster = HostedRaster::new(gpu, features, &label, (number, &wgsl), layout);
            let shader = HostShader { label, wgsl, bindings, raster };
            let pipeline = commonest.pipeline(gpu, features, Some(&shader));
            pipeline.get();
            (shader, pipeline)
        });
        if let Some(error) = error {
            let faults = faults_in(&pipeline.get().module, descriptor.wgsl);
            return Err(invalid(label, if faults.is_empty() { error.to_string() } else { faults }));
        }
        if let Some(bindings) = &shader.bindings {
            bindings.check(gpu, label, &bindings.group)?;
        }
        self.pipelines.retain(|key, _| key.shader != number);
        self.pipelines.insert(commonest, pipeline);
        Ok(shader)
    }
}

impl Key {
    fn pipeline(
        &self,
        gpu: &Gpu,
        features: Features,
        host: Option<&HostShader>,
    ) -> Deferred<Compute> {
        let Self { program, sinks, shader: number, .. } = self.clone();
        let layout = host.and_then(|host| Some(host.bindings.as_ref()?.layout.clone()));
        let host = host.map(|host| (host.label.clone(), host.wgsl.clone()));
        gpu.compiler.defer(move |compiler| {
            let material = host.as_ref().map(|(_, source)| HostMaterial { number, source });
            let source = shading::program(program.shader(), features, &sinks, material);
            let label = host.as_ref().map_or(source.entry_point, |(label, _)| label);
            compiler.compute(label, source, layout.as_ref())
        })
    }
}

impl HostBindings {
    fn check(&self, gpu: &Gpu, label: &str, group: &wgpu::BindGroup) -> Result<(), ShadeError> {
        let tried = gpu.rehearse(&[], |recorder| {
            let pass = recorder.bind(&self.trial, &());
            pass.set_bind_group(1, group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
        });
        let needs =
            "its bind group must have the layout that it was made with, and no dynamic offset";
        tried.map_err(|error| invalid(label, format!("{needs}: {error}")))
    }
}

fn invalid(label: &str, message: String) -> ShadeError {
    ShadeError::InvalidShader { label: label.into(), message }
}

/// A module's own faults, with their places in the host's text. One that lies past that text, in
/// ours, can only be about what ours needs of it.
fn faults_in(module: &wgpu::ShaderModule, wgsl: &str) -> String {
    let messages = now(module.get_compilation_info()).into_iter().flat_map(|info| info.messages);
    let describe = |fault: wgpu::CompilationMessage| {
        if fault.location.is_none_or(|place| (place.offset as usize) < wgsl.len()) {
            return fault.message;
        }
        let words = |line| str::split(line, |it: char| !it.is_alphanumeric() && it != '_');
        let defines = |line| words(line).filter(|it| !it.is_empty()).take(2).eq(["fn", "material"]);
        let line =
            wgsl.lines().position(defines).map_or(wgsl.lines().count().max(1), |line| line + 1);
        format!(
            "wgsl:{line}: it must be whole, define `material` as `fn material(in: Fragment) -> Surface`, \
             any hooks as `fn vgeo_offset(vertex: vgeo_Vertex) -> vec3f` and `fn vgeo_discards(in: Fragment) -> bool`, \
             and leave `Fragment`, `Surface`, `asset_surface` and other `vgeo_` names alone ({})",
            fault.message.lines().find(|line| !line.trim().is_empty()).unwrap_or_default().trim()
        )
    };
    Vec::from_iter(messages.map(describe)).join("\n")
}
