//! Virtual shadow maps.

use super::blended::pane;
use super::stage::*;
use crate::assets::{BOX, SCULPT};
use crate::rig::{PLAIN, Rig, camera};
use crate::visibility::masks::striped;
use glam::{DAffine3, DQuat, DVec3, UVec2, Vec3, Vec4};
use std::sync::LazyLock;
use vgeo::format::MaterialRecord;
use vgeo::shade::{DepthTarget, Lighting, ShadeError, ShaderDescriptor, Targets};
use vgeo::shadow::{HostCaster, ShadowLight, ShadowSettings, ShadowStats, Shadows};
use vgeo::{Camera, ClipPlane, InstanceOptions, Occluder, ViewDescriptor};
use wgpu::TextureFormat::{Depth32Float, Rgba32Float};
use wgpu::util::DeviceExt;
use wgpu::{BindingResource, BufferUsages, TextureUsages};

const PAGE_BYTES: u64 = 1 << 16;
const TO_SUN: Vec3 = Vec3::new(0.6, 0.64, 0.48);

/// A host's kernel: the sun and three lights, at points with a normal or, without one, in the air.
static LOOKUP: LazyLock<wgpu::ComputePipeline> = LazyLock::new(|| {
    let source = vgeo::shadow::wgsl(0, 0)
        + "struct Probe { point: vec4f, normal: vec4f }
        @group(0) @binding(1) var<storage> probes: array<Probe>;
        @group(0) @binding(2) var shares: texture_storage_2d<rgba32float, write>;

        fn share(source: u32, point: vec3f, normal: vec3f) -> f32 {
            let in_air = all(normal == vec3(0.0));
            if source == 0u && in_air { return vgeo_shadow_sun_visibility_in_air(point); }
            if source == 0u { return vgeo_shadow_sun_visibility(point, normal); }
            if in_air { return vgeo_shadow_light_visibility_in_air(source - 1u, point); }
            return vgeo_shadow_light_visibility(source - 1u, point, normal);
        }

        @compute @workgroup_size(64)
        fn main(@builtin(local_invocation_index) x: u32, @builtin(workgroup_id) row: vec3u) {
            let probe = probes[min(64u * row.x + x, arrayLength(&probes) - 1u)];
            var found = vec4(0.0);
            for (var source = 0u; source < 4u; source++) {
                found = vec4(found.yzw, share(source, probe.point.xyz, probe.normal.xyz));
            }
            textureStore(shares, vec2(x, row.x), found);
        }";
    let source = wgpu::ShaderSource::Wgsl(source.into());
    let module =
        PLAIN.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    PLAIN.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    })
});

fn storage_buffer<T: bytemuck::Pod>(values: &[T]) -> wgpu::Buffer {
    let (contents, usage) = (bytemuck::cast_slice(values), BufferUsages::STORAGE);
    PLAIN.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents,
        usage,
    })
}

fn look_up(rig: &Rig, camera: &Camera, probes: &[(DVec3, DVec3)]) -> Vec<Vec4> {
    let relative = |&(point, normal): &(DVec3, DVec3)| {
        [point - camera.eye(), normal].map(|it| it.as_vec3().extend(0.0))
    };
    let buffer = storage_buffer(&Vec::from_iter(probes.iter().map(relative)));
    let rows = probes.len().div_ceil(64) as u32;
    let shares = storage(UVec2::new(64, rows), Rgba32Float);
    let resources = [
        rig.view.shadow_buffer().unwrap().as_entire_binding(),
        buffer.as_entire_binding(),
        BindingResource::TextureView(&shares),
    ];
    let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
    let group = PLAIN.device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &LOOKUP.get_bind_group_layout(0),
        entries: &Vec::from_iter((0..).zip(resources).map(entry)),
    });
    PLAIN.run(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&LOOKUP);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(rows, 1, 1);
    });
    PLAIN.read_texture(&shares)[..probes.len()].to_vec()
}

fn settings(pages: u64) -> Option<ShadowSettings> {
    // The pool's tables take less than six pages' room.
    let pool_bytes = (pages + 6) * PAGE_BYTES;
    // In such small pictures, a texel is a good part of a caster.
    Some(ShadowSettings { pool_bytes, tau: 1.0, ..Default::default() })
}

