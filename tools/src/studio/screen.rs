//! The studio's textures, and its two full-screen passes.

use super::lamp;
use glam::UVec2;
use vgeo::wgpu::{
    self, BindGroup, BindGroupLayout, BindingResource, BindingType, BufferUsages, CommandEncoder,
    RenderPipeline, ShaderStages, TextureFormat, TextureUsages, TextureView,
};

const LIGHT_FORMAT: TextureFormat = TextureFormat::Rgba16Float;

pub struct Screen {
    pub stage: wgpu::Buffer,
    pub stage_layout: BindGroupLayout,
    device: wgpu::Device,
    inputs_layout: BindGroupLayout,
    ground: RenderPipeline,
    finish: RenderPipeline,
}

/// What depends on the picture's size.
pub struct Pictures {
    pub size: UVec2,
    pub lit: TextureView,
    pub shadow_map: TextureView,
    pub stage: BindGroup,
    /// The frames so far, in two textures that take turns. Each has the inputs that read the other.
    gathered: [(TextureView, BindGroup); 2],
}

impl Screen {
    pub fn new(device: &wgpu::Device, format: TextureFormat, stage_bytes: u64) -> Self {
        let uniform = BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset: false,
            min_binding_size: None,
        };
        let texture = BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Float { filterable: false },
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: false,
        };
        let [stage_layout, inputs_layout] = [[uniform, texture], [texture; 2]].map(|kinds| {
            let entries = [0, 1].map(|binding| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: ShaderStages::FRAGMENT | ShaderStages::COMPUTE,
                ty: kinds[binding as usize],
                count: None,
            });
            let descriptor = wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries };
            device.create_bind_group_layout(&descriptor)
        });
        let wgsl = concat!(
            include_str!("screen.wgsl"),
            include_str!("stage.wgsl"),
            "const STAGE_GROUP = 0u;"
        );
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some("studio"),
            source: wgpu::ShaderSource::Wgsl(wgsl.into()),
        });
        let pipeline = |name, bind_group_layouts: &[_], targets: &[_]| {
            let layout =
                wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() };
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some(name),
                layout: Some(&device.create_pipeline_layout(&layout)),
                vertex: wgpu::VertexState {
                    module: &module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    buffers: &[],
                },
                fragment: Some(wgpu::FragmentState {
                    module: &module,
                    entry_point: Some(name),
                    compilation_options: Default::default(),
                    targets,
                }),
                primitive: Default::default(),
                depth_stencil: None,
                multisample: Default::default(),
                multiview_mask: None,
                cache: None,
            })
        };
        let layouts = [Some(&stage_layout), Some(&inputs_layout)];
        let targets = [Some(format.into()), Some(LIGHT_FORMAT.into())];
        Self {
            stage: device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("studio"),
                size: stage_bytes,
                usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            }),
            device: device.clone(),
            ground: pipeline("ground", &layouts[..1], &targets[1..]),
            finish: pipeline("finish", &layouts, &targets),
            stage_layout,
            inputs_layout,
        }
    }

    pub fn pictures(&self, size: UVec2) -> Pictures {
        let light = |name| self.texture(name, size, LIGHT_FORMAT, TextureUsages::RENDER_ATTACHMENT);
        let [lit, even, odd] = ["lit", "gathered", "gathered"].map(light);
        let (format, usage) = (TextureFormat::R32Float, TextureUsages::STORAGE_BINDING);
        let shadow_map = self.texture("shadow map", lamp::map_size(size), format, usage);
        let stage = [self.stage.as_entire_binding(), BindingResource::TextureView(&shadow_map)];
        let gathered = [(&even, &odd), (&odd, &even)].map(|(written, read)| {
            let inputs = [&lit, read].map(BindingResource::TextureView);
            (written.clone(), self.group(&self.inputs_layout, inputs))
        });
        Pictures { size, stage: self.group(&self.stage_layout, stage), lit, shadow_map, gathered }
    }

    pub fn draw_ground(&self, encoder: &mut CommandEncoder, pictures: &Pictures) {
        cover(encoder, &self.ground, &[&pictures.stage], &[&pictures.lit]);
    }

    pub fn finish(
        &self,
        encoder: &mut CommandEncoder,
        pictures: &mut Pictures,
        target: &TextureView,
    ) {
        pictures.gathered.reverse();
        let (gathered, inputs) = &pictures.gathered[0];
        cover(encoder, &self.finish, &[&pictures.stage, inputs], &[target, gathered]);
    }

    fn texture(
        &self,
        label: &str,
        size: UVec2,
        format: TextureFormat,
        usage: TextureUsages,
    ) -> TextureView {
        crate::plain_texture(
            &self.device,
            label,
            size,
            format,
            usage | TextureUsages::TEXTURE_BINDING,
        )
    }

    fn group(&self, layout: &BindGroupLayout, resources: [BindingResource; 2]) -> BindGroup {
        let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
        let entries = &Vec::from_iter((0..).zip(resources).map(entry));
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
    }
}

impl Pictures {
    /// A browser would otherwise keep the memory until it next collects garbage.
    pub fn destroy(&self) {
        let [(even, _), (odd, _)] = &self.gathered;
        [&self.lit, &self.shadow_map, even, odd].iter().for_each(|view| view.texture().destroy());
    }
}

fn cover(
    encoder: &mut CommandEncoder,
    pipeline: &RenderPipeline,
    groups: &[&BindGroup],
    targets: &[&TextureView],
) {
    let attachments = Vec::from_iter(targets.iter().map(|view| {
        let ops = Default::default();
        Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })
    }));
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        label: Some("studio"),
        color_attachments: &attachments,
        ..Default::default()
    });
    pass.set_pipeline(pipeline);
    (0..).zip(groups).for_each(|(index, &group)| pass.set_bind_group(index, group, &[]));
    pass.draw(0..3, 0..1);
}
