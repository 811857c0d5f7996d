//! The device, and pictures read back from it.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail};
use glam::UVec2;
use image::RgbImage;
use vgeo::wgpu::{self, BufferUsages, Features, Limits};

use crate::cli::Tier;

#[derive(Clone)]
pub struct Gpu {
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// The device's first error, such as running out of memory.
    failure: Arc<OnceLock<String>>,
}

impl Gpu {
    /// `WGPU_BACKEND` and `WGPU_POWER_PREF` choose among adapters.
    pub fn new(
        instance: &wgpu::Instance,
        surface: Option<&wgpu::Surface>,
        tier: Tier,
    ) -> Result<Self> {
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::from_env()
                .unwrap_or(wgpu::PowerPreference::HighPerformance),
            compatible_surface: surface,
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&options)).ok().context(
            "no GPU adapter; install a Vulkan driver (mesa-vulkan-drivers works without a GPU)",
        )?;
        let (required_features, required_limits) = match tier {
            Tier::Best => {
                (vgeo::wanted_features(&adapter), vgeo::wanted_limits(&adapter, Limits::default()))
            }
            Tier::Timed => (adapter.features() & Features::TIMESTAMP_QUERY, Limits::default()),
            Tier::Minimal => (Features::empty(), Limits::default()),
        };
        let mut descriptor =
            wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
        if matches!(tier, Tier::Best) {
            ask_for_rays(&adapter, &mut descriptor);
        }
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;

        let failure = Arc::<OnceLock<String>>::default();
        let first = failure.clone();
        device.on_uncaptured_error(Arc::new(move |error| {
            first.get_or_init(|| error.to_string());
        }));
        Ok(Self { adapter, device, queue, failure })
    }

    pub fn is_software(&self) -> bool {
        self.adapter.get_info().device_type == wgpu::DeviceType::Cpu
    }

    /// Fails once the device has reported an error.
    pub fn check(&self) -> Result<()> {
        match self.failure.get() {
            Some(failure) => bail!("{}", failure.split_whitespace().collect::<Vec<_>>().join(" ")),
            None => Ok(()),
        }
    }

    /// Blocks until a submission, or all of them, has run.
    pub fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
        self.check()?;
        self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None })?;
        Ok(())
    }

    pub fn buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        let descriptor =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.device.create_buffer(&descriptor)
    }

    pub fn texture(
        &self,
        label: &str,
        size: UVec2,
        format: wgpu::TextureFormat,
        usage: wgpu::TextureUsages,
    ) -> wgpu::TextureView {
        vgeo_tools::plain_texture(&self.device, label, size, format, usage)
    }

    pub fn bilinear_sampler(&self) -> wgpu::Sampler {
        self.device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        })
    }

    /// Blocks to read an RGBA8 texture.
    pub fn read(&self, texture: &wgpu::Texture) -> Result<RgbImage> {
        let row = (texture.width() * 4).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let bytes = u64::from(row) * u64::from(texture.height());
        let buffer = self.buffer(bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row), ..Default::default() };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., drop);
        self.queue.submit([encoder.finish()]);
        self.wait(None)?;
        let texels = buffer.get_mapped_range(..)?;
        Ok(RgbImage::from_fn(texture.width(), texture.height(), |x, y| {
            let at = y as usize * row as usize + x as usize * 4;
            [texels[at], texels[at + 1], texels[at + 2]].into()
        }))
    }
}

/// The passes that trace bind two acceleration structures, and up to 15 storage buffers.
fn ask_for_rays(adapter: &wgpu::Adapter, descriptor: &mut wgpu::DeviceDescriptor) {
    let limits = vgeo::rays::wanted_limits(adapter, descriptor.required_limits.clone());
    if adapter.features().contains(vgeo::rays::FEATURES)
        && limits.max_acceleration_structures_per_shader_stage >= 2
        && limits.max_storage_buffers_per_shader_stage >= 15
    {
        descriptor.required_features |= vgeo::rays::FEATURES;
        descriptor.required_limits = limits;
        #[expect(unsafe_code)]
        // SAFETY: this accepts that wgpu may check ray queries less fully than the rest. The structures
        // that they read are built before each use.
        let allowed = unsafe { wgpu::ExperimentalFeatures::enabled() };
        descriptor.experimental_features = allowed;
    }
}