/// Returns the points that the view shows.
fn frame(rig: &mut Rig, camera: &Camera, shadows: &Shadows) -> Vec<DVec3> {
    let mut snapshot = rig.frame(camera, |vgeo, encoder, view| {
        vgeo.draw_shadows(encoder, view, shadows).unwrap();
        vgeo.snapshot(encoder, view).unwrap()
    });
    let depths = PLAIN.wait_for(|| snapshot.try_read()).depth;
    let covered = depths.into_iter().enumerate().filter(|(_, depth)| *depth > 0.0);
    covered.map(|(pixel, depth)| unproject(camera, pixel, depth.into())).collect()
}

fn settle(rig: &mut Rig, camera: &Camera, shadows: &Shadows) -> Vec<DVec3> {
    PLAIN.wait_for(|| {
        let points = frame(rig, camera, shadows);
        (rig.vgeo.assets().is_settled() && rig.view.is_settled()).then_some(points)
    })
}

/// The figures of the frame that has just been drawn. It draws another, to bring them back.
fn last_stats(rig: &mut Rig, camera: &Camera, shadows: &Shadows) -> ShadowStats {
    frame(rig, camera, shadows);
    rig.view.shadow_stats().unwrap()
}

/// A slab whose top is at height 0.
fn ground() -> DAffine3 {
    at(0.0, -0.5, 0.0) * DAffine3::from_scale(DVec3::new(8.0, 0.5, 8.0))
}

/// One that casts no shadow, since a software driver takes long to fill whole pages.
fn add_receiving_ground(stage: &mut Stage) {
    let floor = stage.add(&BOX.bytes, ground());
    let options = InstanceOptions { casts_shadow: false, ..Default::default() };
    stage.vgeo.set_options(floor, options).unwrap();
}

/// Lays what faces +Z flat, facing up.
fn flat(x: f64, y: f64, z: f64) -> DAffine3 {
    at(x, y, z) * DAffine3::from_quat(DQuat::from_rotation_arc(DVec3::Z, DVec3::Y))
}

fn on_ground(points: Vec<DVec3>) -> Vec<(DVec3, DVec3)> {
    points.into_iter().filter(|point| point.y.abs() < 1e-3).map(|point| (point, DVec3::Y)).collect()
}

/// A square from -1 to 1 that faces +Z, of so many strips, with 16-bit indices that do not start at 0.
fn host_square(strips: u16, transform: DAffine3) -> HostCaster {
    let x = |line: u16| 2.0 * f32::from(line) / f32::from(strips) - 1.0;
    let vertices = (0..=strips).flat_map(|line| [-1.0, 1.0].map(|y| [9.0, x(line), y, 0.0]));
    let indices = (0..strips).flat_map(|strip| [0, 2, 1, 1, 2, 3].map(|corner| 2 * strip + corner));
    let indices = Vec::from_iter([0].into_iter().chain(indices).chain([0]));
    HostCaster {
        vertices: storage_buffer(&Vec::from_iter(vertices)),
        offset: 4,
        stride: 16,
        indices: Some((storage_buffer(&indices), wgpu::IndexFormat::Uint16)),
        range: 1..1 + 6 * u32::from(strips),
        bounds: [Vec3::new(-1.0, -1.0, 0.0), Vec3::new(1.0, 1.0, 0.0)],
        transform,
        revision: 0,
    }
}

/// How far from a ball's centre the way from `point` towards a light passes.
fn clearance(ball: DVec3, point: DVec3, to_light: DVec3) -> f64 {
    let ray = to_light.normalize();
    (point + ray * (ball - point).dot(ray).clamp(0.0, to_light.length())).distance(ball)
}

