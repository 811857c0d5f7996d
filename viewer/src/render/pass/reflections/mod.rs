//! Adds to `lit` what glossy surfaces mirror of the picture.

use anyhow::Result;
use vgeo::wgpu::{self, BufferUsages, TextureFormat};

use super::lighting::SURROUNDINGS;
use super::{probes, rays, sky};
use crate::render::kernel::Kernel;
use crate::render::{Frame, Pass};

/// `trace_ray`, through the picture.
pub const SCREEN_RAY: &str = include_str!("screen_ray.wgsl");

pub struct Reflections {
    /// Through the picture alone, and with ray queries too. Each is compiled when it is first used.
    traces: [Option<Kernel>; 2],
    resolve: Kernel,
}

impl Reflections {
    pub fn is_on(frame: &Frame) -> bool {
        frame.stage.passes.reflections.on().is_some()
    }

    pub fn new(device: &wgpu::Device) -> Self {
        #[rustfmt::skip]
        let resolve = [
            "frame", "reflections", "depth", "albedo", "normal", "orm", "occlusion",
            "probed diffuse", "probed mirrored", "sky table", "bilinear", "sky light",
            "reflections traced", "lit before", "lit",
        ];
        let sources = [SURROUNDINGS, include_str!("resolve.wgsl")];
        Self {
            traces: [None, None],
            resolve: Kernel::new(device, "reflections", &sources, &resolve),
        }
    }
}

fn trace_kernel(device: &wgpu::Device, has_rays: bool) -> Kernel {
    let names = ["frame", "reflections", "depth", "normal", "orm", "lit", "reflections traced"];
    let own = include_str!("trace.wgsl");
    if !has_rays {
        return Kernel::new(
            device,
            "reflections",
            &[SCREEN_RAY, own, include_str!("no_rays.wgsl")],
            &names,
        );
    }
    let sources = [SCREEN_RAY, own, sky::WGSL, probes::CUBES, include_str!("cast_ray.wgsl")];
    let names = [&names[..], &["lattice", "probe walls", "probe faces"]].concat();
    rays::kernel(device, "reflections", &sources, &names)
}

impl Pass for Reflections {
    fn name(&self) -> &'static str {
        "reflections"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        let max_roughness = frame.stage.passes.reflections.settings.max_roughness.0 as f32;
        frame.resources.upload("reflections", &[max_roughness], BufferUsages::UNIFORM);
        for name in ["reflections traced", "lit before"] {
            frame.resources.declare_texture(name, frame.size(), TextureFormat::Rgba16Float);
        }
        true
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let has_rays = frame.stage.vgeo.rays().is_some();
        let trace = &mut self.traces[usize::from(has_rays)];
        trace.get_or_insert_with(|| trace_kernel(&frame.gpu.device, has_rays)).run(
            frame,
            encoder,
            frame.size(),
        );
        frame.resources.swap("lit", "lit before");
        self.resolve.run(frame, encoder, frame.size());
        Ok(())
    }
}
