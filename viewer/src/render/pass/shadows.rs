//! Writes `shadows` and `cascades`, with a view of the cluster hierarchy for each cascade.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use glam::{Mat4, UVec2};
use vgeo::shade::DepthTarget;
use vgeo::wgpu::{BufferUsages, CommandEncoder, TextureFormat};

use super::cascades;
use crate::camera::{Bounds, clip_from_relative};
use crate::render::{Frame, Pass};

/// Filtering blurs a shadow by more than a texel, so it can bear more error than the picture.
const ERROR_BIAS: f32 = 2.5;

/// As in `cascades.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
struct CascadesUniform {
    clip_from_world: [Mat4; cascades::COUNT],
    texel: [f32; cascades::COUNT],
    width: [f32; cascades::COUNT],
    height: [f32; cascades::COUNT],
    count: u32,
    side: u32,
    meshes: u32,
    padding: u32,
}

/// This frame's cascades.
pub fn cameras(frame: &Frame) -> Vec<vgeo::Camera> {
    let meshes = frame.stage.shadow_casting_meshes().iter();
    let casters = meshes.map(|mesh| Bounds::UNIT.transformed(mesh.transform()));
    let scene = casters.fold(frame.stage.bounds(), Bounds::union);
    cascades::fit(&frame.settings.pose, frame.size(), frame.settings.sun.direction(), scene)
}

pub struct Shadows;

impl Pass for Shadows {
    fn name(&self) -> &'static str {
        "shadows"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        let (cameras, side) = (cameras(frame), cascades::side(frame.size()));
        let meshes = u32::from(!frame.stage.shadow_casting_meshes().is_empty());
        let mut uniform =
            CascadesUniform { count: cameras.len() as u32, side, meshes, ..Default::default() };
        for (index, camera) in cameras.iter().enumerate() {
            uniform.clip_from_world[index] = clip_from_relative(camera, frame.settings.pose.eye);
            [uniform.width[index], uniform.height[index]] = camera.size.as_vec2().to_array();
            uniform.texel[index] = 2.0 / camera.clip_from_view.x_axis.x / uniform.width[index];
        }
        frame.resources.upload("cascades", &[uniform], BufferUsages::UNIFORM);
        frame.resources.declare_texture("shadows", UVec2::splat(2 * side), TextureFormat::R32Float);

        frame.shadow_views.truncate(cameras.len());
        for index in frame.shadow_views.len()..cameras.len() {
            frame.shadow_views.push(frame.stage.vgeo.create_view(&vgeo::ViewDescriptor {
                label: format!("sun{index}"),
                kind: vgeo::ViewKind::Shadow,
                ..Default::default()
            }));
        }
        true
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut CommandEncoder) -> Result<()> {
        let side = cascades::side(frame.size());
        for (index, camera) in cameras(frame).iter().enumerate() {
            let Some(view) = frame.shadow_views.get_mut(index) else { break };
            view.settings = frame.settings.view;
            view.settings.tau *= ERROR_BIAS;
            let origin = cascades::origin(index, side);
            let target =
                DepthTarget { origin, ..DepthTarget::cleared(frame.resources.texture("shadows")) };
            frame.stage.vgeo.rasterize(encoder, view, camera)?;
            frame.stage.vgeo.write_shadow(encoder, view, &target, frame.view)?;
        }
        Ok(())
    }

    fn streams(&self) -> bool {
        true
    }
}
