//! A device, a renderer and a view, with frames that wait for the GPU.

use crate::assets::Cooked;
use glam::{DVec3, UVec2};
use std::sync::LazyLock;
use vgeo::asset::{AssetEvent, AssetId};
use vgeo::{Camera, Renderer, RendererDescriptor, View, ViewDescriptor, ViewSettings, Visibility};

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

static ADAPTER: LazyLock<wgpu::Adapter> = LazyLock::new(|| {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    pollster::block_on(instance.request_adapter(&Default::default())).expect("no GPU adapter")
});

/// Default limits and no optional feature.
pub static PLAIN: LazyLock<Gpu> =
    LazyLock::new(|| Gpu::new(wgpu::Features::empty(), wgpu::Limits::default()));
/// All that the runtime would like.
pub static FAST: LazyLock<Gpu> = LazyLock::new(|| {
    Gpu::new(vgeo::wanted_features(&ADAPTER), vgeo::wanted_limits(&ADAPTER, Default::default()))
});

impl Gpu {
    pub fn new(required_features: wgpu::Features, required_limits: wgpu::Limits) -> Self {
        let descriptor =
            wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
        let (device, queue) = pollster::block_on(ADAPTER.request_device(&descriptor)).unwrap();
        Self { device, queue }
    }

    /// Records, submits and waits.
    pub fn run<T>(&self, record: impl FnOnce(&mut wgpu::CommandEncoder) -> T) -> T {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let result = record(&mut encoder);
        let submission_index = self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None }).unwrap();
        result
    }

    /// Polls until `read` has a value: another test's thread may be running our callbacks.
    pub fn wait_for<T>(&self, mut read: impl FnMut() -> Option<T>) -> T {
        for _ in 0..10_000 {
            if let Some(value) = read() {
                return value;
            }
            self.device.poll(wgpu::PollType::Poll).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        panic!("a readback never arrived");
    }

    pub fn texture(
        &self,
        size: UVec2,
        format: wgpu::TextureFormat,
        sample_count: u32,
        usage: wgpu::TextureUsages,
    ) -> wgpu::TextureView {
        let descriptor = wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage,
            view_formats: &[],
            texture_binding_view_dimension: None,
        };
        self.device.create_texture(&descriptor).create_view(&Default::default())
    }

    /// The texels of a texture with `COPY_SRC` usage, row by row.
    pub fn read_texture<T: bytemuck::Pod>(&self, view: &wgpu::TextureView) -> Vec<T> {
        let texture = view.texture();
        let row_bytes = texture.width() * texture.format().block_copy_size(None).unwrap();
        let stride = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: u64::from(stride * texture.height()),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let (sender, mapped) = std::sync::mpsc::channel();
        self.run(|encoder| {
            let layout =
                wgpu::TexelCopyBufferLayout { bytes_per_row: Some(stride), ..Default::default() };
            let target = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
            encoder.copy_texture_to_buffer(texture.as_image_copy(), target, texture.size());
            encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |result| {
                sender.send(result).unwrap();
            });
        });
        self.wait_for(|| mapped.try_recv().ok()).unwrap();
        let bytes = buffer.get_mapped_range(..).unwrap();
        let rows = bytes.chunks(stride as usize).map(|row| &row[..row_bytes as usize]);
        rows.flat_map(bytemuck::pod_collect_to_vec::<u8, T>).collect()
    }
}

/// A camera with a 60° field of view.
pub fn camera(eye: impl Into<DVec3>, target: impl Into<DVec3>, size: impl Into<UVec2>) -> Camera {
    Camera::look_at(eye.into(), target.into(), 60_f32.to_radians(), 0.05, size.into())
}

/// Settings whose routing is the same in every frame, with both rasterizers at work.
pub fn fixed_settings() -> ViewSettings {
    ViewSettings { crossover_px: Some(12.0), ..ViewSettings::default() }
}

pub struct Rig {
    pub gpu: &'static Gpu,
    pub vgeo: Renderer,
    pub view: View,
    /// Everything that `prepare` has returned.
    pub events: Vec<AssetEvent>,
}

impl Rig {
    /// Its view draws in compute alone, which a software driver compiles and runs fastest.
    pub fn new(gpu: &'static Gpu) -> Self {
        Self::with(gpu, &RendererDescriptor::default())
    }

    pub fn with(gpu: &'static Gpu, descriptor: &RendererDescriptor) -> Self {
        let mut vgeo = Renderer::new(&gpu.device, &gpu.queue, descriptor);
        let settings = ViewSettings { raster: vgeo::Raster::Compute, ..fixed_settings() };
        let view = vgeo.create_view(&ViewDescriptor { settings, ..Default::default() });
        Self { gpu, vgeo, view, events: Vec::new() }
    }

    pub fn open(&mut self, cooked: &Cooked) -> AssetId {
        let asset = self.vgeo.assets_mut().open_source("test asset", cooked.bytes.clone());
        self.vgeo.assets_mut().wait(asset).unwrap();
        asset
    }

    /// Prepares and rasterizes a frame, lets `then` record more, and waits for the GPU.
    pub fn frame<T>(
        &mut self,
        camera: &Camera,
        then: impl FnOnce(&mut Renderer, &mut wgpu::CommandEncoder, &mut View) -> T,
    ) -> T {
        self.gpu.run(|encoder| {
            self.events.extend(self.vgeo.prepare(encoder));
            self.vgeo.rasterize(encoder, &mut self.view, camera).unwrap();
            then(&mut self.vgeo, encoder, &mut self.view)
        })
    }

    /// Draws one frame and reads it back.
    pub fn draw(&mut self, camera: &Camera) -> Visibility {
        let mut snapshot =
            self.frame(camera, |vgeo, encoder, view| vgeo.snapshot(encoder, view)).unwrap();
        self.gpu.wait_for(|| snapshot.try_read())
    }

    /// Draws until nothing is left to stream, and reads back one frame more.
    pub fn settle(&mut self, camera: &Camera) -> Visibility {
        for _ in 0..2000 {
            self.frame(camera, |_, _, _| ());
            if self.vgeo.assets().is_settled() && self.view.is_settled() {
                return self.draw(camera);
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        panic!("never settled: {:?}, {:?}", self.vgeo.assets().stats(), self.view.stats());
    }
}

pub fn covered(picture: &Visibility) -> usize {
    picture.depth.iter().filter(|&&depth| depth > 0.0).count()
}

/// Depth is equal everywhere, and so is the triangle, but for a few exact ties.
#[track_caller]
pub fn assert_same_picture(a: &Visibility, b: &Visibility, what: &str) {
    let depths = a.depth.iter().zip(&b.depth).filter(|(a, b)| a != b).count();
    assert_eq!((a.size, depths), (b.size, 0), "{what}: depths differ");
    let ties = a.triangles.iter().zip(&b.triangles).filter(|(a, b)| a != b).count();
    assert!(ties <= a.depth.len() / 2000, "{what}: {ties} triangles differ");
}
