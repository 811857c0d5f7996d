//! Bevy without a window, a frame at a time. The benchmark uses this too.

use bevy::app::{PluginGroupBuilder, TerminalCtrlCHandlerPlugin};
use bevy::prelude::*;
use bevy::render::pipelined_rendering::PipelinedRenderingPlugin;
use bevy::render::render_resource::{CachedPipelineState, PipelineCache, PollType, TextureFormat};
use bevy::render::renderer::RenderDevice;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::render::{RenderApp, RenderPlugin};
use bevy::shader::ShaderCacheError;
use bevy::winit::WinitPlugin;
use bevy_vgeo::VgeoStatus;
use bevy_vgeo::vgeo::wgpu;
use image::RgbImage;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(240);

/// With these, an update is one submitted frame.
pub fn plugins(assets: AssetPlugin, render: RenderPlugin) -> PluginGroupBuilder {
    DefaultPlugins
        .set(assets)
        .set(RenderPlugin { synchronous_pipeline_compilation: true, ..render })
        .disable::<WinitPlugin>()
        .disable::<TerminalCtrlCHandlerPlugin>()
        .disable::<PipelinedRenderingPlugin>()
}

pub fn target(app: &mut App, size: UVec2) -> Handle<Image> {
    let image = Image::new_target_texture(size.x, size.y, TextureFormat::Rgba8UnormSrgb, None);
    app.world_mut().add_asset(image)
}

/// Draws a frame, and waits for the GPU.
pub fn frame(app: &mut App) {
    app.update();
    app.world().resource::<RenderDevice>().poll(PollType::wait_indefinitely()).unwrap();
    assert_eq!(app.should_exit(), None, "Bevy stopped rendering");
}

pub fn draw_until(app: &mut App, what: &str, mut is_done: impl FnMut(&mut App) -> bool) {
    let start = Instant::now();
    loop {
        frame(app);
        if is_done(app) {
            return;
        }
        assert!(start.elapsed() < PATIENCE, "waited in vain for {what}");
    }
}

/// Draws until shaders have compiled and streaming is done.
pub fn settle(app: &mut App) {
    // The status lags, and so do Bevy's own pipelines after a change.
    const CALM_FRAMES: u32 = 3;
    let mut calm = 0;
    draw_until(app, "a settled picture", |app| {
        let is_streamed = app.world().get_resource::<VgeoStatus>().is_none_or(|it| it.is_settled);
        calm = if has_compiled(app) && is_streamed { calm + 1 } else { 0 };
        calm == CALM_FRAMES
    });
}

fn has_compiled(app: &App) -> bool {
    use ShaderCacheError::{ShaderImportNotYetAvailable, ShaderNotLoaded};
    let cache = app.sub_app(RenderApp).world().resource::<PipelineCache>();
    for pipeline in cache.pipelines() {
        if let CachedPipelineState::Err(error) = &pipeline.state {
            assert!(matches!(error, ShaderNotLoaded(_) | ShaderImportNotYetAvailable), "{error}");
        }
    }
    cache.waiting_pipelines().next().is_none()
}

pub fn capture(app: &mut App, target: &Handle<Image>) -> RgbImage {
    let (sender, receiver) = std::sync::mpsc::channel();
    let send = move |captured: On<ScreenshotCaptured>| sender.send(captured.image.clone()).unwrap();
    app.world_mut().spawn(Screenshot::image(target.clone())).observe(send);
    let mut image = None;
    draw_until(app, "a screenshot", |_| {
        image = receiver.try_recv().ok();
        image.is_some()
    });
    image.unwrap().try_into_dynamic().unwrap().into_rgb8()
}

pub fn read_buffer<T: bytemuck::Pod + Send>(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    buffer: &wgpu::Buffer,
) -> Vec<T> {
    let (sender, receiver) = std::sync::mpsc::channel();
    wgpu::util::DownloadBuffer::read_buffer(device, queue, &buffer.slice(..), move |bytes| {
        sender.send(bytemuck::pod_collect_to_vec(&bytes.unwrap())).unwrap();
    });
    device.poll(PollType::wait_indefinitely()).unwrap();
    receiver.recv().unwrap()
}

/// A compute shader whose binding 0 is its output, and whose further bindings are textures.
pub struct Kernel {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
}

impl Kernel {
    pub fn new(
        device: &wgpu::Device,
        wgsl: &str,
        output: &wgpu::Buffer,
        textures: &[&wgpu::TextureView],
    ) -> Self {
        let source = wgpu::ShaderSource::Wgsl(wgsl.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: default(),
            cache: None,
        });
        let textures = textures.iter().map(|view| wgpu::BindingResource::TextureView(view));
        let resources = [output.as_entire_binding()].into_iter().chain(textures).zip(0..);
        let entries = &Vec::from_iter(
            resources.map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource }),
        );
        let layout = &pipeline.get_bind_group_layout(0);
        let bindings =
            device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        Self { pipeline, bindings }
    }

    pub fn submit(&self, device: &wgpu::Device, queue: &wgpu::Queue, groups: UVec2) {
        let mut encoder = device.create_command_encoder(&default());
        let mut pass = encoder.begin_compute_pass(&default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.dispatch_workgroups(groups.x, groups.y, 1);
        drop(pass);
        queue.submit([encoder.finish()]);
    }
}

/// A buffer that [`read_buffer`] can read.
pub fn buffer(device: &wgpu::Device, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    let usage = usage | wgpu::BufferUsages::COPY_SRC;
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}
