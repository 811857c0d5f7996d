//! Pipelines, each compiled when it is first needed, unless the backlog gets to it before.

use super::backlog::{Backlog, Variant};
use super::{Deferred, Features, Gpu, Layout};
use std::sync::Arc;
use vgeo_shaders::{Shader, Source};
use wgpu::ShaderStages;

pub(crate) struct Pipeline<P> {
    pub raw: P,
    pub layout: Layout,
    pub module: wgpu::ShaderModule,
}

pub(crate) type Compute = Pipeline<wgpu::ComputePipeline>;
pub(crate) type Render = Pipeline<wgpu::RenderPipeline>;

/// The fixed-function part of a render pipeline.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct RenderState {
    pub topology: wgpu::PrimitiveTopology,
    pub cull_mode: Option<wgpu::Face>,
    pub colors: Vec<Option<wgpu::ColorTargetState>>,
    pub depth: Option<wgpu::DepthStencilState>,
    pub multisample: wgpu::MultisampleState,
}

/// Makes pipelines, on any thread.
#[derive(Clone)]
pub(crate) struct Compiler {
    device: wgpu::Device,
    cache: Option<wgpu::PipelineCache>,
    pub backlog: Arc<Backlog>,
}

impl Compiler {
    pub(super) fn new(device: &wgpu::Device, cache: Option<&wgpu::PipelineCache>) -> Self {
        Self { device: device.clone(), cache: cache.cloned(), backlog: Backlog::new(device) }
    }

    /// Puts off `compile` until its pipeline is asked for.
    pub fn defer<T: Send + Sync + 'static>(
        &self,
        compile: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Deferred<T> {
        let compiler = self.clone();
        self.backlog.add(None, move || compile(&compiler))
    }

    /// With all of wgpu's checks, and the host's bindings as group 1.
    pub fn compute(
        &self,
        label: &str,
        source: Source,
        host: Option<&wgpu::BindGroupLayout>,
    ) -> Compute {
        let module = self.device.create_shader_module(module_descriptor(label, &source));
        self.compute_from(label, module, &source, host, true)
    }

    fn compute_from(
        &self,
        label: &str,
        module: wgpu::ShaderModule,
        source: &Source,
        host: Option<&wgpu::BindGroupLayout>,
        zero_initialize_workgroup_memory: bool,
    ) -> Compute {
        let layout = Layout::new(&self.device, &source.slots, ShaderStages::COMPUTE);
        let raw = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(label),
            layout: Some(&self.pipeline_layout(&layout, host)),
            module: &module,
            entry_point: Some(source.entry_point),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory,
                ..Default::default()
            },
            cache: self.cache.as_ref(),
        });
        Pipeline { raw, layout, module }
    }

    pub fn render(&self, source: Source, state: &RenderState) -> Render {
        let module = self.trusted_module(&source);
        let layout = Layout::new(&self.device, &source.slots, ShaderStages::VERTEX_FRAGMENT);
        let raw = self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(source.entry_point),
            layout: Some(&self.pipeline_layout(&layout, None)),
            vertex: wgpu::VertexState {
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[],
            },
            primitive: wgpu::PrimitiveState {
                topology: state.topology,
                cull_mode: state.cull_mode,
                ..Default::default()
            },
            depth_stencil: state.depth.clone(),
            multisample: state.multisample,
            fragment: Some(wgpu::FragmentState {
                module: &module,
                entry_point: Some(source.entry_point),
                compilation_options: Default::default(),
                targets: &state.colors,
            }),
            multiview_mask: None,
            cache: self.cache.as_ref(),
        });
        Pipeline { raw, layout, module }
    }

    pub fn pipeline_layout(
        &self,
        layout: &Layout,
        host: Option<&wgpu::BindGroupLayout>,
    ) -> wgpu::PipelineLayout {
        self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: Some("vgeo"),
            bind_group_layouts: &[Some(&layout.group), host][..1 + usize::from(host.is_some())],
            ..Default::default()
        })
    }

    /// One of our own shaders, without the counter that wgpu adds to every loop.
    #[expect(unsafe_code)]
    fn trusted_module(&self, source: &Source) -> wgpu::ShaderModule {
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: false,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        let descriptor = module_descriptor(source.entry_point, source);
        // SAFETY: the only promise made is that no loop runs for ever. Each counts up to a bound that
        // is fixed before it starts and far below the counter's range. Bounds checks stay on.
        unsafe { self.device.create_shader_module_trusted(descriptor, checks) }
    }
}

fn module_descriptor<'a>(label: &'a str, source: &'a Source) -> wgpu::ShaderModuleDescriptor<'a> {
    let source = wgpu::ShaderSource::Wgsl(source.wgsl.as_str().into());
    wgpu::ShaderModuleDescriptor { label: Some(label), source }
}

/// A pipeline for each variant of a shader.
pub(crate) struct Variants<T> {
    shader: &'static Shader,
    pipelines: Vec<Deferred<T>>,
}

pub(crate) type Kernel = Variants<Compute>;

impl<T> Variants<T> {
    pub fn variant(&self, features: Features) -> &Deferred<T> {
        &self.pipelines[self.shader.variant(features)]
    }
}

impl Gpu {
    pub fn kernel(&self, shader: &'static Shader) -> Kernel {
        self.variants(shader, |compiler, source| compiler.compute(source.entry_point, source, None))
    }

    /// For a shader that writes its workgroup memory before it reads it, and whose loops each count
    /// up to a bound that is fixed before they start. wgpu adds code for neither.
    pub fn lean_kernel(&self, shader: &'static Shader) -> Kernel {
        self.variants(shader, |compiler, source| {
            let module = compiler.trusted_module(&source);
            compiler.compute_from(source.entry_point, module, &source, None, false)
        })
    }

    /// Has a variant that no usual view needs compiled ahead all the same.
    pub fn expect(&self, kernel: &Kernel, features: Features) {
        self.compiler.backlog.add_again(None, kernel.variant(features));
    }

    pub fn render_pipeline(&self, shader: &'static Shader, state: RenderState) -> Variants<Render> {
        self.variants(shader, move |compiler, source| compiler.render(source, &state))
    }

    fn variants<T: Send + Sync + 'static>(
        &self,
        shader: &'static Shader,
        compile: impl FnOnce(&Compiler, Source) -> T + Clone + Send + 'static,
    ) -> Variants<T> {
        self.variants_by(shader, move |compiler, enabled| compile(compiler, shader.source(enabled)))
    }

    /// For a caller that writes each variant's source itself.
    pub fn variants_by<T: Send + Sync + 'static>(
        &self,
        shader: &'static Shader,
        compile: impl FnOnce(&Compiler, Features) -> T + Clone + Send + 'static,
    ) -> Variants<T> {
        let mut pipelines: Vec<Deferred<T>> = Vec::new();
        for (index, enabled) in shader.variants().enumerate() {
            let (compile, compiler) = (compile.clone(), self.compiler.clone());
            let (backlog, variant) =
                (&self.compiler.backlog, Some(Variant { enabled, known: shader.features() }));
            pipelines.push(match pipelines.get(shader.first_like(index)) {
                Some(like) => backlog.add_again(variant, like),
                None => backlog.add(variant, move || compile(&compiler, enabled)),
            });
        }
        Variants { shader, pipelines }
    }
}
