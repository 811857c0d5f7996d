//! A small wgpu renderer that knows nothing of vgeo, for the examples to add it to.
//!
//! It draws a floor and an orange beam with forward depth, into an sRGB texture that stands in for
//! a window's.

use glam::camera::rh::{proj::directx::perspective, view::look_at_mat4};
use glam::{Mat4, UVec2, Vec3};
use std::path::Path;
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

    let host = Host::new(size)?;
    example(&host, &cache)?;
    host.read_color()
}

pub fn save(example: fn(&Host, &Path) -> Result<()>, path: &str) -> Result<()> {
    image::DynamicImage::from(picture(UVec2::new(960, 540), example)?).into_rgb8().save(path)?;
    println!("wrote {path}");
    Ok(())
}

pub fn target(device: &wgpu::Device, size: UVec2, format: TextureFormat) -> TextureView {
    let copyable =
        if format.has_depth_aspect() { TextureUsages::empty() } else { TextureUsages::COPY_SRC };
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING | copyable,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    texture.create_view(&Default::default())
}

impl Host {
    fn new(size: UVec2) -> Result<Self> {
        let adapter =
            pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        Ok(Self {
            view: look_at_mat4(Vec3::new(0.0, 1.0, 4.0), Vec3::ZERO, Vec3::Y),
            projection: perspective(0.8, size.x as f32 / size.y as f32, 0.1, 100.0),
            color: target(&device, size, TextureFormat::Rgba8UnormSrgb),
            depth: target(&device, size, TextureFormat::Depth24Plus),
            device,
            queue,
            size,
        })
    }

    /// Submits frames until one returns true. A window's event loop would go on.
    pub fn run(&self, mut frame: impl FnMut(&mut CommandEncoder) -> Result<bool>) -> Result<()> {
        loop {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            let is_last = frame(&mut encoder)?;
            self.queue.submit([encoder.finish()]);
            self.device.poll(wgpu::PollType::wait_indefinitely())?;
            if is_last {
                return Ok(());
            }
        }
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

    /// The width must be a multiple of 64.
    fn read_color(&self) -> Result<image::RgbaImage> {
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: (4 * self.size.element_product()).into(),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        self.run(|encoder| {
            let layout = wgpu::TexelCopyBufferLayout {
                bytes_per_row: Some(4 * self.size.x),
                ..Default::default()
            };
            let (texture, copy) =
                (self.color.texture(), wgpu::TexelCopyBufferInfo { buffer: &buffer, layout });
            encoder.copy_texture_to_buffer(texture.as_image_copy(), copy, texture.size());
            encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., |_| ());
            Ok(true)
        })?;
        let texels = buffer.get_mapped_range(..)?.to_vec();
        Ok(image::RgbaImage::from_raw(self.size.x, self.size.y, texels).ok_or("a short picture")?)
    }
}
