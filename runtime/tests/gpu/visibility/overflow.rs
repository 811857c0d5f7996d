//! Too little room makes a frame coarser, never incomplete.

use super::*;
use crate::assets::BOX;
use crate::rig::{FAST, PLAIN, Rig, assert_same_picture, camera, covered};
use vgeo::{Error, ViewDescriptor};

fn with_capacity(rig: &mut Rig, settings: ViewSettings, initial: u32, most: Option<u32>) {
    let settings = ViewSettings { initial_capacity: Some(initial), max_capacity: most, ..settings };
    rig.view = rig.vgeo.create_view(&ViewDescriptor { settings, ..Default::default() });
}

#[test]
fn an_overflow_leaves_no_hole_is_counted_and_grows_the_lists() {
    for (gpu, settings) in [(&*PLAIN, rasterizers()[0]), (&*FAST, rasterizers()[2])] {
        let mut rig = Rig::new(gpu);
        let cave = rig.open(&CAVE);
        rig.vgeo.place(cave, DAffine3::IDENTITY).unwrap();
        let settings = ViewSettings { tau: 0.1, ..settings };
        rig.view.settings = settings;
        let camera = camera([0.0; 3], [1.0, 0.2, 0.3], [96, 64]);
        let roomy = rig.settle(&camera);
        assert_eq!(rig.view.stats().overflows, 0);

        for capacity in [1, 3, 10, 30] {
            with_capacity(&mut rig, settings, capacity, None);
            let first = rig.draw(&camera);
            assert_ne!(first.clusters, roomy.clusters, "capacity {capacity}");
            for picture in [first].into_iter().chain((0..4).map(|_| rig.draw(&camera))) {
                assert_eq!(covered(&picture), 96 * 64, "capacity {capacity}");
            }
            assert_same_picture(&rig.settle(&camera), &roomy, "after growing");
            assert!(rig.view.stats().overflows > 0);
        }
    }
}

#[test]
fn lists_that_cannot_grow_raise_the_threshold_until_nothing_overflows() {
    let mut rig = Rig::new(&PLAIN);
    let sculpt = rig.open(&SCULPT);
    rig.vgeo.place(sculpt, DAffine3::IDENTITY).unwrap();
    let settings = ViewSettings { tau: 0.01, ..rig.view.settings };
    with_capacity(&mut rig, settings, 150, Some(150));
    let camera = camera([0.0, 0.0, 3.0], [0.0; 3], [48, 48]);
    let picture = rig.settle(&camera);
    let stats = *rig.view.stats();
    assert!(
        stats.tau_scale > 1.0 && !stats.counters.fell_back && picture.clusters.len() > 10,
        "{stats:?}"
    );
    assert_eq!(rig.draw(&camera).clusters, picture.clusters);
}

#[test]
fn large_triangles_are_drawn_the_same_when_their_tile_list_overflows() {
    let mut rig = Rig::new(&PLAIN);
    let cube = rig.open(&BOX);
    rig.vgeo.place(cube, DAffine3::from_rotation_y(0.5)).unwrap();
    let camera = camera([0.0, 1.5, 2.5], [0.0; 3], [400, 300]);
    let roomy = rig.settle(&camera);
    let settings = ViewSettings { occlusion: false, ..rig.view.settings };
    with_capacity(&mut rig, settings, 5, None);
    assert_same_picture(&rig.draw(&camera), &roomy, "with too few tiles");
    rig.settle(&camera);
    assert!(rig.view.stats().overflows > 0 && rig.view.stats().counters.large_triangle_tiles > 20);
}

#[test]
fn a_view_or_scene_past_the_devices_limits_is_refused_with_its_figures() {
    let mut rig = Rig::new(&PLAIN);
    let cube = rig.open(&BOX);
    let small = camera([0.0, 0.0, 5.0], [0.0; 3], [8, 8]);
    rig.settle(&small);
    let try_frame = |rig: &mut Rig, camera| {
        PLAIN.run(|encoder| {
            rig.vgeo.prepare(encoder);
            rig.vgeo.rasterize(encoder, &mut rig.view, camera)
        })
    };
    let huge = camera([0.0, 0.0, 5.0], [0.0; 3], [8000, 8000]);
    assert_eq!(try_frame(&mut rig, &huge), Err(Error::ViewTooLarge { width: 8000, height: 8000 }));

    let mut kit = crate::assets::scene(&BOX.model);
    let top = vgeo_cook::Node { name: "all".into(), ..kit.nodes[0].clone() };
    kit.nodes = vec![vgeo_cook::Node { parent: Some(0), ..top.clone() }; 1000];
    kit.nodes[0] = top;
    let kit = rig.vgeo.assets_mut().open_source("kit", crate::assets::cook_scene(kit));
    rig.vgeo.place(cube, DAffine3::IDENTITY).unwrap();
    let seen = covered(&rig.settle(&small));
    // A part has no stand-ins, so each placement takes all its rows.
    let place = |_| rig.vgeo.place_part(kit, "all", at([0.0, 0.0, 99.0])).unwrap();
    let placed: Vec<_> = (0..1400).map(place).collect();
    let refusal =
        Error::SceneTooLarge { what: "placed meshes", count: 1_400_001, limit: 1_198_372 };
    assert_eq!(try_frame(&mut rig, &small), Err(refusal));
    placed.into_iter().for_each(|instance| rig.vgeo.remove(instance).unwrap());
    assert_eq!(covered(&rig.settle(&small)), seen);
}
