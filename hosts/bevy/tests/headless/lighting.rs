//! Lights, materials and shadows.

use crate::stage::{CLAY, Stage};
use crate::twins::{Twins, import, sculpture};
use bevy::camera::Hdr;
use bevy::core_pipeline::prepass::{DeferredPrepass, DepthPrepass};
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::light::{CascadeShadowConfigBuilder, NotShadowCaster, NotShadowReceiver};
use bevy::prelude::*;
use vgeo_cook::format::MaterialRecord;

#[test]
fn it_is_lit_by_bevys_lights_sky_and_fog() {
    let mut stage = Stage::new();
    let twins = stage.sculpture();
    stage.add_subject(&twins, default());
    let sun = stage.add_sun();
    stage.compare("a sun");

    stage.edit(sun).despawn();
    stage.begin();
    let lamp = PointLight { color: Color::srgb(0.3, 0.5, 1.0), intensity: 5e5, ..default() };
    stage.add((lamp, Transform::from_xyz(-2.0, 0.5, 2.0)));
    stage.compare("a point light");

    let mut images = stage.world().resource_mut::<Assets<Image>>();
    let sky = EnvironmentMapLight::hemispherical_gradient(
        &mut images,
        Color::WHITE,
        Color::srgb(0.2, 0.8, 0.2),
        Color::BLACK,
    );
    stage.camera().insert((sky.with_intensity(1500.0), Hdr));
    stage.compare("an environment map in HDR");

    let falloff = FogFalloff::Linear { start: 3.0, end: 4.5 };
    stage.camera().insert(DistanceFog { color: Color::srgb(0.2, 0.3, 0.9), falloff, ..default() });
    stage.compare("fog");
}

#[test]
fn it_has_the_textures_emission_and_glass_of_its_file() {
    let mut stage = Stage::new();
    stage.camera().insert(Tonemapping::Linear);
    stage.add_sun();
    stage.add_floor();
    stage.begin();
    let textured = Twins::of(stage.world(), &vgeo_testdata::normal_mapped(3_000, 128, 1));
    let subject = stage.add_subject(&textured, Transform::from_scale(Vec3::splat(1.5)));
    stage.compare("textures");
    stage.edit(subject).despawn();

    type Edit = (&'static str, fn(&mut MaterialRecord), fn(&mut StandardMaterial));
    let edits: [Edit; 3] = [
        (
            "emission",
            |it| it.emissive = [0.0, 0.2, 0.6],
            |it| it.emissive = LinearRgba::rgb(0.0, 0.2, 0.6),
        ),
        ("unlit", |it| it.flags = MaterialRecord::UNLIT, |it| it.unlit = true),
        (
            "glass",
            |it| (it.flags, it.base_color[3]) = (MaterialRecord::BLENDED, 0.5),
            |it| (it.alpha_mode, it.base_color) = (AlphaMode::Blend, it.base_color.with_alpha(0.5)),
        ),
    ];
    for (what, edit_source, edit_standard) in edits {
        let model = sculpture(CLAY);
        let mut scene = import(&model);
        edit_source(&mut scene.materials[0].record);
        let twins = Twins::of_scene(stage.world(), &model, scene);
        edit_standard(
            &mut stage
                .world()
                .resource_mut::<Assets<StandardMaterial>>()
                .get_mut(&twins.material)
                .unwrap(),
        );
        let subject = stage.add_subject(&twins, default());
        stage.compare(what);
        stage.edit(subject).despawn();
    }
}

#[test]
fn it_sorts_among_meshes_with_msaa_and_when_deferred() {
    let mut stage = Stage::new();
    stage.add_sun();
    stage.add_box(vec3(3.0, 0.3, 0.8), vec3(0.0, 0.0, 0.6));
    stage.camera().insert(Msaa::Sample4);
    stage.begin();
    let twins = stage.sculpture();
    let subject = stage.add_subject(&twins, default());
    stage.compare("MSAA");

    stage.camera().insert((Msaa::Off, DepthPrepass, DeferredPrepass));
    stage.edit(subject).insert(Transform::from_xyz(0.8, 0.0, 0.0));
    stage.compare("deferred");
}

#[test]
fn it_casts_and_receives_shadows_among_meshes() {
    let mut stage = Stage::new();
    stage.add_floor();
    let plank = stage.add_box(vec3(0.7, 0.1, 2.0), vec3(1.2, 2.0, 1.2));
    let twins = stage.sculpture();
    let subject = stage.add_subject(&twins, default());
    let sun = stage.add_sun();
    let cascades = CascadeShadowConfigBuilder {
        num_cascades: 2,
        first_cascade_far_bound: 4.0,
        maximum_distance: 10.0,
        ..default()
    };
    stage.edit(sun).insert(cascades.build());
    stage.begin();
    stage.edit(sun).get_mut::<DirectionalLight>().unwrap().shadow_maps_enabled = true;
    stage.compare("a sun's shadows");

    stage.edit(subject).insert(NotShadowReceiver);
    stage.compare("not receiving");
    stage.edit(subject).insert(NotShadowCaster);
    stage.compare("not casting");

    // Far outside the cascades, towards the sun.
    let cloud = Transform::from_translation(vec3(2.0, 3.0, 1.5) * 40.0 + vec3(2.5, 0.0, 0.5));
    let cloud = stage.add_subject(&twins, cloud);
    stage.compare("a far caster");
    for entity in [cloud, plank, sun] {
        stage.edit(entity).despawn();
    }
    stage.edit(subject).remove::<(NotShadowCaster, NotShadowReceiver)>();

    let from = Transform::from_xyz(2.0, 3.0, 1.5).looking_at(Vec3::ZERO, Vec3::Y);
    let lamp = stage.add((PointLight::default(), from));
    stage.begin();
    stage.edit(lamp).get_mut::<PointLight>().unwrap().shadow_maps_enabled = true;
    stage.compare("a point light's shadows");

    stage.edit(lamp).despawn();
    let lamp = stage.add((SpotLight::default(), from));
    stage.begin();
    stage.edit(lamp).get_mut::<SpotLight>().unwrap().shadow_maps_enabled = true;
    stage.compare("a spot light's shadows");
}
