//! The GPU on which vgeo's tests, examples and benchmarks run. It knows nothing of vgeo, and panics
//! where there is no adapter. `WGPU_BACKEND` chooses among back ends.

use glam::UVec2;
use std::sync::LazyLock;

/// The fastest there is.
pub static ADAPTER: LazyLock<wgpu::Adapter> = LazyLock::new(|| {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let power_preference = wgpu::PowerPreference::HighPerformance;
    let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
    pollster::block_on(instance.request_adapter(&options)).expect("no GPU adapter")
});

/// Default limits and no optional feature.
pub static PLAIN: LazyLock<Gpu> =
    LazyLock::new(|| Gpu::new(wgpu::Features::empty(), wgpu::Limits::default()));

/// A device and its queue.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Gpu {
    /// With the features and limits that two functions want of the adapter.
    pub fn asking(
        features: fn(&wgpu::Adapter) -> wgpu::Features,
        limits: fn(&wgpu::Adapter, wgpu::Limits) -> wgpu::Limits,
    ) -> Self {
        Self::new(features(&ADAPTER), limits(&ADAPTER, Default::default()))
    }

    /// A device of its own.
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

    /// A 2D texture with one mip.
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