#[test]
fn every_light_shadows_what_a_ray_would_softly_and_without_acne_near_the_origin_or_far() {
    let mut stage = Stage::new();
    stage.view.shadows = settings(200);
    let (floor, ball) = (stage.add(&BOX.bytes, ground()), stage.add(&BALL.bytes, ground()));
    let coarse = InstanceOptions { error_scale: 0.2, ..Default::default() };
    for (origin, options) in [(DVec3::ZERO, Default::default()), (DVec3::splat(-3e6), coarse)] {
        let centre = origin + DVec3::Y * 2.0;
        stage.vgeo.set_transform(floor, DAffine3::from_translation(origin) * ground()).unwrap();
        stage.vgeo.set_transform(ball, DAffine3::from_translation(centre)).unwrap();
        stage.vgeo.set_options(ball, options).unwrap();
        let camera = camera(origin + DVec3::new(0.5, 5.0, 5.0), origin + DVec3::Y, [240, 180]);
        let places = [[-3.0, 5.0, -1.0], [3.0, 6.0, -3.0], [0.0, 7.0, 0.0]].map(DVec3::from);
        let lights = [
            ShadowLight::point(origin + places[0], 30.0),
            ShadowLight::spot(origin + places[1], -places[1].as_vec3(), 2.5, 30.0),
            ShadowLight::point(origin + places[2], 30.0),
        ];
        let shadows = Shadows { to_sun: Some(TO_SUN), lights: &lights, ..Default::default() };
        let points = settle(&mut stage, &camera, &shadows);
        let is_ball = |point: DVec3| point.distance(centre) < 1.1;
        let normal = |point| if is_ball(point) { (point - centre).normalize() } else { DVec3::Y };
        let probes = Vec::from_iter(points.iter().map(|&point| (point, normal(point))));
        let shares = look_up(&stage, &camera, &probes);

        for source in 0..4_usize {
            let (mut dark, mut soft) = (0, 0);
            for (&(point, normal), share) in probes.iter().zip(&shares) {
                let to_light = match source.checked_sub(1) {
                    Some(light) => lights[light].position - point,
                    None => TO_SUN.as_dvec3() * 100.0,
                };
                let (share, passes_at) = (share[source], clearance(centre, point, to_light));
                let is_lit = match is_ball(point) {
                    true => normal.dot(to_light.normalize()) > 0.25,
                    false => passes_at > 1.4,
                };
                // The coarse ball may lie five texels within the true one, and the filter reaches further.
                let core = if options == coarse { 0.5 } else { 0.6 };
                let is_dark = !is_ball(point) && passes_at < core;
                assert!(!is_lit || share > 0.999, "source {source}: {share} at {}", point - origin);
                assert!(!is_dark || share == 0.0, "source {source}: {share} at {}", point - origin);
                dark += u32::from(is_dark);
                soft += u32::from(!is_ball(point) && (0.1..0.9).contains(&share));
            }
            assert!(dark > 20 && soft > 20, "source {source}: {dark} dark, {soft} soft");
        }
    }
}

