//! On a device with ray queries, keeps what reflections and global illumination trace.

mod meshes;

use anyhow::Result;
use vgeo::rays::RaySettings;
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

#[derive(Default)]
pub struct Rays {
    meshes: Option<MeshScene>,
}

impl Rays {
    pub fn is_on(frame: &Frame) -> bool {
        let passes = &frame.stage.passes;
        frame.gpu.device.features().contains(vgeo::rays::FEATURES)
            && passes.rays.is_on != Some(false)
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
            frame.stage.vgeo.set_rays(None).ok();
        }
        is_on
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.meshes.get_or_insert_with(|| MeshScene::new(frame, encoder)).build(frame, encoder);
        let stage = &mut *frame.stage;
        let error_angle = stage.passes.rays.settings.error.0 as f32;
        stage.vgeo.set_rays(Some(RaySettings { error_angle, ..Default::default() }))?;
        stage.vgeo.update_rays(encoder, frame.camera.eye())?;
        Ok(())
    }

    fn streams(&self) -> bool {
        true
    }
}
