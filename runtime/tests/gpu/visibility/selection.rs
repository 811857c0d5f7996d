//! What masks and clipping planes leave of a scene, and what a mirror shows of it.

use super::*;
use crate::assets::BOX;
use crate::rig::{camera, covered};
use crate::shading::stage::{BALL, Stage, hit_of, unproject};
use glam::UVec2;
use vgeo::{Camera, ClipPlane, Error, InstanceOptions, ViewDescriptor, ViewKind};

#[test]
fn a_view_draws_the_instances_that_share_a_bit_with_its_mask() {
    let mut stage = Stage::new();
    for (x, mask) in [(-3.0, 1), (0.0, 0b110), (3.0, 1 << 31)] {
        let instance = stage.add(&BOX.bytes, at([x, 0.0, 0.0]));
        stage.vgeo.set_options(instance, InstanceOptions { mask, ..Default::default() }).unwrap();
    }
    let camera = camera([0.0, 0.0, 9.0], [0.0; 3], [48, 48]);
    let shown = |depth: Vec<f32>| [8, 24, 40].map(|x| depth[24 * 48 + x] > 0.0);
    let settings = stage.view.settings;
    let descriptor = ViewDescriptor { kind: ViewKind::Shadow, settings, ..Default::default() };
    let mut other = stage.vgeo.create_view(&descriptor);
    for _ in ["colour", "shadow"] {
        for (mask, expected) in [
            (u32::MAX, [true; 3]),
            (!1, [false, true, true]),
            (0b101, [true, true, false]),
            (0b1000, [false; 3]),
        ] {
            stage.view.settings.mask = mask;
            assert_eq!(shown(stage.settle(&camera).depth), expected, "{mask:b}");
        }
        std::mem::swap(&mut stage.view, &mut other);
    }
}

#[test]
fn clipping_planes_cut_at_the_pixel_in_both_rasterizers_and_picks_see_the_inside() {
    let mut stage = Stage::new();
    let center = DVec3::new(5_000_000.0, -70_000.0, 300.0);
    stage.add(&BALL.bytes, at(center));
    let camera = camera(center + DVec3::new(0.3, 0.2, 2.5), center, [80, 80]);
    let planes = [([0.0, 0.0, 0.8], [0.0, 0.0, -3.0]), ([0.3, 0.0, 0.0], [-1.0, 0.5, 0.0])].map(
        |(point, normal)| ClipPlane { point: center + DVec3::from(point), normal: normal.into() },
    );
    let clearance = |point: DVec3| {
        let [a, b] = planes.map(|plane| plane.normal.normalize().dot(point - plane.point));
        a.min(b)
    };
    for settings in &rasterizers()[..2] {
        stage.view.settings = *settings;
        let whole = stage.settle(&camera);
        stage.view.settings.clip_planes[1] = Some(planes[0]);
        stage.view.settings.clip_planes[5] = Some(planes[1]);
        let cut = stage.settle(&camera);
        for (pixel, &depth) in whole.depth.iter().enumerate().filter(|(_, depth)| **depth > 0.0) {
            let inside_by = clearance(unproject(&camera, pixel, depth.into()));
            let expected = if inside_by > 0.0 { depth } else { 0.0 };
            let is_right = (cut.depth[pixel] - expected).abs() < 1e-6;
            assert!(is_right || inside_by.abs() < 1e-3, "{pixel}, {settings:?}");
        }
        assert!((200..covered(&whole) / 2).contains(&covered(&cut)), "{}", covered(&cut));
    }

    stage.view.settings.raster = Raster::Compute;
    stage.view.settings.back_faces = true;
    stage.settle(&camera);
    let pick =
        stage.frame(&camera, |vgeo, encoder, view| vgeo.pick(encoder, view, camera.size / 2));
    let hit = hit_of(&stage, &pick.unwrap());
    assert!(hit.position.z - center.z < -0.9 && hit.normal.z > 0.9, "{hit:?}");

    stage.view.settings.clip_planes[0] = Some(ClipPlane { point: center, normal: DVec3::NEG_X });
    stage.view.settings.clip_planes[2] =
        Some(ClipPlane { point: center + 1.1 * DVec3::X, normal: DVec3::X });
    assert!(stage.settle(&camera).clusters.is_empty());

    stage.view.settings.clip_planes[0] = Some(ClipPlane { point: center, normal: DVec3::ZERO });
    let rig = &mut *stage;
    let refused = rig.gpu.run(|encoder| {
        rig.vgeo.prepare(encoder);
        rig.vgeo.rasterize(encoder, &mut rig.view, &camera)
    });
    assert!(matches!(refused, Err(Error::InvalidClipPlane(_))));
}

/// As docs/integration.md has it.
#[test]
fn a_mirror_shows_the_image_of_what_stands_before_it_and_nothing_of_what_is_behind() {
    let mut stage = Stage::new();
    stage.view.settings.tau = 0.0;
    let (point, normal) = (DVec3::new(0.0, 0.0, -2.0), DVec3::new(0.1, 0.0, 1.0).normalize());
    let flip = DMat3::IDENTITY
        - 2.0 * DMat3::from_cols(normal * normal.x, normal * normal.y, normal * normal.z);
    let reflection = DAffine3::from_mat3_translation(flip, point - flip * point);
    let camera = camera([2.0, 1.0, 3.0], [0.0, 0.0, -3.0], UVec2::splat(64));

    let pose = DAffine3::from_rotation_y(0.4);
    let cube = stage.add(&BOX.bytes, reflection * pose);
    let image = stage.settle(&camera);
    stage.vgeo.set_transform(cube, pose).unwrap();
    stage.add(&BOX.bytes, at([1.0, 0.0, -4.0]));

    stage.view.settings.clip_planes[0] = Some(ClipPlane { point, normal });
    let mirrored = Camera { world_from_view: reflection * camera.world_from_view, ..camera };
    let seen = stage.settle(&mirrored);
    let differing = seen.depth.iter().zip(&image.depth).filter(|(a, b)| (*a - *b).abs() > 1e-5);
    assert!(covered(&image) > 200 && differing.count() <= 2);
}
