//! Lays glass and decals over `lit`.

use anyhow::Result;
use glam::Vec3;
use vgeo::format::MaterialRecord;
use vgeo::shade::{Lighting, ShaderDescriptor, ShaderId, Targets};
use vgeo::wgpu::{self, BindingType, BufferBindingType};

use super::sky;
use crate::render::kernel::{self, Bindings};
use crate::render::{Frame, Pass};

pub struct Blended {
    layout: wgpu::BindGroupLayout,
    bindings: Bindings,
    /// Made when the first blended material shows.
    shader: Option<ShaderId>,
}

impl Blended {
    pub fn new(device: &wgpu::Device) -> Self {
        let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
            count: None,
        };
        let types = [BufferBindingType::Uniform, BufferBindingType::Storage { read_only: true }];
        let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: Some("blended"),
            entries: &Vec::from_iter((0..).zip(types).map(entry)),
        });
        Self {
            bindings: Bindings::new(layout.clone(), &["frame", "sky light"]),
            layout,
            shader: None,
        }
    }
}

impl Pass for Blended {
    fn name(&self) -> &'static str {
        "blended"
    }

    fn prepare(&mut self, frame: &mut Frame) -> bool {
        let assets = frame.stage.vgeo.assets();
        let mut materials =
            assets.ids().filter_map(|id| assets.tables(id)).flat_map(|it| &it.materials);
        materials.any(|material| material.flags & MaterialRecord::BLENDED != 0)
    }

    fn execute(&mut self, frame: &mut Frame, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let group = self.bindings.group(&frame.gpu.device, frame.resources);
        let vgeo = &mut frame.stage.vgeo;
        if self.shader.is_none() {
            let wgsl = &[kernel::FRAME, sky::WGSL, include_str!("blended.wgsl")].concat();
            let bindings = Some((&self.layout, &group));
            self.shader =
                Some(vgeo.create_shader(&ShaderDescriptor { label: "blended", wgsl, bindings })?);
        }
        self.shader.map_or(Ok(()), |shader| vgeo.set_shader_bindings(shader, &group))?;
        let targets =
            Targets::new(frame.resources.texture("lit"), frame.resources.texture("depth"));
        let to_sun = frame.settings.sun.direction().as_vec3();
        let lighting = Lighting { to_sun, sun: Vec3::ONE, ..Default::default() };
        Ok(vgeo.shade_blended(encoder, frame.view, &targets, &lighting, self.shader)?)
    }
}
