//! Assets of many parts: their stand-ins, and their nodes.

use super::*;
use crate::assets::{BOX, cook_scene, scene};
use crate::rig::{PLAIN, Rig, camera, covered};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::task::Poll;
use vgeo::{Camera, Error, InstanceOptions, Visibility};
use vgeo_cook::Node;

const BRICKS: u32 = 24 * 24;

/// A wall of boxes from -12 to 12 that faces +Z, and a door with a knob before its middle.
fn house(knob_parent: &str) -> Arc<Vec<u8>> {
    let node = |name: &str, parent, mesh, place: [f64; 3], size: f64| Node {
        name: name.into(),
        parent,
        parent_from_node: at(place) * DAffine3::from_scale(DVec3::splat(size)),
        mesh,
    };
    let mut house = scene(&BOX.model);
    house.nodes = vec![
        node("House", None, None, [0.0; 3], 1.0),
        node(knob_parent, Some(0), Some(0), [0.0, 0.0, 3.0], 2.0),
        node("Knob", Some(1), Some(0), [0.5, 0.0, 1.0], 0.25),
    ];
    let place = |brick: u32| [f64::from(brick % 24) - 11.5, f64::from(brick / 24) - 11.5, 0.0];
    house.nodes.extend((0..BRICKS).map(|brick| node("", Some(0), Some(0), place(brick), 0.5)));
    cook_scene(house)
}

static HOUSE: LazyLock<Arc<Vec<u8>>> = LazyLock::new(|| house("Door"));

fn from(distance: f64) -> Camera {
    camera([0.0, 0.0, distance], [0.0; 3], [96, 96])
}

fn rows(picture: &Visibility) -> usize {
    picture.clusters.iter().map(|cluster| cluster.row).collect::<BTreeSet<_>>().len()
}

fn node_at(rig: &mut Rig, camera: &Camera, pixel: [u32; 2]) -> Option<u32> {
    let pick =
        rig.frame(camera, |vgeo, encoder, view| vgeo.pick(encoder, view, pixel.into()).unwrap());
    let answer = || if let Poll::Ready(hit) = rig.vgeo.picked(&pick) { Some(hit) } else { None };
    PLAIN.wait_for(answer).map(|hit| hit.node)
}

#[test]
fn a_far_placement_is_one_row_and_no_frame_of_an_approach_has_a_hole() {
    let mut rig = Rig::new(&PLAIN);
    let asset = rig.vgeo.assets_mut().open_source("house", HOUSE.clone());
    let house = rig.vgeo.place(asset, DAffine3::IDENTITY).unwrap();
    let far = rig.settle(&from(150.0));
    assert!(rows(&far) == 1 && rig.view.stats().counters.triangles < 1500);
    assert_eq!(node_at(&mut rig, &from(150.0), [48, 48]).map(|node| node <= 2), Some(true));

    for step in (0..40).chain((0..40).rev()) {
        let distance = 150.0 * 0.95f64.powi(step);
        let side = (24.0 / (distance - 0.5) * 48.0 * 3f64.sqrt()).min(96.0);
        let covered = covered(&rig.draw(&from(distance))) as f64;
        assert!(
            (covered.sqrt() - side).abs() < 1.5,
            "{covered} pixels from {distance}, for a side of {side}"
        );
    }
    assert_eq!(rig.settle(&from(150.0)).depth, far.depth);
    assert!(rows(&rig.settle(&from(22.0))) > 400);

    rig.vgeo
        .set_options(house, InstanceOptions { force_root: true, ..Default::default() })
        .unwrap();
    assert_eq!(rig.settle(&from(22.0)).clusters.len(), 1);
    assert_eq!(rig.vgeo.scene_triangles(), 12 * u64::from(BRICKS + 2));
}

#[test]
fn a_node_is_moved_hidden_and_picked_in_one_placement_alone() {
    let mut rig = Rig::new(&PLAIN);
    let asset = rig.vgeo.assets_mut().open_source("house", HOUSE.clone());
    let [house, other] = [0.0, 500.0].map(|x| rig.vgeo.place(asset, at([x, 0.0, 0.0])).unwrap());
    let (near, middle, knob) = (from(22.0), [46, 48], [53, 48]);
    let shut = rig.settle(&near);
    assert_eq!([middle, knob].map(|pixel| node_at(&mut rig, &near, pixel)), [Some(1), Some(2)]);
    assert_eq!(rig.vgeo.nodes(house).unwrap()[2].name, "Knob");
    assert_eq!(rig.vgeo.node(house, "Roof").err(), Some(Error::UnknownNode("\"Roof\"".into())));
    assert!(rig.vgeo.node(house, BRICKS + 3).is_err());

    let mut door = rig.vgeo.node(house, "House/Door").unwrap();
    door.set_transform(at([0.0, 6.0, 0.0]) * door.transform()).unwrap();
    assert!(node_at(&mut rig, &near, middle).unwrap() > 2, "a second, shut door is left");
    assert_eq!(node_at(&mut rig, &near, [53, 17]), Some(2));
    let beside = camera([500.0, 0.0, 22.0], [500.0, 0.0, 0.0], [96, 96]);
    assert_eq!(rig.settle(&beside).depth, shut.depth);
    assert!(rig.vgeo.node(other, "Door").unwrap().transform().translation.y == 0.0);

    // From afar the stand-in gives way, since it has the door shut, and comes back with the door.
    assert!(rows(&rig.settle(&from(150.0))) > 50);
    rig.vgeo.node(house, 1).unwrap().reset();
    assert_eq!(rows(&rig.settle(&from(150.0))), 1);

    let all = rig.vgeo.scene_triangles();
    rig.vgeo.node(house, "Door").unwrap().set_visible(false);
    assert_eq!(rig.vgeo.scene_triangles(), all - 24);
    rig.settle(&near);
    assert!([middle, knob].iter().all(|&pixel| node_at(&mut rig, &near, pixel) > Some(2)));
    rig.vgeo.node(house, "Door").unwrap().set_visible(true);
    let masked = InstanceOptions { mask: 2, ..Default::default() };
    rig.vgeo.node(house, "Knob").unwrap().set_options(Some(masked)).unwrap();
    rig.view.settings.mask = 1;
    assert_eq!(node_at(&mut rig, &near, knob), Some(1));
}

#[test]
fn a_changed_node_outlasts_a_reload_that_keeps_its_path() {
    let mut rig = Rig::new(&PLAIN);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("house.vgeo");
    std::fs::write(&path, &**HOUSE).unwrap();
    let asset = rig.vgeo.assets_mut().open(&path).unwrap();
    let house_id = rig.vgeo.place(asset, DAffine3::IDENTITY).unwrap();
    rig.vgeo.assets_mut().wait(asset).unwrap();
    rig.vgeo.node(house_id, "Door").unwrap().set_visible(false);
    rig.vgeo.node(house_id, "House").unwrap().set_transform(at([0.0, 0.0, -1.0])).unwrap();
    rig.settle(&from(22.0));
    assert!(node_at(&mut rig, &from(22.0), [46, 48]) > Some(2));

    std::fs::write(folder.path().join("new"), &*house("Gate")).unwrap();
    std::fs::rename(folder.path().join("new"), &path).unwrap();
    rig.vgeo.assets_mut().reload(asset);
    rig.settle(&from(22.0));
    assert_eq!(node_at(&mut rig, &from(22.0), [46, 48]), Some(1));
    assert_eq!(rig.vgeo.node(house_id, 0).unwrap().transform(), at([0.0, 0.0, -1.0]));
}