#[test]
fn a_kept_picture_equals_a_fresh_one_after_any_change_and_under_pressure() {
    let mut stage = Stage::new();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("caster.vgeo");
    let replace_file = |bytes: &[u8]| {
        std::fs::write(file.with_extension("new"), bytes).unwrap();
        std::fs::rename(file.with_extension("new"), &file).unwrap();
    };
    replace_file(&SCULPT.bytes);
    let asset = stage.vgeo.assets_mut().open(&file).unwrap();
    let mut caster = stage.add_asset(asset, at(0.0, 1.5, 0.0));
    add_receiving_ground(&mut stage);

    let mut camera = camera([0.5, 5.0, 5.0], [0.0; 3], [120, 90]);
    let mut lights = [ShadowLight::point([-2.0, 4.0, 0.0].into(), 12.0)];
    let mut casters = vec![host_square(40, flat(3.0, 1.0, 2.0))];
    let mut to_sun = TO_SUN;
    stage.view.shadows = settings(24);
    let mut last = Vec::new();
    for step in 0..16 {
        let hidden = InstanceOptions { casts_shadow: false, ..Default::default() };
        match step {
            0 => (),
            1 => stage.vgeo.set_transform(caster, at(1.0, 1.5, -1.0)).unwrap(),
            2 => stage.vgeo.set_options(caster, hidden).unwrap(),
            3 => stage.vgeo.set_options(caster, Default::default()).unwrap(),
            4 => {
                // The new one takes the old one's row.
                stage.vgeo.remove(caster).unwrap();
                caster = stage.vgeo.place(asset, at(-2.0, 1.5, -3.0)).unwrap();
            }
            5 => {
                replace_file(&BALL.bytes);
                stage.vgeo.assets_mut().reload(asset);
            }
            6 => to_sun.x = -0.3,
            7 => lights[0].position.x = 1.0,
            8 => casters[0].transform = flat(2.0, 1.0, 3.0),
            9 => casters.clear(),
            10 => {
                // In a frame that draws no shadows.
                stage.vgeo.set_transform(caster, at(-1.0, 1.5, -2.0)).unwrap();
                stage.frame(&camera, |_, _, _| ());
            }
            11 => {
                let roof = ClipPlane { point: DVec3::Y * 1.6, normal: DVec3::NEG_Y };
                stage.view.settings.clip_planes[0] = Some(roof);
            }
            12 => {
                stage.view.settings.clip_planes[0] = None;
                camera.world_from_view.translation += DVec3::new(-2.0, -2.0, -3.0);
            }
            13 => {
                let (sun_texel_px, light_texel_px) = (0.2, 0.3);
                stage.view.shadows =
                    settings(24).map(|it| ShadowSettings { sun_texel_px, light_texel_px, ..it });
            }
            14 => stage.vgeo.remove(caster).unwrap(),
            _ => {
                // Its mask has yet to stream.
                let small = flat(-0.5, 0.3, -1.0) * DAffine3::from_scale(DVec3::splat(0.3));
                stage.add(&striped(2, 4, true).bytes, small);
            }
        }
        let shadows =
            Shadows { to_sun: Some(to_sun), lights: &lights, casters: &casters, receivers: None };
        let probes = on_ground(settle(&mut stage, &camera, &shadows));
        let kept = look_up(&stage, &camera, &probes);
        frame(&mut stage, &camera, &shadows);
        let stats = last_stats(&mut stage, &camera, &shadows);
        assert_eq!(stats.drawn_pages, 0, "step {step}: {stats:?}");
        assert_eq!(stats.wanted_pages > stats.pool_pages, step >= 13, "step {step}: {stats:?}");
        assert!(stats.used_pages <= stats.pool_pages && stats.lights_dropped == 0, "{stats:?}");

        let settings = stage.view.settings;
        let new = stage.vgeo.create_view(&ViewDescriptor { settings, ..Default::default() });
        let old = std::mem::replace(&mut stage.view, new);
        stage.view.shadows = old.shadows;
        frame(&mut stage, &camera, &shadows);
        let fresh = look_up(&stage, &camera, &probes);
        stage.view = old;
        assert!(kept == fresh, "step {step}: a page was stale");
        assert!(kept != last, "step {step} changed nothing");
        last = kept;
    }
}

#[test]
fn a_change_draws_only_its_own_pages_and_full_lists_or_pools_leave_no_hole() {
    let mut stage = Stage::new();
    add_receiving_ground(&mut stage);
    stage.add(&BALL.bytes, at(0.0, 2.0, 0.0));
    let pebble =
        stage.add(&BALL.bytes, at(3.0, 0.1, 1.0) * DAffine3::from_scale(DVec3::splat(0.1)));
    let camera = camera([0.0, 9.0, 0.1], [0.0; 3], [280, 210]);
    let mut shadows = Shadows { to_sun: Some(TO_SUN), ..Default::default() };
    stage.view.shadows = settings(64);
    let probes = on_ground(settle(&mut stage, &camera, &shadows));
    let moved = at(0.01, 0.0, 0.0) * stage.vgeo.transform(pebble).unwrap();
    stage.vgeo.set_transform(pebble, moved).unwrap();
    frame(&mut stage, &camera, &shadows);
    let stats = last_stats(&mut stage, &camera, &shadows);
    assert!(stats.used_pages > 6 && (1..=2).contains(&stats.drawn_pages), "{stats:?}");

    let turning = [1.0, 2.0, 3.0].map(|step| {
        shadows.to_sun = Some(TO_SUN + 1e-4 * step);
        last_stats(&mut stage, &camera, &shadows)
    });
    assert!(turning[1].drawn_pages == stats.used_pages, "one turn draws all again: {turning:?}");
    assert!(turning[2].triangles < turning[1].triangles, "and more draw less: {turning:?}");

    let assert_ball_casts = |rig: &Rig| {
        let shares = probes.iter().zip(look_up(rig, &camera, &probes));
        let behind = |point| clearance(DVec3::Y * 2.0, point, TO_SUN.as_dvec3() * 9.0) < 0.3;
        let behind = Vec::from_iter(shares.filter(|it| behind(it.0.0)).map(|it| it.1.x));
        assert!(behind.len() > 20 && behind.iter().all(|&share| share == 0.0), "{behind:?}");
    };
    let lights = [ShadowLight::point(DVec3::new(0.0, 0.5, 3.0), 9.0); 40];
    (shadows.lights, stage.view.shadows) = (&lights, settings(16));
    frame(&mut stage, &camera, &shadows);
    assert_ball_casts(&stage);
    let stats = last_stats(&mut stage, &camera, &shadows);
    assert!((30..40).contains(&stats.lights_dropped), "{stats:?}");

    // The bins have room for the scene's roots, and for this many clusters more.
    stage.view.settings.initial_capacity = Some(24);
    (shadows.lights, stage.view.shadows) =
        (&[], settings(64).map(|it| ShadowSettings { tau: 0.0, ..it }));
    settle(&mut stage, &camera, &shadows);
    stage.view.shadows.iter_mut().for_each(|settings| settings.pool_bytes += PAGE_BYTES);
    frame(&mut stage, &camera, &shadows);
    assert_ball_casts(&stage);
    assert_eq!(last_stats(&mut stage, &camera, &shadows).overflows, 1);
    settle(&mut stage, &camera, &shadows);
    assert_ball_casts(&stage);
}

