//! Culling saves work and never changes the picture.

use super::*;
use crate::assets::BOX;
use crate::plain;
use crate::rig::{FAST, PLAIN, Rig, assert_same_picture, camera, covered};
use glam::UVec2;
use glam::camera::rh::proj::directx::{orthographic, perspective};
use vgeo::{Camera, Occluder, ViewDescriptor};

fn place_crowd(rig: &mut Rig, side: usize, random: &mut Random) {
    let sculpt = rig.open(&SCULPT);
    for turn in 0..side * side {
        let position = [(turn % side) as f64 - side as f64 / 2.0, 0.0, -((turn / side) as f64)];
        rig.vgeo.place(sculpt, at(DVec3::from(position) * 2.5) * any_linear(random, turn)).unwrap();
    }
}

fn wall_at(x: f64) -> DAffine3 {
    at([x, 0.0, 3.0]) * DAffine3::from_scale(DVec3::new(3.0, 3.0, 0.1))
}

#[test]
fn culling_changes_no_pixel_across_cuts_resizes_moving_occluders_and_projections() {
    let mut rig = Rig::new(&FAST);
    let mut random = Random::new(6);
    place_crowd(&mut rig, 12, &mut random);
    let cube = rig.open(&BOX);
    let wall = rig.vgeo.place(cube, wall_at(0.0)).unwrap();
    // Only fine clusters of a smooth surface have narrow normal cones.
    let ball = rig.open(&cook(vgeo_testdata::sphere(8000)));
    for (turn, x) in [-3.0, 0.0, 3.0].into_iter().enumerate() {
        let ball =
            rig.vgeo.place(ball, at([x, 2.5, -9.0]) * any_linear(&mut random, turn)).unwrap();
        let options = vgeo::InstanceOptions { error_scale: 1000.0, ..Default::default() };
        rig.vgeo.set_options(ball, options).unwrap();
    }
    rig.settle(&camera([0.0, 1.0, 8.0], [0.0; 3], [160, 120]));
    let mut unculled = rig.vgeo.create_view(&ViewDescriptor::default());

    let (mut occluded, mut retested, mut by_cone, mut between_pixels) = (0, 0, 0, 0);
    let mut view = camera([0.0; 3], [0.0; 3], [1, 1]);
    for frame in 0..28 {
        let size = match frame / 4 {
            1 => UVec2::ONE,
            6 if frame >= 26 => UVec2::new(1283, 719),
            other => UVec2::new(150 + other % 2 * 17, 101),
        };
        if frame % 2 == 0 {
            // Every third cut lands among the statues, inside their bounds.
            let among = DVec3::new(1.2, 0.3, -6.2);
            let eye = if frame % 6 == 4 {
                among
            } else {
                DVec3::new(range(&mut random, -4.0, 4.0), 0.8, 7.0)
            };
            view = camera(eye, [range(&mut random, -6.0, 6.0), 0.0, -12.0], size);
            let projection = match frame / 2 % 4 {
                2 => orthographic(-9.0, 9.0, -6.0, 6.0, 0.1, 40.0),
                3 => perspective(0.9, 1.5, 0.2, 25.0),
                _ => view.clip_from_view,
            };
            view = Camera::new(view.world_from_view, projection, size);
        }
        rig.vgeo.set_transform(wall, wall_at(range(&mut random, -4.0, 4.0))).unwrap();
        rig.view.settings = rasterizers()[if frame % 8 < 6 { 0 } else { 2 }];
        rig.view.settings.tau = if size.x > 1000 { 8.0 } else { 1.0 };
        rig.view.settings.initial_capacity = Some(1 << 16);
        (unculled.settings, unculled.switches().no_culling) = (rig.view.settings, true);
        let snapshots = rig.frame(&view, |vgeo, encoder, culled| {
            vgeo.rasterize(encoder, &mut unculled, &view).unwrap();
            [&*culled, &unculled].map(|view| vgeo.snapshot(encoder, view).unwrap())
        });
        let [culled, whole] = snapshots.map(|mut snapshot| FAST.wait_for(|| snapshot.try_read()));
        assert_same_picture(&culled, &whole, &format!("frame {frame}"));
        assert!(culled.clusters.len() < whole.clusters.len());

        let counters = rig.view.stats().counters;
        occluded += counters.instances_culled.occluded * counters.clusters_culled.occluded;
        retested += counters.clusters_after_retest;
        by_cone += counters.culled_by_cone;
        between_pixels += counters.instances_culled.between_pixels;
    }
    let exercised = [occluded, retested, by_cone, between_pixels];
    assert!(!exercised.contains(&0), "{exercised:?}");
    assert_eq!(rig.view.stats().overflows + unculled.stats().overflows, 0);
}

