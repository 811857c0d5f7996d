//! Depth, normals and motion, and the effects that live on them.

use crate::offscreen;
use crate::stage::{Form, SIZE, Stage};
use bevy::anti_alias::taa::TemporalAntiAliasing;
use bevy::camera::ScalingMode;
use bevy::core_pipeline::prepass::ViewPrepassTextures;
use bevy::pbr::ScreenSpaceAmbientOcclusion;
use bevy::prelude::*;
use bevy::render::RenderApp;
use bevy::render::renderer::{RenderDevice, RenderQueue};
use bevy_vgeo::vgeo::wgpu;

#[test]
fn ssao_darkens_it_and_the_meshes_beside_it() {
    let mut stage = Stage::new();
    stage.world().insert_resource(GlobalAmbientLight { brightness: 1000.0, ..default() });
    stage.add_floor();
    let twins = stage.sculpture();
    for x in [-0.9, 0.9] {
        stage.add_subject(&twins, Transform::from_xyz(x, -0.4, 0.0));
    }
    stage.begin();
    stage.camera().insert(ScreenSpaceAmbientOcclusion::default());
    stage.compare("SSAO");
}

#[test]
fn motion_under_taa_is_that_of_a_mesh() {
    let mut stage = Stage::new();
    stage.add_sun();
    let twins = stage.sculpture();
    let subject = stage.add_subject(&twins, default());
    stage.camera().insert(TemporalAntiAliasing::default());
    stage.compare("TAA");

    let scaling_mode = ScalingMode::FixedVertical { viewport_height: 3.0 };
    let orthographic =
        OrthographicProjection { scaling_mode, ..OrthographicProjection::default_3d() };
    for projection in [Projection::default(), orthographic.into()] {
        stage.camera().insert(projection);
        let [meshes, ours] = [Form::Mesh, Form::Virtual].map(|form| {
            stage.edit(subject).insert(Transform::IDENTITY);
            stage.camera().get_mut::<Transform>().unwrap().translation.y = 1.5;
            stage.show(form);
            let still = motion_px(&mut stage.app);
            assert!(still.iter().all(|motion| motion.length() < 0.02), "jitter counts as motion");

            stage.edit(subject).insert(
                Transform::from_xyz(0.1, 0.0, 0.0).with_rotation(Quat::from_rotation_z(0.05)),
            );
            stage.camera().get_mut::<Transform>().unwrap().translation.y = 1.55;
            offscreen::frame(&mut stage.app);
            motion_px(&mut stage.app)
        });
        let moved = meshes.iter().filter(|motion| motion.length() > 1.0).count();
        let wrong = meshes.iter().zip(&ours).filter(|(a, b)| a.distance(**b) > 0.1).count();
        assert!(moved > 3000 && wrong < moved / 20, "{wrong} of {moved} motion vectors are wrong");
    }
}

/// The camera's motion vectors in the last frame. Bevy's texture cannot be copied, only sampled.
fn motion_px(app: &mut App) -> Vec<Vec2> {
    const COPY: &str = "
        @group(0) @binding(1) var motion: texture_2d<f32>;
        @group(0) @binding(0) var<storage, read_write> copied: array<vec2f>;
        @compute @workgroup_size(1) fn copy(@builtin(global_invocation_id) id: vec3u) {
            let size = textureDimensions(motion);
            copied[id.y * size.x + id.x] = textureLoad(motion, id.xy, 0).xy * vec2f(size);
        }";
    let world = app.sub_app_mut(RenderApp).world_mut();
    let textures = world.query::<&ViewPrepassTextures>().single(world).unwrap();
    let motion = textures.motion_vectors_view().unwrap();
    let (device, queue) =
        (world.resource::<RenderDevice>().wgpu_device(), world.resource::<RenderQueue>());
    let bytes = 8 * u64::from(SIZE.element_product());
    let copied = offscreen::buffer(device, bytes, wgpu::BufferUsages::STORAGE);
    offscreen::Kernel::new(device, COPY, &copied, &[motion]).submit(device, queue, SIZE);
    offscreen::read_buffer(device, queue, &copied).into_iter().map(Vec2::from_array).collect()
}
