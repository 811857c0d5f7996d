//! The rasterizers agree with a plain draw and with each other, and leave no hole.

use super::*;
use crate::assets::BOX;
use crate::plain;
use crate::rig::{FAST, PLAIN, Rig, assert_same_picture, camera, covered};
use glam::camera::{lh::proj::directx as left, rh::proj::directx as right};
use glam::{Mat4, Vec3, Vec4};
use vgeo::DepthOrder::{Forward, Reversed};
use vgeo::{Camera, InstanceOptions, RasterizerLock, ViewDescriptor, ViewKind, Visibility};

/// Quantization and snapping shift depth a little, and may move a silhouette across a pixel centre.
#[track_caller]
fn assert_matches(picture: &Visibility, expected: &[f32], what: &str) {
    let width = picture.size.x as usize;
    let differs = |&pixel: &usize| {
        let (ours, theirs) = (picture.depth[pixel], expected[pixel]);
        let change_a_row = expected.get(pixel + width).map_or(0.0, |below| (below - theirs).abs());
        (ours - theirs).abs() > 5e-4 * theirs + change_a_row / 256.0 + 3e-7
    };
    let wrong = (0..expected.len()).filter(differs).count();
    assert!(covered(picture) > expected.len() / 50, "{what}: the picture is empty");
    assert!(wrong <= expected.len() / 1000, "{what}: {wrong} pixels differ from a plain draw");
}

#[test]
fn at_threshold_zero_every_rasterizer_and_projection_matches_a_plain_draw() {
    let mut rig = Rig::new(&PLAIN);
    let [sculpt, cube] = [&*SCULPT, &*BOX].map(|cooked| rig.open(cooked));
    let mut random = Random::new(1);
    // The floor passes under the camera, through the near plane and past the guard band.
    let floor = at([0.0, -2.5, 0.0]) * DAffine3::from_scale(DVec3::new(300.0, 1.0, 300.0));
    let statue = at([-0.8, 0.0, 0.0]) * any_linear(&mut random, 1);
    let crate_ = at([1.8, 0.0, 0.0]) * any_linear(&mut random, 3);
    for (asset, transform) in [(cube, floor), (sculpt, statue), (cube, crate_)] {
        rig.vgeo.place(asset, transform).unwrap();
    }
    let placed =
        [(&BOX.model.mesh, floor), (&SCULPT.model.mesh, statue), (&BOX.model.mesh, crate_)];

    let base = camera([0.3, 0.8, 4.0], [0.0; 3], [161, 119]);
    let left_handed = base.world_from_view * DAffine3::from_scale(DVec3::new(1.0, 1.0, -1.0));
    let upside_down = Mat4::from_scale(Vec3::new(1.0, -1.0, 1.0)) * base.clip_from_view;
    let cameras = [
        (base.world_from_view, base.clip_from_view),
        (base.world_from_view, right::frustum(-0.3, 0.8, -0.5, 0.4, 0.7, 30.0)),
        (base.world_from_view, right::orthographic(-4.0, 4.0, -3.0, 3.0, 0.1, 12.0)),
        (base.world_from_view, upside_down),
        (left_handed, left::perspective_infinite(1.0, 1.3, 0.5)),
    ];
    for (index, (pose, projection)) in cameras.into_iter().enumerate() {
        let camera = Camera::new(pose, projection, base.size);
        let expected = plain::reversed_depth(&PLAIN, &placed, &camera);
        for settings in rasterizers() {
            rig.view.settings = ViewSettings { tau: 0.0, ..settings };
            assert_matches(
                &rig.settle(&camera),
                &expected,
                &format!("camera {index}, {:?}", settings.raster),
            );
        }
    }
}

/// Lengyel 2005, "Oblique View Frustum Depth Projection and Clipping": `plane` becomes the near one.
fn with_near_plane(projection: Mat4, plane: Vec4) -> Mat4 {
    let far_corner = projection.inverse() * Vec4::new(plane.x.signum(), plane.y.signum(), 1.0, 1.0);
    let mut rows = projection.transpose();
    rows.z_axis = plane / plane.dot(far_corner);
    rows.transpose()
}

