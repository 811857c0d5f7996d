//! On a device with ray queries, keeps what reflections, global illumination and dense tiles trace.

mod meshes;

use anyhow::Result;
use vgeo::rays::{RaySettings, TileTracing};
use vgeo::wgpu;

use self::meshes::MeshScene;
use super::{lighting, meshes::INSTANCE, probes};
use crate::render::kernel::Kernel;
use crate::render::{Frame, Pass};

/// A kernel that may call `cast_ray`. `sources` declare `lattice`, `walls` and `faces`, and have `sky::WGSL`
/// and `probes::CUBES`.
pub fn kernel(
    device: &wgpu::Device,
    label: &str,
    sources: &[&str],
    names: &[&'static str],
) -> Kernel {
    let own = [lighting::LAMP, INSTANCE, include_str!("cast.wgsl")];
    let shared = ["probe cubes", "sky light", "lights", "meshes", "rays vertices", "rays meshes"];
    Kernel::tracing(device, label, &[sources, &own].concat(), names, &shared)
}

fn are_allowed(frame: &Frame) -> bool {
    frame.gpu.device.features().contains(vgeo::rays::FEATURES)
        && frame.stage.passes.rays.is_on != Some(false)
}

/// The runtime's structures. They come before visibility, which may trace them.
pub struct Cuts;

impl Cuts {
    fn serve_tiles(frame: &Frame) -> bool {
        frame.settings.view.trace_tiles != TileTracing::Never && are_allowed(frame)
    }
}

impl Pass for Cuts {
    fn name(&self) -> &'static str {
        "ray cuts"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        let is_on =
            Self::serve_tiles(frame) || (frame.settings.is_deferred() && Rays::is_on(frame));
        if !is_on {
            frame.stage.vgeo.set_rays(None).ok();
        }
        is_on
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let error_angle = frame.stage.passes.rays.settings.error.0 as f32;
        let mut settings = RaySettings { error_angle, ..Default::default() };
        if Self::serve_tiles(frame) {
            settings = RaySettings { geometry_bytes: u64::MAX, ..settings }
                .fine_enough_for(&frame.camera, frame.settings.view.tau);
        }
        frame.stage.vgeo.set_rays(Some(settings))?;
        frame.stage.vgeo.update_rays(encoder, frame.camera.eye())?;
        Ok(())
    }

    fn streams(&self) -> bool {
        true
    }
}

/// The structure of the ordinary meshes.
#[derive(Default)]
pub struct Rays {
    meshes: Option<MeshScene>,
}

impl Rays {
    pub fn is_on(frame: &Frame) -> bool {
        let passes = &frame.stage.passes;
        are_allowed(frame)
            && (passes.reflections.on().is_some() || probes::GlobalIllumination::is_on(frame))
    }
}

impl Pass for Rays {
    fn name(&self) -> &'static str {
        "rays"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        let is_on = Self::is_on(frame);
        if !is_on && self.meshes.take().is_some() {
            frame.resources.release(self.name());
        }
        is_on
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.meshes.get_or_insert_with(|| MeshScene::new(frame, encoder)).build(frame, encoder);
        Ok(())
    }

    fn streams(&self) -> bool {
        true
    }
}
