//! Shaders whose bindings are named resources.

use glam::UVec2;
use vgeo::wgpu;

use super::resources::{Resource, Resources};

/// It reads a uniform `frame`, which it does not declare.
pub const FRAME: &str = include_str!("frame.wgsl");

/// Compiles WGSL after [`FRAME`], with `frame` at binding 0.
pub fn shader(device: &wgpu::Device, label: &str, sources: &[&str]) -> wgpu::ShaderModule {
    shader_after("", device, label, sources)
}

/// `first` may have directives.
fn shader_after(
    first: &str,
    device: &wgpu::Device,
    label: &str,
    sources: &[&str],
) -> wgpu::ShaderModule {
    let source =
        [first, FRAME, "@group(0) @binding(0) var<uniform> frame: Frame;\n", &sources.concat()]
            .concat();
    device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: Some(label),
        source: wgpu::ShaderSource::Wgsl(source.into()),
    })
}

/// A bind group of a pipeline: the named resources, numbered from 0.
pub struct Bindings {
    layout: wgpu::BindGroupLayout,
    names: Vec<&'static str>,
    /// The latest two, so that swapping a history texture makes no new group.
    recent: Vec<(Vec<Resource>, wgpu::BindGroup)>,
}

impl Bindings {
    pub fn new(layout: wgpu::BindGroupLayout, names: &[&'static str]) -> Self {
        Self { layout, names: names.into(), recent: Vec::new() }
    }

    pub fn group(&mut self, device: &wgpu::Device, resources: &Resources) -> wgpu::BindGroup {
        let wanted = || self.names.iter().map(|name| resources.get(name));
        if let Some((_, group)) = self.recent.iter().find(|(bound, _)| bound.iter().eq(wanted())) {
            return group.clone();
        }
        let entries: Vec<_> = (0..)
            .zip(wanted())
            .map(|(binding, resource)| wgpu::BindGroupEntry {
                binding,
                resource: resource.binding(),
            })
            .collect();
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.layout,
            entries: &entries,
        });
        self.recent.truncate(1);
        self.recent.insert(0, (wanted().cloned().collect(), group.clone()));
        group
    }

    /// Begins a render pass that draws over `output` with these.
    pub fn draw_over_output<'a>(
        &mut self,
        frame: &super::Frame,
        encoder: &'a mut wgpu::CommandEncoder,
        pipeline: &wgpu::RenderPipeline,
    ) -> wgpu::RenderPass<'a> {
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[keep(frame.resources.texture("output"))],
            ..Default::default()
        });
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &self.group(&frame.gpu.device, frame.resources), &[]);
        pass
    }
}

/// A compute shader with one entry point and workgroups of `TILE` × `TILE` threads.
pub struct Kernel {
    pipeline: wgpu::ComputePipeline,
    bindings: Bindings,
    /// Group 2 of a kernel that has the runtime's rays as group 1.
    after_rays: Option<Bindings>,
}

impl Kernel {
    pub const TILE: u32 = 16;

    pub fn new(
        device: &wgpu::Device,
        label: &str,
        sources: &[&str],
        names: &[&'static str],
    ) -> Self {
        Self::of(device, label, &shader(device, label, sources), names)
    }

    /// One that traces the runtime's rays, and has `more` as its group 2.
    pub fn tracing(
        device: &wgpu::Device,
        label: &str,
        sources: &[&str],
        names: &[&'static str],
        more: &[&'static str],
    ) -> Self {
        let kernel = Self::of(
            device,
            label,
            &shader_after(&vgeo::rays::wgsl(1), device, label, sources),
            names,
        );
        Self {
            after_rays: Some(Bindings::new(kernel.pipeline.get_bind_group_layout(2), more)),
            ..kernel
        }
    }

    fn of(
        device: &wgpu::Device,
        label: &str,
        module: &wgpu::ShaderModule,
        names: &[&'static str],
    ) -> Self {
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(label),
            layout: None,
            module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        Self {
            bindings: Bindings::new(pipeline.get_bind_group_layout(0), names),
            pipeline,
            after_rays: None,
        }
    }

    /// The same shader, for other resources.
    pub fn rebound(&self, names: &[&'static str]) -> Self {
        let bindings = Bindings::new(self.bindings.layout.clone(), names);
        let after_rays =
            self.after_rays.as_ref().map(|it| Bindings::new(it.layout.clone(), &it.names));
        Self { pipeline: self.pipeline.clone(), bindings, after_rays }
    }

    /// Runs at least `threads` threads.
    pub fn run(
        &mut self,
        frame: &super::Frame,
        encoder: &mut wgpu::CommandEncoder,
        threads: UVec2,
    ) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings.group(&frame.gpu.device, frame.resources), &[]);
        if let Some(bindings) = &mut self.after_rays {
            let rays = frame.stage.vgeo.bind_rays(&self.pipeline.get_bind_group_layout(1));
            pass.set_bind_group(1, rays.as_ref(), &[]);
            pass.set_bind_group(2, &bindings.group(&frame.gpu.device, frame.resources), &[]);
        }
        pass.dispatch_workgroups(threads.x.div_ceil(Self::TILE), threads.y.div_ceil(Self::TILE), 1);
    }
}

/// An attachment that keeps what it holds.
pub fn keep(view: &wgpu::TextureView) -> Option<wgpu::RenderPassColorAttachment<'_>> {
    let ops = wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store };
    Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })
}

/// What differs between the viewer's render pipelines.
#[derive(Default)]
pub struct Drawing<'a> {
    pub vertex: &'a str,
    pub buffers: &'a [Option<wgpu::VertexBufferLayout<'a>>],
    pub primitive: wgpu::PrimitiveState,
    pub depth: Option<wgpu::DepthStencilState>,
    /// With any target, the fragment stage is the entry point `fragment`.
    pub targets: &'a [Option<wgpu::ColorTargetState>],
}

impl Drawing<'_> {
    pub fn build(self, device: &wgpu::Device, module: &wgpu::ShaderModule) -> wgpu::RenderPipeline {
        device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(self.vertex),
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point: Some(self.vertex),
                compilation_options: Default::default(),
                buffers: self.buffers,
            },
            primitive: self.primitive,
            depth_stencil: self.depth,
            multisample: Default::default(),
            fragment: (!self.targets.is_empty()).then(|| wgpu::FragmentState {
                module,
                entry_point: Some("fragment"),
                compilation_options: Default::default(),
                targets: self.targets,
            }),
            multiview_mask: None,
            cache: None,
        })
    }
}
