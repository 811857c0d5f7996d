//! The compute rasterizers again, for each material shader that moves vertices or discards pixels.
//!
//! Such a shader's clusters wait in the same bins as the rest. Each set of kernels draws its own,
//! and passes over the others.

use crate::gpu::wgsl::raster::{clusters::RASTER_CLUSTERS, tiles::RASTER_TILES};
use crate::gpu::{Features, Gpu, Kernel, Layout, Recorder};
use std::sync::Arc;
use vgeo_shaders::host::{Hooks, HostMaterial};

/// One shader's kernels.
pub(crate) struct HostedRaster {
    pub hooks: Hooks,
    clusters: Kernel,
    tiles: Kernel,
}

impl HostedRaster {
    /// `None` for a shader that takes no part in raster. What wgpu refuses of it, it refuses here.
    pub fn new(
        gpu: &Gpu,
        features: Features,
        label: &Arc<str>,
        (number, wgsl): (u8, &Arc<str>),
        bindings: Option<&wgpu::BindGroupLayout>,
    ) -> Option<Self> {
        let hooks = Some(Hooks::of(wgsl)).filter(|hooks| hooks.any())?;
        let material = HostMaterial { number, source: wgsl };
        let fullest = material.joined_to(&RASTER_TILES, features | Features::BLEND);
        let layout = Layout::new(&gpu.device, &fullest.slots, wgpu::ShaderStages::COMPUTE);
        gpu.compiler.pipeline_layout(&layout, bindings);
        let source = wgpu::ShaderSource::Wgsl(fullest.wgsl.into());
        drop(gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }));

        let [clusters, tiles] = [&RASTER_CLUSTERS, &RASTER_TILES].map(|shader| {
            let (label, wgsl, bindings) = (label.clone(), wgsl.clone(), bindings.cloned());
            gpu.variants_by(shader, move |compiler, features| {
                let source = HostMaterial { number, source: &wgsl }.joined_to(shader, features);
                compiler.compute(&label, source, bindings.as_ref())
            })
        });
        Some(Self { hooks, clusters, tiles })
    }
}

/// The part that the host's shaders take in one frame's raster.
#[derive(Default)]
pub(crate) struct Hosted<'a> {
    /// The shader of the instances that name none.
    pub default_shader: u8,
    /// A bit for each shader that is at work.
    pub discarding: [u32; 8],
    pub moving: [u32; 8],
    shaders: Vec<(&'a HostedRaster, Option<&'a wgpu::BindGroup>)>,
}

impl<'a> Hosted<'a> {
    pub fn new(default_shader: u8) -> Self {
        Self { default_shader, ..Self::default() }
    }

    pub fn add(
        &mut self,
        number: u8,
        raster: &'a HostedRaster,
        group: Option<&'a wgpu::BindGroup>,
    ) {
        let (word, shift) = (usize::from(number / 32), number % 32);
        self.discarding[word] |= u32::from(raster.hooks.discards) << shift;
        self.moving[word] |= u32::from(raster.hooks.moves) << shift;
        self.shaders.push((raster, group));
    }

    pub fn is_empty(&self) -> bool {
        self.shaders.is_empty()
    }

    /// Some clusters go to the masked bins, whatever their materials.
    pub fn discards(&self) -> bool {
        self.discarding != [0; 8]
    }

    /// Follows a dispatch of the built-in cluster rasterizer, with the same arguments.
    pub fn draw_clusters(&self, recorder: &mut Recorder, kind: Features, groups: u32) {
        let is_opaque = kind & (Features::ALPHA_TEST | Features::BLEND) == Features::NONE;
        for &(raster, group) in &self.shaders {
            if !(is_opaque && raster.hooks.discards) {
                dispatch(recorder, &raster.clusters, kind, group, groups);
            }
        }
    }

    /// Follows a dispatch of the built-in tile rasterizer, with the same arguments.
    pub fn draw_tiles(&self, recorder: &mut Recorder, kind: Features, groups: u32) {
        for &(raster, group) in &self.shaders {
            dispatch(recorder, &raster.tiles, kind, group, groups);
        }
    }
}

fn dispatch(
    recorder: &mut Recorder,
    kernel: &Kernel,
    kind: Features,
    host_group: Option<&wgpu::BindGroup>,
    groups: u32,
) {
    let pass = recorder.bind(kernel.variant(recorder.features | kind).get(), &());
    if let Some(group) = host_group {
        pass.set_bind_group(1, group, &[]);
    }
    pass.dispatch_workgroups(groups, 1, 1);
}
