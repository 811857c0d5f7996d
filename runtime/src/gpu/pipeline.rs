//! Pipelines, each compiled when it is first needed.

use super::{Features, Gpu, Layout};
use std::sync::{Arc, LazyLock};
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
}

impl Compiler {
    pub(super) fn new(device: &wgpu::Device, cache: Option<&wgpu::PipelineCache>) -> Self {
        Self { device: device.clone(), cache: cache.cloned() }
    }

    /// Puts off `compile` until its pipeline is asked for.
    pub fn defer<T>(&self, compile: impl FnOnce(&Self) -> T + Send + 'static) -> Deferred<T> {
        let compiler = self.clone();
        Deferred(Arc::new(LazyLock::new(Box::new(move || compile(&compiler)))))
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
            primitive: wgpu::PrimitiveState { cull_mode: state.cull_mode, ..Default::default() },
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

/// A pipeline that the first thread to need it compiles. Any other waits for that one.
pub(crate) struct Deferred<T>(Arc<LazyLock<T, Box<dyn FnOnce() -> T + Send>>>);

impl<T> Clone for Deferred<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deferred<T> {
    pub fn get(&self) -> &T {
        &self.0
    }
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

    pub fn render_pipeline(&self, shader: &'static Shader, state: RenderState) -> Variants<Render> {
        self.variants(shader, move |compiler, source| compiler.render(source, &state))
    }

    fn variants<T>(
        &self,
        shader: &'static Shader,
        compile: impl FnOnce(&Compiler, Source) -> T + Clone + Send + 'static,
    ) -> Variants<T> {
        let pipelines = shader.variants().map(|features| {
            let compile = compile.clone();
            self.compiler.defer(move |compiler| compile(compiler, shader.source(features)))
        });
        Variants { shader, pipelines: pipelines.collect() }
    }
}
