//! What no test can bring about through the public calls, on the devices that run them.

use super::*;
use glam::DVec3;
use std::time::Duration;
use vgeo_rig::PLAIN;

fn renderer_on(change: impl FnOnce(&mut crate::gpu::Capabilities)) -> (Renderer, View) {
    let mut gpu = Gpu::new(&PLAIN.device, &PLAIN.queue, None);
    change(gpu.capabilities_mut());
    let mut renderer = Renderer::on(gpu, &RendererDescriptor::default());
    let view = renderer.create_view(&ViewDescriptor::default());
    (renderer, view)
}

fn draw(renderer: &mut Renderer, view: &mut View, side: u32) -> Result<(), Error> {
    let camera = Camera::look_at(DVec3::splat(3.0), DVec3::ZERO, 1.0, 0.1, UVec2::splat(side));
    PLAIN.run(|encoder| {
        renderer.prepare(encoder);
        renderer.rasterize(encoder, view, &camera)
    })
}

/// The device claims more than it gives, so wgpu fails the allocation.
#[test]
fn a_view_that_finds_no_memory_is_an_error_and_a_smaller_one_still_draws() {
    let (mut renderer, mut view) = renderer_on(|device| device.binding_bytes = 1 << 31);
    assert_eq!(draw(&mut renderer, &mut view, 16), Ok(()));
    assert_eq!(draw(&mut renderer, &mut view, 8000), Err(Error::OutOfMemory("a view's buffers")));
    assert_eq!(draw(&mut renderer, &mut view, 16), Ok(()));
}

#[test]
fn beside_a_gpu_pipelines_are_compiled_before_a_frame_needs_them() {
    let (mut renderer, mut view) = renderer_on(|device| device.is_cpu = false);
    let vgeo_testdata::Mesh { positions, triangles, .. } = vgeo_testdata::sphere(100);
    let mesh = vgeo_cook::Mesh { positions, triangles, ..Default::default() };
    let bytes = vgeo_cook::cook_to_vec(mesh.into(), &Default::default(), &()).unwrap();
    let ball = renderer.assets_mut().open_source("ball", bytes);
    renderer.place(ball, DAffine3::IDENTITY).unwrap();
    let backlog = renderer.gpu.compiler.backlog.clone();
    for _ in 0..12_000 {
        if backlog.is_idle() {
            break;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    PLAIN.wait_for(|| {
        draw(&mut renderer, &mut view, 16).unwrap();
        (view.stats().counters.triangles > 0).then_some(())
    });
    assert_eq!(renderer.compile_stalls(), 0);
}
