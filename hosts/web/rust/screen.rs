//! The device and the canvas.

use crate::Host;
use std::sync::Arc;
use vgeo::glam::UVec2;
use vgeo::wgpu::{self, CurrentSurfaceTexture};
use wasm_bindgen::JsError;

const NO_ADAPTER: &str = "This browser has WebGPU, but cannot use it on this device. Turning on \
                          graphics acceleration in its settings may help.";

pub struct Screen {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub configuration: wgpu::SurfaceConfiguration,
    surface: wgpu::Surface<'static>,
}

impl Screen {
    /// The device has WebGPU's default limits.
    pub async fn new(canvas: web_sys::OffscreenCanvas, host: &Host) -> Result<Self, JsError> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let adapter = instance.request_adapter(&Default::default()).await;
        let adapter = adapter.map_err(|_| JsError::new(NO_ADAPTER))?;
        let required_features = vgeo::wanted_features(&adapter);
        let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
        let (device, queue) = adapter.request_device(&descriptor).await?;
        let (on_loss, on_error) = (host.clone(), host.clone());
        device.set_device_lost_callback(move |_, _| on_loss.device_lost());
        device.on_uncaptured_error(Arc::new(move |error| on_error.failed(&error.to_string())));

        let surface = instance.create_surface(wgpu::SurfaceTarget::OffscreenCanvas(canvas))?;
        let configuration = surface.get_default_config(&adapter, 0, 0);
        let configuration = configuration.ok_or_else(|| JsError::new(NO_ADAPTER))?;
        Ok(Self { device, queue, configuration, surface })
    }

    /// The canvas's next picture, unless the browser has none to give.
    pub fn acquire(&mut self, size: UVec2) -> Option<wgpu::SurfaceTexture> {
        if size != UVec2::new(self.configuration.width, self.configuration.height) {
            (self.configuration.width, self.configuration.height) = size.into();
            self.surface.configure(&self.device, &self.configuration);
        }
        match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(it) | CurrentSurfaceTexture::Suboptimal(it) => Some(it),
            _ => None,
        }
    }
}