#[test]
fn a_reflection_with_an_oblique_near_plane_keeps_its_picture_and_detail_at_any_gaze() {
    let mut rig = Rig::new(&PLAIN);
    let (sculpt, place) = (rig.open(&SCULPT), at([0.0, 0.4, 0.0]));
    rig.vgeo.place(sculpt, place).unwrap();
    for rise in [0.8, 0.01, 0.0, -0.2] {
        // The eye is under the water, whose surface is at y = 0 and cuts the sculpt.
        let pose = camera([0.0, -0.5, 3.0], [0.0, rise - 0.5, 0.0], [96, 72]).world_from_view;
        let upright = Camera::new(pose, right::perspective(1.0, 1.33, 0.1, 50.0), [96, 72].into());
        let water = (glam::DMat4::from(pose).transpose() * glam::DVec4::Y).as_vec4();
        let forward = with_near_plane(upright.clip_from_view, water);
        let mut reversed = forward.transpose();
        reversed.z_axis = reversed.w_axis - reversed.z_axis;

        (rig.view.settings.tau, rig.view.switches().no_culling) = (0.5, true);
        let cut = rig.settle(&upright).clusters;
        for (projection, order) in [(forward, Forward), (reversed.transpose(), Reversed)] {
            let oblique = Camera::new(pose, projection, upright.size);
            assert_eq!(oblique.depth, order, "rise {rise}");
            (rig.view.settings.tau, rig.view.switches().no_culling) = (0.5, true);
            assert_eq!(rig.settle(&oblique).clusters, cut, "rise {rise}");
            (rig.view.settings.tau, rig.view.switches().no_culling) = (0.0, false);
            let expected = plain::reversed_depth(&PLAIN, &[(&SCULPT.model.mesh, place)], &oblique);
            assert_matches(&rig.settle(&oblique), &expected, &format!("rise {rise}, {order:?}"));
        }
    }
}

#[test]
fn from_inside_a_closed_mesh_no_background_shows_in_any_rasterizer() {
    for gpu in [&*PLAIN, &*FAST] {
        let mut rig = Rig::new(gpu);
        let cave = rig.open(&CAVE);
        let instance = rig.vgeo.place(cave, DAffine3::IDENTITY).unwrap();
        rig.settle(&camera([0.0; 3], [0.0, 0.0, 1.0], [64, 64]));
        let mut random = Random::new(2);
        let mut mixed = false;
        for turn in 0..36 {
            rig.view.settings = rasterizers()[(turn % 6).min(2)];
            rig.view.settings.tau = [0.0, 0.3, 1.0, 4.0][turn / 9];
            // The grids that compute takes up beside hardware with fewer or more sub-pixel bits.
            rig.view.switches().subpixel_bits = [None, Some(4), None, Some(12), Some(6)][turn % 5];
            rig.vgeo.set_transform(instance, any_linear(&mut random, turn)).unwrap();
            let eye = random.direction().as_dvec3() * 0.1;
            // Not settled: the pages that this view wants are still on their way.
            let camera = camera(eye, eye + random.direction().as_dvec3(), [200, 150]);
            let picture = rig.draw(&camera);
            let hole = picture.depth.iter().position(|&depth| depth == 0.0);
            assert_eq!(hole.map(|pixel| (pixel % 200, pixel / 200)), None, "turn {turn}");
            let in_hardware = picture.clusters.iter().filter(|cluster| cluster.hardware).count();
            mixed |= in_hardware > 0 && in_hardware < picture.clusters.len();
        }
        assert!(mixed, "no frame used both rasterizers");
    }
}

