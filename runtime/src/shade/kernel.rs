//! The compute pipelines that run a program over a view's pixels.

use super::host::HostShader;
use super::resources::{Call, Layout, Resource, loaded_texture};
use super::route::{self, Route};
use super::{Target, bins};
use crate::Renderer;
use crate::pass::bindings;
use crate::texture::SURFACE_BINDINGS;
use vgeo_shaders::shading::{self, HostMaterial, Program, Sink};
use wgpu::{StorageTextureAccess, TextureFormat, TextureViewDimension};

/// What `resolve.wgsl` reads.
pub const RESOLVE_BINDINGS: [u32; 6] = {
    use bindings::*;
    [TABLES, POOL, VIEW, INSTANCES, VISIBILITY, WORK]
};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub program: Program,
    pub sinks: Vec<Sink>,
    /// 0 for the built-in material.
    pub shader: u8,
}

#[derive(Clone)]
pub struct Kernel {
    pub layout: Layout,
    pub module: wgpu::ShaderModule,
    pipeline: wgpu::ComputePipeline,
}

impl Kernel {
    pub fn new(
        device: &wgpu::Device,
        label: &str,
        source: &str,
        entry_point: &str,
        layout: Layout,
        host_layout: Option<&wgpu::BindGroupLayout>,
    ) -> Self {
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let module = device
            .create_shader_module(wgpu::ShaderModuleDescriptor { label: Some(label), source });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(label),
            layout: Some(&layout.with(device, host_layout)),
            module: &module,
            entry_point: Some(entry_point),
            compilation_options: Default::default(),
            cache: None,
        });
        Self { layout, module, pipeline }
    }

    pub fn of_program(renderer: &Renderer, key: &Key, host: Option<&HostShader>) -> Self {
        let material = host.map(|host| HostMaterial { number: key.shader, source: &host.wgsl });
        let source =
            shading::kernel(renderer.assets.pool_kind(), key.program, &key.sinks, material);
        let label = host.map_or("vgeo shade", |host| &host.label);
        let host_layout = host.and_then(|host| host.bindings.as_ref()).map(|(layout, _)| layout);
        let layout = layout(renderer, key);
        Self::new(&renderer.gpu.device, label, &source, shading::ENTRY_POINT, layout, host_layout)
    }

    pub fn bind(&self, call: &mut Call, pass: &mut wgpu::ComputePass, own: Vec<(u32, Resource)>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &call.bind_group(&self.layout, own), &[call.offset]);
    }
}

pub fn layout(renderer: &Renderer, key: &Key) -> Layout {
    let resolve = &RESOLVE_BINDINGS[..];
    let shared = match key.program {
        Program::Lit | Program::Debug => [resolve, SURFACE_BINDINGS].concat(),
        Program::GBuffer => [resolve, SURFACE_BINDINGS, &[bindings::PREVIOUS_INSTANCES]].concat(),
        Program::Depth => vec![bindings::VIEW, bindings::VISIBILITY],
        Program::DebugCounters => [resolve, &[bindings::OVERDRAW]].concat(),
    };
    let mut own: Vec<_> = key.sinks.iter().map(|&sink| (sink.binding(), sink_type(sink))).collect();
    if key.shader != 0 {
        own.push((
            bins::READ_BINDING,
            loaded_texture(wgpu::TextureSampleType::Uint, TextureViewDimension::D2),
        ));
    }
    Layout::new(renderer, wgpu::ShaderStages::COMPUTE, &shared, &own)
}

fn sink_type(sink: Sink) -> wgpu::BindingType {
    let name = match sink {
        Sink::Direct { format, .. } | Sink::Staged { format, .. } => Some(format),
        Sink::StagedDepth | Sink::HostDepth => None,
    };
    let is_array = matches!(sink, Sink::Staged { .. });
    let is_read = sink == Sink::HostDepth;
    wgpu::BindingType::StorageTexture {
        access: if is_read {
            StorageTextureAccess::ReadWrite
        } else {
            StorageTextureAccess::WriteOnly
        },
        format: name.and_then(route::format_named).unwrap_or(TextureFormat::R32Float),
        view_dimension: if is_array {
            TextureViewDimension::D2Array
        } else {
            TextureViewDimension::D2
        },
    }
}

/// The storage textures that a route needs, in as few dispatches as the device's limit allows.
fn sinks_by_dispatch(call: &mut Call, route: &Route) -> Vec<Vec<(Sink, Resource)>> {
    let texture = |target: Target| Resource::Texture(target.view.clone());
    let direct = |&(output, target, format)| (Sink::Direct { output, format }, texture(target));
    let mut sinks: Vec<_> = route.direct.iter().map(direct).collect();
    let (colors, depth) = staging(call, route);
    let outputs = route.staged.iter().map(|(output, _)| 1 << output).sum();
    let staged =
        route::wgsl_name(route.staging_format()).map(|format| Sink::Staged { outputs, format });
    sinks.extend(staged.zip(colors));
    sinks.extend(depth.map(|depth| (Sink::StagedDepth, depth)));

    // Each dispatch tests the host's depth. What one has written passes the next one's test.
    let tested = Vec::from_iter(route.storage_depth.map(|depth| (Sink::HostDepth, texture(depth))));
    if sinks.is_empty() && !tested.is_empty() {
        return vec![tested];
    }
    let limit = call.renderer.shading.storage_textures.saturating_sub(tested.len()).max(1);
    sinks.chunks(limit).map(|chunk| [chunk, &tested].concat()).collect()
}

/// The textures in which a route's colours and depth wait for the copy.
pub fn staging(call: &mut Call, route: &Route) -> (Option<Resource>, Option<Resource>) {
    let (size, layers) = (call.drawn.camera.size, route.staged.len() as u32);
    (
        (layers > 0).then(|| call.scratch(route.staging_format(), size, Some(layers))),
        route.needs_copy().then(|| call.scratch(TextureFormat::R32Float, size, None)),
    )
}

/// Runs `program` with the built-in material over the view, and with each host shader over its bin.
pub fn dispatch(call: &mut Call, program: Program, route: &Route, host_shaders: u8) {
    let groups = call.drawn.camera.size.map(|side| side.div_ceil(8));
    let mut pass = call.compute_pass("shade");
    for sinks in sinks_by_dispatch(call, route) {
        let own: Vec<_> =
            sinks.iter().map(|(sink, texture)| (sink.binding(), texture.clone())).collect();
        let mut key = Key { program, sinks: sinks.iter().map(|sink| sink.0).collect(), shader: 0 };
        compiled(call.renderer, &key).bind(call, &mut pass, own.clone());
        pass.dispatch_workgroups(groups.x, groups.y, 1);
        for shader in 1..=host_shaders {
            key.shader = shader;
            let own = [&own[..], &[(bins::READ_BINDING, bins::texture(call))]].concat();
            compiled(call.renderer, &key).bind(call, &mut pass, own);
            let shading = &call.renderer.shading;
            if let Some((_, group)) = &shading.host_shaders[usize::from(shader) - 1].bindings {
                pass.set_bind_group(1, group, &[]);
            }
            shading.sorter.iter().for_each(|sorter| sorter.dispatch_bin(&mut pass, shader));
        }
    }
}

fn compiled(renderer: &mut Renderer, key: &Key) -> Kernel {
    if let Some(kernel) = renderer.shading.kernels.get(key) {
        return kernel.clone();
    }
    let host =
        usize::from(key.shader).checked_sub(1).map(|index| &renderer.shading.host_shaders[index]);
    let kernel = Kernel::of_program(renderer, key, host);
    renderer.shading.kernels.insert(key.clone(), kernel.clone());
    kernel
}