#[test]
fn a_shader_that_moves_vertices_moves_the_shadow_and_its_pages_are_not_kept() {
    let mut stage = Stage::new();
    add_receiving_ground(&mut stage);
    let roof = stage.add(&pane(1, Vec4::ONE, 0), flat(-2.0, 9.0, 0.0));
    let camera = camera([0.0, 6.0, 0.1], [0.0; 3], SIZE);
    let shadows = Shadows { to_sun: Some(Vec3::Y), ..Default::default() };
    stage.view.shadows = settings(64);
    let wgsl = "fn material(in: Fragment) -> Surface { return Surface(); }
        fn vgeo_offset(vertex: vgeo_Vertex) -> vec3f { return vec3(4.0, 0.0, 0.0); }";
    let shader = stage.vgeo.create_shader(&ShaderDescriptor { wgsl, ..Default::default() });
    let moved = InstanceOptions { shader: shader.unwrap(), max_offset: 4.0, ..Default::default() };
    let probes = [-2.0, 2.0].map(|x| (DVec3::X * x, DVec3::Y));
    for (options, expected) in [(Default::default(), [0.0, 1.0]), (moved, [1.0, 0.0])] {
        stage.vgeo.set_options(roof, options).unwrap();
        settle(&mut stage, &camera, &shadows);
        let shares = look_up(&stage, &camera, &probes);
        assert_eq!([shares[0].x.round(), shares[1].x.round()], expected);
        let stats = last_stats(&mut stage, &camera, &shadows);
        assert_eq!(stats.drawn_pages > 0, options == moved, "{stats:?}");
    }
}

