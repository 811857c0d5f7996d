//! The first depth of adoption: lit virtual geometry among the host's meshes, in one call a frame.

pub(crate) mod host;

use host::{Host, Result};
use std::path::Path;
use vgeo::glam::DAffine3;
use vgeo::shade::{Lighting, Targets};
use vgeo::{Camera, Renderer};

pub(crate) fn example(host: &Host, cache: &Path) -> Result<()> {
    let draw_own_meshes = host.pass("forward", &[], &[&host.color]);

    let mut vgeo = Renderer::new(&host.device, &host.queue, &Default::default());
    let statue = vgeo.assets_mut().open_cooked(cache, "statue.glb")?;
    vgeo.place(statue, DAffine3::IDENTITY)?;
    let mut view = vgeo.create_view(&Default::default());

    host.run(|encoder| {
        draw_own_meshes(encoder);

        let world_from_view = DAffine3::from_mat4(host.view.as_dmat4().inverse());
        let camera = Camera::new(world_from_view, host.projection, host.size);
        let targets = Targets::new(&host.color, &host.depth);
        vgeo.prepare(encoder);
        vgeo.draw_lit(encoder, &mut view, &camera, &targets, &Lighting::default())?;
        Ok(vgeo.assets().is_settled())
    })
}

fn main() -> Result<()> {
    host::save(example, "lit.png")
}