#[test]
fn triangles_that_cross_the_near_plane_and_the_guard_band_leave_no_gap() {
    let mut room = BOX.model.mesh.clone();
    room.triangles.iter_mut().for_each(|triangle| triangle.reverse());
    let mut rig = Rig::new(&PLAIN);
    let room = rig.open(&cook(room));
    rig.vgeo.place(room, DAffine3::from_scale(DVec3::new(2000.0, 1.0, 700.0))).unwrap();
    let mut random = Random::new(3);
    rig.settle(&camera([0.0; 3], [0.0, 0.0, 1.0], [8, 8]));
    for turn in 0..30 {
        let eye =
            DVec3::new(range(&mut random, -1999.0, 1999.0), range(&mut random, -0.9, 0.9), 699.5);
        let picture = rig.draw(&camera(eye, eye + random.direction().as_dvec3(), [211, 140]));
        assert_eq!(covered(&picture), 211 * 140, "turn {turn}");
    }
}

#[test]
fn the_portable_path_gives_the_same_picture_as_the_atomic_one() {
    assert!(FAST.device.features().contains(wgpu::Features::SHADER_INT64_ATOMIC_MIN_MAX));
    let mut rig = Rig::new(&FAST);
    let [sculpt, cube] = [&*SCULPT, &*BOX].map(|cooked| rig.open(cooked));
    let mut random = Random::new(4);
    for turn in 0..12 {
        let transform = at(random.direction().as_dvec3() * 3.0) * any_linear(&mut random, turn);
        rig.vgeo.place(if turn % 3 == 0 { cube } else { sculpt }, transform).unwrap();
    }
    let camera = camera([0.0, 1.0, 6.0], [0.0; 3], [200, 150]);
    for settings in rasterizers() {
        rig.view.settings = settings;
        let atomic = rig.settle(&camera);
        rig.view.settings.portable = true;
        assert!(covered(&atomic) > 5000);
        assert_same_picture(&rig.draw(&camera), &atomic, &format!("{:?}", settings.raster));
    }
}

#[test]
fn a_shadow_view_has_the_depth_of_the_instances_that_cast_shadows() {
    let mut rig = Rig::new(&PLAIN);
    let sculpt = rig.open(&SCULPT);
    rig.vgeo.place(sculpt, DAffine3::IDENTITY).unwrap();
    let camera = camera([0.0, 0.0, 4.0], [0.0; 3], [96, 96]);
    let alone = rig.settle(&camera);

    let ghost = rig.vgeo.place(sculpt, at([1.0, 0.0, 1.0])).unwrap();
    rig.vgeo
        .set_options(ghost, InstanceOptions { casts_shadow: false, ..Default::default() })
        .unwrap();
    assert!(covered(&rig.settle(&camera)) > covered(&alone));
    let settings = rig.view.settings;
    rig.view = rig.vgeo.create_view(&ViewDescriptor {
        kind: ViewKind::Shadow,
        settings,
        ..Default::default()
    });
    assert_eq!(rig.settle(&camera).depth, alone.depth);
}

#[test]
fn a_lock_keeps_an_instance_on_its_rasterizer() {
    let mut rig = Rig::new(&PLAIN);
    let sculpt = rig.open(&SCULPT);
    for (x, lock) in [(-1.0, RasterizerLock::Compute), (1.0, RasterizerLock::Hardware)] {
        let instance = rig.vgeo.place(sculpt, at([x, 0.0, 0.0])).unwrap();
        rig.vgeo
            .set_options(instance, InstanceOptions { rasterizer: Some(lock), ..Default::default() })
            .unwrap();
    }
    for crossover_px in [0.0, f32::INFINITY] {
        rig.view.settings = ViewSettings { crossover_px: Some(crossover_px), ..Default::default() };
        let clusters = rig.settle(&camera([0.0, 0.0, 4.0], [0.0; 3], [64, 64])).clusters;
        assert!(clusters.iter().all(|cluster| cluster.hardware == (cluster.row == 1)));
        assert!([0, 1].iter().all(|&row| clusters.iter().any(|cluster| cluster.row == row)));
    }
}
