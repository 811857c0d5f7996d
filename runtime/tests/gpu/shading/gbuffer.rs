//! Motion vectors and the encodings of normals.

use super::stage::*;
use crate::rig::{PLAIN, camera};
use glam::{DAffine3, Mat4, Vec2, Vec3, Vec4};
use vgeo::Camera;
use vgeo::shade::{GBuffer, NormalEncoding};
use wgpu::TextureFormat::*;

fn jittered(camera: Camera, pixels: Vec2) -> Camera {
    let shift = pixels * Vec2::new(2.0, -2.0) / camera.size.as_vec2();
    Camera {
        clip_from_view: Mat4::from_translation(shift.extend(0.0)) * camera.clip_from_view,
        ..camera
    }
}

#[test]
fn motion_follows_the_camera_the_instance_and_a_node_and_ignores_jitter() {
    let mut stage = Stage::new();
    let ball = stage.add(&BALL.bytes, DAffine3::IDENTITY);
    let (first, second) =
        (camera([0.0, 0.0, 3.0], [0.0; 3], SIZE), camera([0.2, 0.1, 2.9], [0.1, 0.0, 0.0], SIZE));
    stage.settle(&first);
    // Six storage textures, which default limits split over two dispatches.
    let targets = [Rgba8Unorm, Rgba16Float, Rgba8Unorm, Rgba16Float, Rg32Float, R32Float]
        .map(|format| storage(SIZE, format));
    let [albedo, normal, orm, emissive, motion, depth] =
        targets.each_ref().map(|view| Some(view.into()));
    let gbuffer =
        GBuffer { albedo, normal, orm, emissive, motion, depth, clear: true, ..Default::default() };
    let moved = at(0.1, -0.05, 0.0) * DAffine3::from_rotation_y(0.2);
    let frames = [
        (first, DAffine3::IDENTITY, Vec2::ZERO),
        (first, DAffine3::IDENTITY, Vec2::new(0.4, -0.3)),
        (second, moved, Vec2::new(-0.2, 0.45)),
        (second, moved, Vec2::ZERO),
        (second, moved * moved, Vec2::ZERO),
    ];
    let mut last = frames[0];
    for (camera, transform, jitter) in frames {
        if transform == moved * moved {
            stage.vgeo.node(ball, 0).unwrap().set_transform(moved).unwrap();
        } else if transform != last.1 {
            stage.vgeo.set_transform(ball, transform).unwrap();
        }
        let drawn = jittered(camera, jitter);
        let gbuffer = GBuffer { jitter, motion_scale: SIZE.as_vec2(), ..gbuffer };
        stage
            .frame(&drawn, |vgeo, encoder, view| vgeo.write_gbuffer(encoder, view, &gbuffer))
            .unwrap();
        let (motions, depths) =
            (PLAIN.read_texture::<Vec2>(&targets[4]), PLAIN.read_texture::<f32>(&targets[5]));
        assert_eq!(
            PLAIN.read_texture::<[u8; 4]>(&targets[0])[depths.len() / 2],
            [204, 204, 204, 255]
        );
        for (pixel, &depth) in depths.iter().enumerate().filter(|(_, depth)| **depth > 0.0) {
            let now = unproject(&drawn, pixel, depth.into());
            let before = (last.1 * transform.inverse()).transform_point3(now);
            let expected =
                (project(&camera, now) - project(&last.0, before)).truncate() * SIZE.as_dvec2();
            assert!(
                motions[pixel].abs_diff_eq(expected.as_vec2(), 0.02),
                "{} for {expected}",
                motions[pixel]
            );
        }
        last = (camera, transform, jitter);
    }
}

#[test]
fn every_encoding_holds_the_same_normal() {
    let mut stage = Stage::new();
    stage.add(&BALL.bytes, DAffine3::IDENTITY);
    let camera = camera([2.5, 1.0, -0.5], [0.0; 3], SIZE);
    let depths = stage.settle(&camera).depth;
    let unfold = |stored: Vec3| {
        let z = 1.0 - stored.x.abs() - stored.y.abs();
        (stored.truncate() - stored.truncate().signum() * (-z).max(0.0)).extend(z).normalize()
    };
    let to_world = |stored| camera.world_from_view.matrix3.as_mat3() * stored;
    let encodings: [(_, _, &dyn Fn(Vec3) -> Vec3); 4] = [
        (NormalEncoding::Signed, false, &|stored| stored),
        (NormalEncoding::Signed, true, &to_world),
        (NormalEncoding::Unsigned, false, &|stored| stored * 2.0 - 1.0),
        (NormalEncoding::Octahedral, false, &unfold),
    ];
    for (normals, view_space_normals, decode) in encodings {
        let target = storage(SIZE, Rgba32Float);
        let gbuffer = GBuffer {
            normal: Some((&target).into()),
            normals,
            view_space_normals,
            ..Default::default()
        };
        stage
            .frame(&camera, |vgeo, encoder, view| vgeo.write_gbuffer(encoder, view, &gbuffer))
            .unwrap();
        let stored = PLAIN.read_texture::<Vec4>(&target);
        for (pixel, &depth) in depths.iter().enumerate().filter(|(_, depth)| **depth > 0.0) {
            let outward = unproject(&camera, pixel, depth.into()).normalize().as_vec3();
            assert!(
                decode(stored[pixel].truncate()).distance(outward) < 0.08,
                "{normals:?} at {pixel}"
            );
        }
    }
}
