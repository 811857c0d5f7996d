//! A small wgpu renderer that knows nothing of vgeo, for the examples to add it to.
//!
//! It draws a floor and an orange beam with forward depth, into an sRGB texture that stands in for
//! a window's.

use glam::camera::rh::{proj::directx::perspective, view::look_at_mat4};
use glam::{Mat4, UVec2, Vec3};
use std::path::Path;
use vgeo_rig::{Gpu, PLAIN};
use wgpu::util::DeviceExt;
use wgpu::{CommandEncoder, TextureFormat, TextureUsages, TextureView};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Host {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub size: UVec2,
    pub view: Mat4,
    pub projection: Mat4,
    pub color: TextureView,
    pub depth: TextureView,
}

/// Runs an example in a temporary cache that holds `statue.glb`, and returns its last frame.
pub fn picture(size: UVec2, example: fn(&Host, &Path) -> Result<()>) -> Result<image::RgbaImage> {
    // What `vgeo-cook build statue.glb -o cache` does.
    let folder = tempfile::tempdir()?;
    let (source, cache) = (folder.path().join("statue.glb"), folder.path().join("cache"));
    let statue = vgeo_testdata::Model {
        mesh: vgeo_testdata::sculpt(size.element_product() as usize / 4, 1),
        materials: vec![vgeo_testdata::Material::matte("stone", [0.6; 3])],
        images: Vec::new(),
    };
    vgeo_testdata::save_glb(&statue, &source)?;
    let options = vgeo_cook::batch::Options {
        inputs: vec![source],
        output: cache.clone(),
        ..Default::default()
    };
    vgeo_cook::batch::build(&options, &())?;

    let host = Host::new(size);
    example(&host, &cache)?;
    Ok(image::RgbaImage::from_raw(size.x, size.y, PLAIN.read_texture(&host.color))
        .ok_or("a short picture")?)
}

pub fn save(example: fn(&Host, &Path) -> Result<()>, path: &str) -> Result<()> {
    image::DynamicImage::from(picture(UVec2::new(960, 540), example)?).into_rgb8().save(path)?;
    println!("wrote {path}");
    Ok(())
}

pub fn target(size: UVec2, format: TextureFormat) -> TextureView {
    let mut usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING;
    usage.set(TextureUsages::COPY_SRC, !format.has_depth_aspect());
    PLAIN.texture(size, format, 1, usage)
}

impl Host {
    fn new(size: UVec2) -> Self {
        let Gpu { device, queue } = PLAIN.clone();
        Self {
            view: look_at_mat4(Vec3::new(0.0, 1.0, 4.0), Vec3::ZERO, Vec3::Y),
            projection: perspective(0.8, size.x as f32 / size.y as f32, 0.1, 100.0),
            color: target(size, TextureFormat::Rgba8UnormSrgb),
            depth: target(size, TextureFormat::Depth24Plus),
            device,
            queue,
            size,
        }
    }

    /// Submits frames until one returns true. A window's event loop would go on.
    pub fn run(&self, mut frame: impl FnMut(&mut CommandEncoder) -> Result<bool>) -> Result<()> {
        while !PLAIN.run(&mut frame)? {}
        Ok(())
    }

    /// A pass that clears `colors` and runs one fragment entry point of `host.wgsl`: over the
    /// meshes, or over the whole screen if it has `inputs` to read.
    pub fn pass(
        &self,
        fragment: &str,
        inputs: &[&TextureView],
        colors: &[&TextureView],
    ) -> impl Fn(&mut CommandEncoder) + use<> {
        let module = &self.device.create_shader_module(wgpu::include_wgsl!("host.wgsl"));
        let depth = inputs.is_empty().then(|| self.depth.clone());
        let targets: Vec<_> =
            colors.iter().map(|view| Some(view.texture().format().into())).collect();
        let entry_point = Some(if depth.is_some() { "boxes" } else { "screen" });
        let pipeline = self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module,
                entry_point,
                compilation_options: Default::default(),
                buffers: &[],
            },
            primitive: Default::default(),
            depth_stencil: depth.as_ref().map(|depth| wgpu::DepthStencilState {
                format: depth.texture().format(),
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Less),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: Default::default(),
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: Some(fragment),
                compilation_options: Default::default(),
                targets: &targets,
            }),
            multiview_mask: None,
            cache: None,
        });
        let camera = self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: bytemuck::bytes_of(&(self.projection * self.view)),
            usage: wgpu::BufferUsages::UNIFORM,
        });
        let inputs = inputs.iter().map(|view| wgpu::BindingResource::TextureView(view));
        let resources = (0..).zip([camera.as_entire_binding()].into_iter().chain(inputs));
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &Vec::from_iter(
                resources.map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }),
            ),
        });
        let colors: Vec<TextureView> = colors.iter().copied().cloned().collect();
        move |encoder| {
            let sky = wgpu::LoadOp::Clear(wgpu::Color { r: 0.05, g: 0.1, b: 0.3, a: 0.0 });
            let ops = wgpu::Operations { load: sky, ..Default::default() };
            let attach = |view| {
                Some(wgpu::RenderPassColorAttachment {
                    view,
                    depth_slice: None,
                    resolve_target: None,
                    ops,
                })
            };
            let depth_ops =
                Some(wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), ..Default::default() });
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &Vec::from_iter(colors.iter().map(attach)),
                depth_stencil_attachment: depth.as_ref().map(|view| {
                    wgpu::RenderPassDepthStencilAttachment { view, depth_ops, stencil_ops: None }
                }),
                ..Default::default()
            });
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &bindings, &[]);
            pass.draw(0..if depth.is_some() { 72 } else { 3 }, 0..1);
        }
    }
}
