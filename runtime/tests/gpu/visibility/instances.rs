//! Instances in their numbers, far from the origin, and as they change.

use super::*;
use crate::assets::{BOX, cook_scene, scene};
use crate::rig::{FAST, PLAIN, Rig, assert_same_picture, camera, covered};
use std::collections::BTreeSet;
use vgeo::{Error, InstanceOptions, RendererDescriptor, ViewDescriptor};
use vgeo_cook::Node;

#[test]
fn a_scene_100_km_from_the_origin_looks_as_it_does_at_the_origin() {
    let mut rig = Rig::new(&PLAIN);
    let sculpt = rig.open(&SCULPT);
    let instance = rig.vgeo.place(sculpt, DAffine3::IDENTITY).unwrap();
    let small = DAffine3::from_scale(DVec3::splat(0.1));
    let [home, away] =
        [DVec3::ZERO, DVec3::new(100_000.123, -70_000.7, 5_447_439.535)].map(|origin| {
            rig.vgeo.set_transform(instance, at(origin) * small).unwrap();
            rig.settle(&camera(origin + DVec3::new(0.05, 0.1, 0.3), origin, [128, 128]))
        });
    let moved =
        home.depth.iter().zip(&away.depth).filter(|(a, b)| (*a - *b).abs() > 1e-4 * **a).count();
    assert!(covered(&home) > 2000 && moved <= 8, "{moved} pixels differ");
}

#[test]
fn the_hierarchy_follows_instances_that_are_added_moved_hidden_and_removed() {
    let mut rig = Rig::new(&FAST);
    let cube = rig.open(&BOX);
    let mut unculled = rig.vgeo.create_view(&ViewDescriptor::default());
    (unculled.settings, unculled.switches().no_culling) = (rig.view.settings, true);
    let mut random = Random::new(10);
    let anywhere = |random: &mut Random| {
        at([range(random, -150.0, 150.0), range(random, -3.0, 3.0), range(random, -150.0, 150.0)])
    };
    rig.settle(&camera([0.0; 3], [1.0; 3], [8, 8]));
    let mut placed = Vec::new();
    for frame in 0..12 {
        for _ in 0..if frame % 4 == 0 { 1500 } else { 20 } {
            placed.push((rig.vgeo.place(cube, anywhere(&mut random)).unwrap(), true));
        }
        for change in 0..90 {
            let index = random.bits() as usize % placed.len();
            let (instance, enabled) = &mut placed[index];
            match change % 3 {
                0 => rig.vgeo.set_transform(*instance, anywhere(&mut random)).unwrap(),
                1 => {
                    *enabled = !*enabled;
                    let options = InstanceOptions { enabled: *enabled, ..Default::default() };
                    rig.vgeo.set_options(*instance, options).unwrap();
                }
                _ => rig.vgeo.remove(placed.swap_remove(index).0).unwrap(),
            }
        }
        let camera = camera([0.0, 60.0, 0.0], anywhere(&mut random).translation, [120, 90]);
        let snapshots = rig.frame(&camera, |vgeo, encoder, culled| {
            vgeo.rasterize(encoder, &mut unculled, &camera).unwrap();
            [&*culled, &unculled].map(|view| vgeo.snapshot(encoder, view).unwrap())
        });
        let [culled, whole] = snapshots.map(|mut snapshot| FAST.wait_for(|| snapshot.try_read()));
        assert_same_picture(&culled, &whole, &format!("frame {frame}"));
        let enabled = placed.iter().filter(|(_, enabled)| *enabled).count();
        assert_eq!(whole.clusters.iter().map(|it| it.row).collect::<BTreeSet<_>>().len(), enabled);
        assert_eq!(rig.vgeo.scene_triangles(), 12 * enabled as u64);
    }
    // Placed in no order, they can be culled by the batch only if they have been sorted.
    for _ in 0..40 {
        rig.frame(&camera([0.0, 20.0, 0.0], [0.0, 0.0, 1.0], [8, 8]), |_, _, _| ());
    }
    let tested = rig.view.stats().counters.instances_tested;
    assert!(tested * 4 < placed.len() as u64, "{tested} of {}", placed.len());
}

#[test]
fn more_clusters_than_an_id_can_name_and_more_jobs_than_a_dispatch_has_groups_are_drawn() {
    let mut rig = Rig::new(&FAST);
    let sculpt = rig.open(&SCULPT);
    let clusters: u32 =
        rig.vgeo.assets().tables(sculpt).unwrap().pages.iter().map(|it| it.cluster_count).sum();
    let side = 530;
    assert!(u64::from(clusters) * side * side > 1 << 25);
    for index in 0..side * side {
        let [x, y] = [index % side, index / side].map(|cell| 3.0 * (cell as f64 - 265.0));
        rig.vgeo.place(sculpt, at([x, y, 0.0])).unwrap();
    }
    rig.view.settings.tau = 1e6;
    while !rig.vgeo.assets().is_ready(sculpt) {
        rig.draw(&camera([0.0, 0.0, 9.0], [0.0, 0.0, 99.0], [1, 1]));
    }
    // One pixel on each instance. Four small clusters share a job.
    let reach = 1.5 * side as f32;
    let projection =
        glam::camera::rh::proj::directx::orthographic(-reach, reach, -reach, reach, 1.0, 20.0);
    let camera = vgeo::Camera::new(at([-1.5, -1.5, 10.0]), projection, [side as u32; 2].into());
    let picture = rig.draw(&camera);
    assert!(picture.clusters.len() > 4 * 65_535, "{} clusters", picture.clusters.len());
    assert_eq!(covered(&picture) as u64, side * side);
}

