//! Compiles kernels on first use, and records their dispatches into as few passes as timing allows.

use super::bindings::{BindGroups, Layout, Resources, buffer_type};
use super::raster::HardwareRaster;
use crate::asset::Assets;
use crate::device::Capabilities;
use crate::timing::Timer;
use std::collections::HashMap;
use std::sync::Arc;
use vgeo_shaders::visibility::{Kernel, Output};
use wgpu::util::DeviceExt;

/// Which of a frame's repeated dispatches this is: `Stage` in the shaders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stage {
    /// Which set of counters it uses.
    pub set: usize,
    round: u32,
}

impl Stage {
    pub const FIRST: Self = Self { set: 0, round: 0 };
    pub const SECOND: Self = Self { set: 1, round: 0 };
    pub const IDS: Self = Self { set: 2, round: 0 };
    const ROUNDS: u32 = 8;

    pub fn round(self, round: u32) -> Self {
        Self { round, ..self }
    }
}

/// A bind group for each [`Stage`].
pub(crate) struct Stages {
    layout: wgpu::BindGroupLayout,
    groups: Vec<wgpu::BindGroup>,
}

impl Stages {
    fn new(device: &wgpu::Device) -> Self {
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: Some("vgeo stage"),
            entries: &[wgpu::BindGroupLayoutEntry {
                binding: 0,
                visibility: wgpu::ShaderStages::COMPUTE | wgpu::ShaderStages::FRAGMENT,
                ty: buffer_type(wgpu::BufferBindingType::Uniform),
                count: None,
            }],
        });
        let groups = (0..3 * Stage::ROUNDS).map(|index| {
            let phase = index / Stage::ROUNDS * super::lists::LISTS as u32;
            let uniform = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: Some("vgeo stage"),
                contents: bytemuck::bytes_of(&[phase, index % Stage::ROUNDS, 0, 0]),
                usage: wgpu::BufferUsages::UNIFORM,
            });
            device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: Some("vgeo stage"),
                layout: &layout,
                entries: &[wgpu::BindGroupEntry {
                    binding: 0,
                    resource: uniform.as_entire_binding(),
                }],
            })
        });
        Self { groups: groups.collect(), layout }
    }

    pub fn group(&self, stage: Stage) -> &wgpu::BindGroup {
        &self.groups[stage.set * Stage::ROUNDS as usize + stage.round as usize]
    }

    pub fn pipeline_layout(&self, device: &wgpu::Device, layout: &Layout) -> wgpu::PipelineLayout {
        device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: Some("vgeo"),
            bind_group_layouts: &[Some(&layout.group), Some(&self.layout)],
            immediate_size: 0,
        })
    }
}

/// The host's device, with what has been compiled for it.
pub(crate) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub capabilities: Capabilities,
    pub timer: Timer,
    /// The view label of passes that serve all views.
    pub no_view: Arc<str>,
    pub stages: Stages,
    pub hardware: HashMap<Output, HardwareRaster>,
    kernels: HashMap<Kernel, (wgpu::ComputePipeline, Layout)>,
}

impl Gpu {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self {
            device: device.clone(),
            queue: queue.clone(),
            capabilities: Capabilities::of(device),
            timer: Timer::new(device, queue),
            no_view: "".into(),
            stages: Stages::new(device),
            hardware: HashMap::new(),
            kernels: HashMap::new(),
        }
    }
}

/// Compiles one of our own shaders, without the counter that wgpu adds to every loop.
#[expect(unsafe_code)]
pub(crate) fn compile(device: &wgpu::Device, label: &str, source: String) -> wgpu::ShaderModule {
    let descriptor = wgpu::ShaderModuleDescriptor {
        label: Some(label),
        source: wgpu::ShaderSource::Wgsl(source.into()),
    };
    let checks = wgpu::ShaderRuntimeChecks {
        force_loop_bounding: false,
        ..wgpu::ShaderRuntimeChecks::checked()
    };
    // SAFETY: the only promise made is that no loop runs for ever. Each counts up to a bound that is
    // fixed before it starts and far below the counter's range. Bounds checks stay on.
    unsafe { device.create_shader_module_trusted(descriptor, checks) }
}

pub(crate) struct Recorder<'a> {
    pub gpu: &'a mut Gpu,
    pub assets: &'a Assets,
    pub bind_groups: &'a mut BindGroups,
    pub resources: &'a Resources<'a>,
    pub label: &'a Arc<str>,
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: &'a mut wgpu::CommandEncoder,
    section: &'static str,
}

impl<'a> Recorder<'a> {
    pub fn new(
        gpu: &'a mut Gpu,
        encoder: &'a mut wgpu::CommandEncoder,
        assets: &'a Assets,
        bind_groups: &'a mut BindGroups,
        resources: &'a Resources<'a>,
        label: &'a Arc<str>,
    ) -> Self {
        Self { gpu, assets, bind_groups, resources, label, pass: None, encoder, section: "" }
    }

    /// Names the dispatches that follow. While passes are timed, they get one of their own.
    pub fn section(&mut self, name: &'static str) {
        self.section = name;
        if self.gpu.timer.enabled {
            self.pass = None;
        }
    }

    /// Ends the compute pass, for commands of another kind.
    pub fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.pass = None;
        self.encoder
    }

    pub fn dispatch(&mut self, kernel: Kernel, stage: Stage, groups: u32) {
        self.dispatch_2d(kernel, stage, glam::uvec2(groups, 1));
    }

    pub fn dispatch_2d(&mut self, kernel: Kernel, stage: Stage, groups: glam::UVec2) {
        let Gpu { device, timer, stages, kernels, .. } = &mut *self.gpu;
        let (pipeline, layout) = kernels.entry(kernel).or_insert_with(|| {
            let label = format!("vgeo {}", kernel.entry_point());
            let layout = Layout::of_kernel(device, self.assets, kernel);
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(&label),
                layout: Some(&stages.pipeline_layout(device, &layout)),
                module: &compile(device, &label, kernel.source(self.assets.pool_kind())),
                entry_point: Some(kernel.entry_point()),
                compilation_options: wgpu::PipelineCompilationOptions {
                    // Every kernel writes its workgroup memory before it reads it.
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            });
            (pipeline, layout)
        });
        let pass = self.pass.get_or_insert_with(|| {
            let timestamps = timer.pass(self.label, self.section);
            let descriptor = wgpu::ComputePassDescriptor {
                label: Some(self.section),
                timestamp_writes: timestamps.as_ref().map(|it| it.compute()),
            };
            self.encoder.begin_compute_pass(&descriptor).forget_lifetime()
        });
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, self.bind_groups.get(device, layout, self.resources), &[]);
        pass.set_bind_group(1, stages.group(stage), &[]);
        pass.dispatch_workgroups(groups.x, groups.y, 1);
    }
}