#[test]
fn the_hosts_own_surfaces_cast_and_receive_and_the_air_has_shadows() {
    let mut stage = Stage::new();
    let camera = camera([0.0, 1.0, 7.0], [0.0, 1.0, 0.0], SIZE);
    // A ground that only the host has drawn.
    let floor = stage.add(&BOX.bytes, ground());
    let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::TEXTURE_BINDING;
    let depth = PLAIN.texture(SIZE + 7, Depth32Float, 1, usage);
    let receivers = Occluder { depth: &depth, origin: UVec2::splat(7) };
    stage.view.shadows = settings(200);
    let ground = on_ground(settle(&mut stage, &camera, &Shadows::default()));
    let target = DepthTarget { origin: receivers.origin, ..DepthTarget::cleared(&depth) };
    stage.frame(&camera, |vgeo, encoder, view| vgeo.write_depth(encoder, view, &target)).unwrap();
    stage.vgeo.remove(floor).unwrap();

    let roofs = [(1, -2.5), (300, 2.5)].map(|(strips, x)| host_square(strips, flat(x, 3.0, 2.0)));
    let lamp = DVec3::new(0.0, 9.0, 2.0);
    let lights = [ShadowLight::point(lamp, 20.0)];
    let shadows = Shadows {
        to_sun: Some(Vec3::Y),
        lights: &lights,
        casters: &roofs,
        receivers: Some(receivers),
    };
    let along_rays = (0..SIZE.element_product() as usize).step_by(13).map(|pixel| {
        (unproject(&camera, pixel, 0.05 / (0.1 + (pixel % 89) as f64 * 0.1)), DVec3::ZERO)
    });
    for (probes, air_reach) in [(ground, 0.0), (along_rays.collect(), 15.0)] {
        stage.view.shadows = settings(200).map(|it| ShadowSettings { air_reach, ..it });
        frame(&mut stage, &camera, &shadows);
        let mut dark = [0; 2];
        for (&(point, _), share) in probes.iter().zip(look_up(&stage, &camera, &probes)) {
            let to_lamp = point.lerp(lamp, (3.0 - point.y) / (lamp.y - point.y));
            for (source, crossing) in [point, to_lamp].into_iter().enumerate() {
                let from_middle = (crossing.x.abs() - 2.5).abs().max((crossing.z - 2.0).abs());
                let is_under = from_middle < 0.5 && point.y < 2.5;
                let is_clear = from_middle > 1.7 || point.y > 3.5;
                assert!(!is_under || share[source] == 0.0, "{source} leaks to {point}");
                assert!(!is_clear || share[source] > 0.999, "{source} misses {point}");
                dark[source] += u32::from(is_under);
            }
        }
        assert!(dark.iter().all(|&count| count > 3), "{dark:?}");
    }

    let past_its_buffer = [HostCaster { range: 0..9, ..roofs[0].clone() }];
    for wrong in [
        Shadows { to_sun: Some(Vec3::ZERO), ..shadows },
        Shadows { lights: &[ShadowLight::point(lamp, 0.0)], ..shadows },
        Shadows { casters: &past_its_buffer, ..shadows },
    ] {
        let drawn =
            stage.frame(&camera, |vgeo, encoder, view| vgeo.draw_shadows(encoder, view, &wrong));
        assert!(matches!(drawn, Err(ShadeError::Rasterize(vgeo::Error::InvalidShadows(_)))));
    }
}

#[test]
fn draw_lit_takes_one_setting_and_blended_surfaces_receive_shadows_but_cast_no_solid_one() {
    let mut stage = Stage::new();
    // A blended floor with nothing behind it, under an opaque roof and a blended one.
    let film = pane(1, Vec4::ONE, MaterialRecord::BLENDED);
    stage.add(&film, flat(0.0, 0.0, 0.0) * DAffine3::from_scale(DVec3::splat(6.0)));
    stage.add(&pane(1, Vec4::ONE, 0), flat(-2.0, 9.0, 0.0));
    stage.add(&film, flat(2.0, 9.0, 0.0));
    stage.add(&BOX.bytes, at(-2.0, -0.5, 0.0) * DAffine3::from_scale(DVec3::new(0.3, 1.0, 0.3)));
    let camera = camera([0.0, 6.0, 0.1], [0.0; 3], SIZE);
    let color = storage(SIZE, Rgba32Float);
    let targets = Targets { clear: Some(wgpu::Color::BLACK), ..Targets::color(&color) };
    let lighting =
        Lighting { to_sun: Vec3::Y, sky: Vec3::ZERO, ground: Vec3::ZERO, ..Default::default() };
    stage.settle(&camera);
    let [plain, shadowed] = [None, settings(64)].map(|shadows| {
        let Rig { vgeo, view, .. } = &mut *stage;
        view.shadows = shadows;
        PLAIN.run(|encoder| {
            vgeo.prepare(encoder);
            vgeo.draw_lit(encoder, view, &camera, &targets, &lighting).unwrap();
        });
        let picture = PLAIN.read_texture::<Vec4>(&color);
        [[-2.0, 0.5, 0.0], [-2.0, 0.0, 0.7], [2.0, 0.0, 0.0], [0.0; 3]].map(|point| {
            let pixel = (project(&camera, point.into()).truncate() * SIZE.as_dvec2()).as_uvec2();
            picture[(pixel.y * SIZE.x + pixel.x) as usize].x
        })
    });
    assert!(plain.iter().all(|&light| light > 0.005), "{plain:?}");
    let [on_box, on_film, under_film, open] = [0, 1, 2, 3].map(|at| shadowed[at] / plain[at]);
    assert!(on_box == 0.0 && on_film == 0.0, "{shadowed:?}");
    assert!(under_film > 0.2 && open > 0.999, "{shadowed:?} for {plain:?}");
}
