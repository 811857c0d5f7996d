//! Hierarchy, visibility, cameras and picking.

use crate::offscreen;
use crate::stage::{CLAY, Form, SIZE, Stage, differing};
use crate::twins::{cook, import, sculpture};
use bevy::camera::visibility::RenderLayers;
use bevy::camera::{RenderTarget, Viewport};
use bevy::ecs::entity_disabling::Disabled;
use bevy::picking::hover::HoverMap;
use bevy::picking::pointer::{Location, PointerId, PointerLocation};
use bevy::prelude::*;
use bevy_vgeo::{PixelError, Vgeo3d, VgeoModel, VgeoPart, VgeoStatus};

#[test]
fn it_follows_its_parents_and_each_cameras_layers() {
    let mut stage = Stage::new();
    let sun = stage.add_sun();
    stage.edit(sun).insert(RenderLayers::from_layers(&[0, 70]));
    let twins = stage.sculpture();
    let parent = Transform::from_xyz(0.0, 0.3, 0.0).with_rotation(Quat::from_rotation_z(0.3));
    let parent = stage.add((parent.with_scale(vec3(0.7, 0.9, 0.7)), Visibility::default()));
    let [left, right] =
        [-1.1, 1.1].map(|x| stage.add_subject(&twins, Transform::from_xyz(x, 0.0, 0.0)));
    stage.edit(parent).add_children(&[left, right]);
    stage.compare("children");

    // One camera above the other, each with one child.
    let half = |y| {
        Some(Viewport {
            physical_position: uvec2(0, y),
            physical_size: SIZE / uvec2(1, 2),
            ..default()
        })
    };
    stage.camera().get_mut::<Camera>().unwrap().viewport = half(0);
    let second = Camera {
        viewport: half(SIZE.y / 2),
        order: 1,
        clear_color: ClearColorConfig::None,
        ..default()
    };
    let (target, eye) =
        (RenderTarget::from(stage.target.clone()), Transform::from_xyz(0.0, 0.5, 3.0));
    stage.add((
        Camera3d::default(),
        second,
        target,
        eye,
        Msaa::Off,
        RenderLayers::from_layers(&[70]),
    ));
    stage.edit(right).insert(RenderLayers::from_layers(&[70]));
    stage.compare("two cameras");
}