#[test]
fn a_named_part_is_placed_with_its_children_and_at_its_own_origin() {
    let mut kit = scene(&BOX.model);
    let node = |name: &str, parent, position: [f64; 3]| Node {
        name: name.into(),
        parent,
        parent_from_node: at(position),
        mesh: Some(0),
    };
    kit.nodes = vec![
        node("door", None, [50.0; 3]),
        node("wall", None, [9.0; 3]),
        node("knob", Some(0), [3.0, 0.0, 0.0]),
    ];
    let mut rig = Rig::new(&PLAIN);
    let kit = rig.vgeo.assets_mut().open_source("kit", cook_scene(kit));
    let cube = rig.open(&BOX);
    rig.vgeo.assets_mut().wait(kit).unwrap();
    assert_eq!(
        rig.vgeo.place_part(kit, "roof", at([0.0; 3])),
        Err(Error::UnknownPart("roof".into()))
    );

    let camera = camera([0.0, 0.0, 9.0], [0.0; 3], [64, 64]);
    let door = rig.vgeo.place_part(kit, "door", at([-1.0, 0.0, 0.0])).unwrap();
    let part = rig.settle(&camera);
    assert_eq!(rig.vgeo.scene_triangles(), 24);
    rig.vgeo.remove(door).unwrap();
    assert_eq!(rig.vgeo.set_transform(door, at([0.0; 3])), Err(Error::UnknownInstance));
    for x in [-1.0, 2.0] {
        rig.vgeo.place(cube, at([x, 0.0, 0.0])).unwrap();
    }
    assert!(covered(&part) > 200);
    assert_eq!(rig.settle(&camera).depth, part.depth);
}

#[test]
fn changes_survive_a_frame_that_the_host_never_submits() {
    let mut rig = Rig::with(&FAST, &RendererDescriptor { timing: true, ..Default::default() });
    let cube = rig.open(&BOX);
    let [moved, removed] = [0.0, 3.0].map(|x| rig.vgeo.place(cube, at([x, 0.0, 0.0])).unwrap());
    let camera = camera([0.0, 0.0, 9.0], [0.0; 3], [32, 32]);
    rig.settle(&camera);

    for _ in 0..100 {
        rig.vgeo.place(cube, at([0.0, 3.0, 0.0])).unwrap();
    }
    rig.vgeo.set_transform(moved, at([0.0, 0.0, 99.0])).unwrap();
    rig.vgeo.remove(removed).unwrap();
    let mut dropped = FAST.device.create_command_encoder(&Default::default());
    rig.vgeo.prepare(&mut dropped);
    rig.vgeo.rasterize(&mut dropped, &mut rig.view, &camera).unwrap();
    drop(dropped);
    let rows: Vec<_> = rig.draw(&camera).clusters.iter().map(|cluster| cluster.row).collect();
    assert_eq!(rows, Vec::from_iter(2..102));
}

#[test]
fn misuse_is_an_error_and_a_view_of_no_pixels_draws_nothing() {
    let mut rig = Rig::new(&PLAIN);
    let cube = rig.open(&BOX);
    assert_eq!(rig.vgeo.place(cube, at([f64::NAN; 3])), Err(Error::NonFiniteTransform));
    rig.vgeo.place(cube, DAffine3::from_scale(DVec3::ZERO)).unwrap();
    let good = camera([0.0, 0.0, 5.0], [0.0; 3], [16, 16]);
    assert_eq!(covered(&rig.settle(&good)), 0);
    rig.frame(&good, |vgeo, encoder, view| {
        assert!(matches!(vgeo.rasterize(encoder, view, &good), Err(Error::NotPrepared(_))));
        vgeo.prepare(encoder);
        let flat = vgeo::Camera { clip_from_view: glam::Mat4::ZERO, ..good };
        assert!(matches!(vgeo.rasterize(encoder, view, &flat), Err(Error::InvalidCamera(_))));
        vgeo.rasterize(encoder, view, &vgeo::Camera { size: [0, 16].into(), ..flat }).unwrap();
        assert!(vgeo.snapshot(encoder, view).is_none());
    });
}

#[test]
fn pass_times_come_back_with_the_name_of_their_view() {
    let mut rig = Rig::with(&FAST, &RendererDescriptor { timing: true, ..Default::default() });
    let cube = rig.open(&BOX);
    rig.vgeo.place(cube, DAffine3::IDENTITY).unwrap();
    let camera = camera([0.0, 0.0, 5.0], [0.0; 3], [16, 16]);
    let times = FAST.wait_for(|| {
        rig.draw(&camera);
        // Until the cube has loaded there is nothing to draw.
        rig.vgeo
            .take_timings()
            .pop()
            .filter(|times| times.passes.iter().any(|it| it.name == "raster"))
    });
    let own = times.passes.iter().filter(|pass| &*pass.view == rig.view.label());
    let names: Vec<_> = own.map(|pass| pass.name).collect();
    assert_eq!(names, ["cull", "raster", "hi-z", "retest", "raster retested"]);
    assert!(times.visibility_ms(rig.view.label()) > 0.0);
    assert!(times.visibility_ms(rig.view.label()) <= times.total_ms());
}
