//! The second depth of adoption: vgeo fills the host's G-buffer, and the host lights every pixel alike.

pub(crate) mod host;

use host::{Host, Result};
use std::path::Path;
use vgeo::glam::DAffine3;
use vgeo::shade::GBuffer;
use vgeo::{Camera, Renderer};

pub(crate) fn example(host: &Host, cache: &Path) -> Result<()> {
    let albedo = host::target(host.size, wgpu::TextureFormat::Rgba8UnormSrgb);
    let normal = host::target(host.size, wgpu::TextureFormat::Rgba16Float);
    let draw_own_meshes = host.pass("deferred", &[], &[&albedo, &normal]);
    let light = host.pass("lighting", &[&albedo, &normal], &[&host.color]);

    let mut vgeo = Renderer::new(&host.device, &host.queue, &Default::default());
    let statue = vgeo.assets_mut().open_cooked(cache, "statue.glb")?;
    vgeo.place(statue, DAffine3::IDENTITY)?;
    let mut view = vgeo.create_view(&Default::default());
    let camera = Camera::new(
        DAffine3::from_mat4(host.view.as_dmat4().inverse()),
        host.projection,
        host.size,
    );
    // This host keeps no `orm`, `emissive` or `motion`.
    let gbuffer = GBuffer {
        albedo: Some((&albedo).into()),
        normal: Some((&normal).into()),
        depth: Some((&host.depth).into()),
        ..Default::default()
    };

    host.run(|encoder| {
        draw_own_meshes(encoder);
        vgeo.prepare(encoder);
        vgeo.rasterize(encoder, &mut view, &camera)?;
        vgeo.write_gbuffer(encoder, &mut view, &gbuffer)?;
        light(encoder);
        Ok(vgeo.assets().is_settled())
    })
}

fn main() -> Result<()> {
    host::save(example, "gbuffer.png")
}
