//! Has the runtime bring its virtual shadow maps up to date, and names their buffer `shadows`.

use std::rc::Rc;

use anyhow::{Context, Result};
use glam::UVec2;
use vgeo::shadow::{self, ShadowLight, ShadowSettings};
use vgeo::wgpu::CommandEncoder;

use super::fog::Fog;
use super::meshes::Geometry;
use crate::render::{Frame, Pass};
use crate::scene::LightEntry;

/// The lookups, such as `vgeo_shadow_sun_visibility`, for a kernel that has `shadows` at `binding`.
pub fn wgsl(binding: u32) -> String {
    shadow::wgsl(0, binding)
}

/// How far from the eye some pass looks up shadows in the air.
fn air_reach(frame: &Frame) -> f32 {
    let (passes, eye) = (&frame.stage.passes, frame.settings.pose.eye);
    let fog = if Fog::is_on(frame) { passes.fog.settings.distance.0 } else { 0.0 };
    let water = passes.water.on().map_or(0.0, |water| {
        let bounds = water.bounds(frame.stage.bounds());
        (bounds.max - eye).max(eye - bounds.min).length()
    });
    fog.max(water) as f32
}

fn settings(frame: &Frame) -> ShadowSettings {
    /// What the default pool has at 1080p.
    const BYTES_A_PIXEL: u64 = 64;
    let usual = ShadowSettings::default();
    let bytes = u64::from(frame.size().x) * u64::from(frame.size().y) * BYTES_A_PIXEL;
    ShadowSettings {
        pool_bytes: bytes.next_power_of_two().max(usual.pool_bytes),
        tau: usual.tau * frame.settings.view.tau,
        air_reach: air_reach(frame),
        ..usual
    }
}

fn shadow_light(entry: &LightEntry) -> ShadowLight {
    let (position, range) = (entry.position.0, entry.range.0 as f32);
    match entry.cone() {
        Some((direction, angle)) if direction.is_normalized() => {
            ShadowLight::spot(position, direction, angle, range)
        }
        _ => ShadowLight::point(position, range),
    }
}

pub struct Shadows(pub Rc<Geometry>);

impl Pass for Shadows {
    fn name(&self) -> &'static str {
        "shadows"
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut CommandEncoder) -> Result<()> {
        frame.view.shadows = Some(settings(frame));
        let Frame { stage, view, resources, .. } = frame;
        let lights = stage.lights.iter().filter(|light| light.casts_shadow).map(shadow_light);
        let meshes = stage.meshes.iter().filter(|mesh| mesh.casts_shadow());
        let receivers =
            vgeo::Occluder { depth: resources.texture("mesh depth"), origin: UVec2::ZERO };
        let shadows = shadow::Shadows {
            to_sun: Some(frame.settings.sun.direction().as_vec3()),
            lights: &Vec::from_iter(lights),
            casters: &Vec::from_iter(meshes.map(|mesh| self.0.caster(mesh))),
            receivers: (!stage.meshes.is_empty()).then_some(receivers),
        };
        stage.vgeo.draw_shadows(encoder, view, &shadows)?;
        let buffer = view.shadow_buffer().context("the view has no shadow maps")?;
        resources.insert_buffer("shadows", buffer.clone());
        Ok(())
    }

    fn streams(&self) -> bool {
        true
    }
}