#[test]
fn every_change_shows_and_a_scene_at_rest_updates_no_entity() {
    let mut stage = Stage::new();
    stage.add_sun();
    let empty = stage.picture("empty");
    let model = stage.sculpture().model;
    let parent = stage.add((Transform::IDENTITY, Visibility::default()));
    let child = stage.add((Vgeo3d(model.clone()), ChildOf(parent)));
    let behind =
        (0..100).map(|i| (Vgeo3d(model.clone()), Transform::from_xyz(i as f32, 0.0, 20.0)));
    stage.world().spawn_batch(Vec::from_iter(behind));
    let shown = stage.picture("shown");
    assert!(differing(&shown, &empty) > 3000);
    let status = |stage: &mut Stage| stage.world().resource::<VgeoStatus>().clone();
    assert_eq!(status(&mut stage).updated_entities, 0);

    type Change = fn(EntityWorldMut);
    let ways_to_hide: [(&str, Entity, Change, Change); 6] = [
        (
            "hidden",
            parent,
            |mut it| _ = it.insert(Visibility::Hidden),
            |mut it| _ = it.insert(Visibility::Inherited),
        ),
        (
            "moved",
            parent,
            |mut it| _ = it.insert(Transform::from_xyz(9.0, 0.0, 0.0)),
            |mut it| _ = it.insert(Transform::IDENTITY),
        ),
        (
            "shrunk",
            child,
            |mut it| _ = it.insert(Transform::from_scale(Vec3::ZERO)),
            |mut it| _ = it.insert(Transform::IDENTITY),
        ),
        ("disabled", child, |mut it| _ = it.insert(Disabled), |mut it| _ = it.remove::<Disabled>()),
        (
            "on no layer",
            child,
            |mut it| _ = it.insert(RenderLayers::none()),
            |mut it| _ = it.remove::<RenderLayers>(),
        ),
        (
            "no such part",
            child,
            |mut it| _ = it.insert(VgeoPart("tail".into())),
            |mut it| _ = it.remove::<VgeoPart>(),
        ),
    ];
    for (what, entity, hide, restore) in ways_to_hide {
        for (change, expected) in [(hide, &empty), (restore, &shown)] {
            change(stage.edit(entity));
            offscreen::frame(&mut stage.app);
            assert_eq!(status(&mut stage).updated_entities, 1, "{what}");
            assert_eq!(differing(&stage.picture(what), expected), 0, "{what}");
        }
    }

    let fine = status(&mut stage).drawn_triangles;
    stage.camera().insert(PixelError(8.0));
    stage.picture("coarse");
    assert!((1..fine / 2).contains(&status(&mut stage).drawn_triangles));
    stage.camera().remove::<PixelError>();

    let removed = stage.world().resource_mut::<Assets<VgeoModel>>().remove(&model).unwrap();
    assert_eq!(differing(&stage.picture("removed"), &empty), 0);
    stage.world().resource_mut::<Assets<VgeoModel>>().insert(&model, removed).unwrap();
    assert_eq!(differing(&stage.picture("put back"), &shown), 0);

    let mut scene = import(&sculpture(CLAY));
    scene.nodes[0].name = "head".into();
    let kit = stage.world().add_asset(VgeoModel::from_bytes(cook(scene)).unwrap());
    stage.edit(child).insert((Vgeo3d(kit), VgeoPart("head".into())));
    assert_eq!(differing(&stage.picture("a part"), &shown), 0);
    stage.edit(parent).despawn();
    assert_eq!(differing(&stage.picture("despawned"), &empty), 0);
}

#[test]
fn a_pointer_hovers_over_the_entity_that_is_drawn_under_it() {
    let mut stage = Stage::new();
    let ball = vgeo_testdata::sphere(3_000).with_normals();
    let radius = ball.bounds().1.x;
    let ball = vgeo_testdata::Model { mesh: ball, ..sculpture(CLAY) };
    let twins = crate::twins::Twins::of(stage.world(), &ball);
    let centres = [vec3(-1.2, 0.0, 0.0), vec3(1.2, 0.0, -1.0)];
    let balls =
        centres.map(|centre| stage.add_subject(&twins, Transform::from_translation(centre)));
    stage.show(Form::Virtual);

    let id = PointerId::Custom(default());
    let pointer = stage.add(id);
    let mut hovered_at = |point: Vec3| {
        let camera = stage.app.world().entity(stage.camera);
        let position = camera
            .get::<Camera>()
            .unwrap()
            .world_to_viewport(camera.get().unwrap(), point)
            .unwrap();
        let target = RenderTarget::from(stage.target.clone()).normalize(None).unwrap();
        stage.edit(pointer).insert(PointerLocation::new(Location { target, position }));
        (0..5).for_each(|_| offscreen::frame(&mut stage.app));
        let hovered = stage.world().resource::<HoverMap>()[&id].iter().next();
        hovered.map(|(&entity, hit)| (entity, hit.clone()))
    };
    for (ball, centre) in balls.into_iter().zip(centres) {
        let (entity, hit) = hovered_at(centre).unwrap();
        let to_eye = vec3(0.0, 1.5, 4.0) - centre;
        assert_eq!(entity, ball);
        assert!(
            hit.position.unwrap().distance(centre + to_eye.normalize() * radius) < 0.05,
            "{hit:?}"
        );
        assert!(hit.normal.unwrap().dot(to_eye.normalize()) > 0.98, "{hit:?}");
    }
    assert_eq!(hovered_at(vec3(0.0, 1.5, 0.0)), None);
}