#[test]
fn a_wall_that_hides_most_of_the_scene_saves_most_of_the_clusters() {
    let mut rig = Rig::new(&FAST);
    place_crowd(&mut rig, 14, &mut Random::new(7));
    let camera = camera([0.0, 2.0, 5.0], [0.0, 0.0, -8.0], [200, 150]);
    rig.view.settings.occlusion = false;
    let open = rig.settle(&camera).clusters.len();
    rig.view.settings.occlusion = true;
    let cube = rig.open(&BOX);
    rig.vgeo
        .place(cube, wall_at(-1.6) * DAffine3::from_scale(DVec3::splat(1.0) + DVec3::Y))
        .unwrap();
    rig.settle(&camera);
    let walled = rig.draw(&camera).clusters.len();
    assert!(walled > 1 && walled * 100 <= open * 15, "{walled} of {open}");
}

#[test]
fn the_hosts_depth_culls_only_what_it_hides() {
    let mut rig = Rig::new(&PLAIN);
    place_crowd(&mut rig, 6, &mut Random::new(8));
    let pose = camera([0.0, 2.0, 6.0], [0.0, 0.0, -5.0], [128, 96]);
    let camera = Camera::new(pose.world_from_view, perspective(1.0, 1.33, 0.5, 60.0), pose.size);
    rig.settle(&camera);
    let open = rig.draw(&camera);
    let wall = [(&BOX.model.mesh, wall_at(-2.5))];
    let wall_depth = plain::reversed_depth(&PLAIN, &wall, &camera);

    for samples in [1, 4] {
        let depth = plain::draw_depth(&PLAIN, &wall, &camera, samples);
        let occluder = Occluder { depth: &depth, origin: UVec2::ZERO };
        let mut frame = || {
            let mut snapshot = PLAIN.run(|encoder| {
                rig.vgeo.prepare(encoder);
                rig.vgeo.rasterize_behind(encoder, &mut rig.view, &camera, &occluder).unwrap();
                rig.vgeo.snapshot(encoder, &rig.view).unwrap()
            });
            PLAIN.wait_for(|| snapshot.try_read())
        };
        frame();
        let behind = frame();
        assert!(covered(&behind) > 0 && behind.clusters.len() * 4 < open.clusters.len() * 3);
        for ((ours, whole), wall) in behind.depth.iter().zip(&open.depth).zip(&wall_depth) {
            assert_eq!(ours.max(*wall), whole.max(*wall));
        }
    }
}

#[test]
fn a_frozen_cull_camera_keeps_its_cut_while_another_looks_on() {
    let mut rig = Rig::new(&PLAIN);
    place_crowd(&mut rig, 4, &mut Random::new(9));
    let frozen = camera([0.0, 0.0, 2.5], [0.0; 3], [64, 64]);
    rig.view.settings.occlusion = false;
    let cut = rig.settle(&frozen).clusters;
    rig.view.settings.cull_camera = Some(frozen);
    assert_eq!(rig.draw(&camera([9.0, 9.0, 9.0], [0.0; 3], [64, 64])).clusters, cut);
}
