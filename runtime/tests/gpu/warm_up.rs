//! Pipelines compiled behind a loading screen.

use crate::assets::{BOX, cook_scene, scene};
use crate::rig::{Gpu, PLAIN, camera};
use glam::{DAffine3, UVec2};
use vgeo::format::MaterialRecord;
use vgeo::shade::{DepthTarget, Lighting, Targets, WarmUp};
use vgeo::stream::{Executor, StreamingDescriptor};
use vgeo::{Renderer, RendererDescriptor, ViewDescriptor, ViewKind};
use wgpu::TextureFormat::{Depth32Float, Rgba8UnormSrgb};
use wgpu::TextureUsages;

const SIZE: UVec2 = UVec2::splat(16);

#[test]
fn after_a_warm_up_no_masked_or_blended_asset_shadow_or_pick_waits_for_a_compiler() {
    let cached = vgeo_rig::ADAPTER.features() & wgpu::Features::PIPELINE_CACHE;
    let gpu = Gpu::new(vgeo::wanted_features(&vgeo_rig::ADAPTER) | cached, Default::default());
    let descriptor = wgpu::PipelineCacheDescriptor { label: None, data: None, fallback: true };
    #[expect(unsafe_code)]
    // SAFETY: it starts without data.
    let cache =
        (!cached.is_empty()).then(|| unsafe { gpu.device.create_pipeline_cache(&descriptor) });
    let mut vgeo = match &cache {
        Some(cache) => {
            Renderer::with_pipeline_cache(&gpu.device, &gpu.queue, &Default::default(), cache)
        }
        None => Renderer::new(&gpu.device, &gpu.queue, &Default::default()),
    };
    let [color, depth] = [Rgba8UnormSrgb, Depth32Float]
        .map(|format| gpu.texture(SIZE, format, 1, TextureUsages::RENDER_ATTACHMENT));
    let (targets, map) = (Targets::new(&color, &depth), DepthTarget::cleared(&depth));
    let warming = vgeo.warm_up(&WarmUp { lit: &[targets], depths: &[map], ..Default::default() });
    pollster::block_on(warming.unwrap());

    for flags in [0, MaterialRecord::MASKED, MaterialRecord::BLENDED] {
        let mut cube = scene(&BOX.model);
        let record = MaterialRecord { flags, ..Default::default() };
        cube.materials = vec![vgeo_cook::Material { name: "cube".into(), record }];
        let asset = vgeo.assets_mut().open_source("cube", cook_scene(cube));
        vgeo.place(asset, DAffine3::IDENTITY).unwrap();
    }
    let [mut view, mut light] = [ViewKind::Color, ViewKind::Shadow]
        .map(|kind| vgeo.create_view(&ViewDescriptor { kind, ..Default::default() }));
    let camera = camera([1.0, 2.0, 4.0], [0.0; 3], SIZE);
    gpu.wait_for(|| {
        gpu.run(|encoder| {
            vgeo.prepare(encoder);
            vgeo.draw_lit(encoder, &mut view, &camera, &targets, &Lighting::default()).unwrap();
            vgeo.pick(encoder, &mut view, SIZE / 2).unwrap();
            vgeo.rasterize(encoder, &mut light, &camera).unwrap();
            vgeo.write_shadow(encoder, &mut light, &map, &view).unwrap();
        });
        (view.stats().counters.clusters == 3).then_some(())
    });
    assert_eq!(vgeo.compile_stalls(), 0);
}

#[test]
fn without_threads_each_poll_compiles_a_pipeline_and_a_dropped_renderer_ends_the_wait() {
    let streaming = StreamingDescriptor { executor: Executor::Host, ..Default::default() };
    let descriptor = RendererDescriptor { streaming, ..Default::default() };
    let mut vgeo = Renderer::new(&PLAIN.device, &PLAIN.queue, &descriptor);
    let mut warming = vgeo.warm_up(&WarmUp::default()).unwrap();
    assert_eq!(warming.progress(), 0.0);
    let context = &mut std::task::Context::from_waker(std::task::Waker::noop());
    assert!(std::pin::Pin::new(&mut warming).poll(context).is_pending());
    assert!(warming.progress() > 0.0 && !warming.is_done());
    drop(vgeo);
    assert!(warming.is_done());
}
