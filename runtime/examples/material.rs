//! The third depth of adoption: the host's own WGSL, bind group and per-instance data.

pub(crate) mod host;

use host::{Host, Result};
use std::path::Path;
use vgeo::glam::{DAffine3, DQuat, DVec3, Vec4};
use vgeo::shade::{Lighting, ShaderDescriptor, Targets};
use vgeo::{Camera, InstanceOptions, Renderer};
use wgpu::util::DeviceExt;

const STRIPES: &str = "
@group(1) @binding(0) var<uniform> stripes_per_unit: f32;

fn material(in: Fragment) -> Surface {
    var surface = asset_surface(in);
    if fract(in.position.y * stripes_per_unit) < 0.5 {
        surface.base_color = in.data.rgb;
        surface.roughness = 0.3;
    }
    return surface;
}";

pub(crate) fn example(host: &Host, cache: &Path) -> Result<()> {
    let draw_own_meshes = host.pass("forward", &[], &[&host.color]);
    let (layout, group) = uniform(&host.device, 4.0);

    let mut vgeo = Renderer::new(&host.device, &host.queue, &Default::default());
    let bindings = Some((&layout, &group));
    let shader =
        vgeo.create_shader(&ShaderDescriptor { label: "stripes", wgsl: STRIPES, bindings })?;
    let statue = vgeo.assets_mut().open_cooked(cache, "statue.glb")?;
    let red = InstanceOptions { shader, data: Vec4::new(0.8, 0.0, 0.1, 1.0), ..Default::default() };
    let cyan = InstanceOptions { data: Vec4::new(0.0, 0.6, 0.6, 1.0), ..red };
    for (x, options) in [(-1.6, red), (0.0, InstanceOptions::default()), (1.6, cyan)] {
        let place = DAffine3::from_scale_rotation_translation(
            DVec3::splat(0.7),
            DQuat::IDENTITY,
            DVec3::X * x,
        );
        let instance = vgeo.place(statue, place)?;
        vgeo.set_options(instance, options)?;
    }
    let mut view = vgeo.create_view(&Default::default());
    let camera = Camera::new(
        DAffine3::from_mat4(host.view.as_dmat4().inverse()),
        host.projection,
        host.size,
    );
    let targets = Targets::new(&host.color, &host.depth);

    host.run(|encoder| {
        draw_own_meshes(encoder);
        vgeo.prepare(encoder);
        vgeo.draw_lit(encoder, &mut view, &camera, &targets, &Lighting::default())?;
        Ok(vgeo.assets().is_settled())
    })
}

fn uniform(device: &wgpu::Device, value: f32) -> (wgpu::BindGroupLayout, wgpu::BindGroup) {
    let buffer = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: &value.to_le_bytes(),
        usage: wgpu::BufferUsages::UNIFORM,
    });
    let ty = wgpu::BindingType::Buffer {
        ty: wgpu::BufferBindingType::Uniform,
        has_dynamic_offset: false,
        min_binding_size: None,
    };
    let entries = &[wgpu::BindGroupLayoutEntry {
        binding: 0,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty,
        count: None,
    }];
    let layout =
        device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
    let entries = &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }];
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &layout,
        entries,
    });
    (layout, group)
}

fn main() -> Result<()> {
    host::save(example, "material.png")
}
