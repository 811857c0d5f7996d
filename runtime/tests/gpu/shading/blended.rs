//! Glass, decals and other blended surfaces.

use super::stage::*;
use crate::assets::{BOX, cook_scene, scene};
use crate::rig::{FAST, PLAIN, Rig, camera, covered};
use glam::{DAffine3, DVec3, UVec2, Vec3, Vec4};
use std::sync::Arc;
use std::task::Poll;
use vgeo::format::MaterialRecord;
use vgeo::shade::{DebugView, DepthTarget, GBuffer, Lighting, ShaderDescriptor, Targets};
use vgeo::{Camera, InstanceId, Renderer, View, ViewDescriptor, ViewKind};
use vgeo_testdata::{Mesh, Random};
use wgpu::TextureFormat::{Depth32Float, R32Float, Rgba8Unorm, Rgba16Float, Rgba32Float};
use wgpu::{Color, CommandEncoder, TextureUsages};

const UNLIT: u32 = MaterialRecord::UNLIT;
const FILM: u32 = MaterialRecord::BLENDED | UNLIT;
const CENTRE: usize = (SIZE.y / 2 * SIZE.x + SIZE.x / 2) as usize;

fn painted(mesh: Mesh, record: MaterialRecord) -> Arc<Vec<u8>> {
    let mut scene = scene(&mesh.into());
    scene.materials = vec![vgeo_cook::Material { name: "paint".into(), record }];
    cook_scene(scene)
}

/// A square from -1 to 1 that faces +Z.
pub fn pane(cells: u32, color: Vec4, flags: u32) -> Arc<Vec<u8>> {
    let record = MaterialRecord { base_color: color.into(), flags, ..Default::default() };
    painted(vgeo_testdata::plane(cells), record)
}

fn ahead() -> Camera {
    camera([0.0, 0.0, 2.5], [0.0; 3], SIZE)
}

fn over(behind: Vec3, film: Vec4) -> Vec3 {
    behind.lerp(film.truncate(), film.w)
}

fn lit_over(stage: &mut Rig, camera: &Camera, clear: Color, lighting: &Lighting) -> Vec<Vec3> {
    stage.settle(camera);
    let usage = TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC;
    let color = stage.gpu.texture(camera.size, Rgba32Float, 1, usage);
    let targets = Targets { clear: Some(clear), ..Targets::color(&color) };
    let shade = |vgeo: &mut Renderer, encoder: &mut CommandEncoder, view: &mut View| {
        vgeo.shade_lit(encoder, view, &targets, lighting)
    };
    stage.frame(camera, shade).unwrap();
    stage.gpu.read_texture::<Vec4>(&color).into_iter().map(Vec4::truncate).collect()
}

fn lit(stage: &mut Rig, camera: &Camera) -> Vec<Vec3> {
    lit_over(stage, camera, Color::BLACK, &Lighting::default())
}

#[track_caller]
fn assert_near(found: Vec3, expected: Vec3, what: &str) {
    assert!(found.abs_diff_eq(expected, 0.008), "{what}: {found} for {expected}");
}

#[test]
fn the_nearest_layers_are_exact_in_any_order_and_the_rest_still_hide_their_share() {
    let mut random = Random::new(11);
    let mut film =
        || Vec4::new(random.unit(), random.unit(), random.unit(), random.range(0.2, 0.6));
    let films: [Vec4; 8] = std::array::from_fn(|_| film());
    let wall = Vec3::new(0.9, 0.1, 0.4);
    for gpu in [&*PLAIN, &*FAST] {
        let mut rig = Rig::new(gpu);
        rig.view.settings.tau = 0.0;
        let mut place = |bytes, z| {
            let asset = rig.vgeo.assets_mut().open_source("pane", bytes);
            rig.vgeo.place(asset, at(0.0, 0.0, z)).unwrap()
        };
        place(pane(1, wall.extend(1.0), UNLIT), -0.5);
        place(pane(1, Vec4::ONE, FILM), -0.6);
        // Triangles of a few pixels and of thousands.
        let panes =
            [0, 1, 2, 3, 4, 5, 6, 7].map(|at| place(pane([1, 24][at % 2], films[at], FILM), 0.0));

        for order in
            [&[2][..], &[0, 1, 2, 3], &[3, 1, 0, 2], &[7, 2, 5, 0, 4], &[6, 0, 3, 5, 1, 7, 2, 4]]
        {
            for (film, &instance) in panes.iter().enumerate() {
                let z = order.iter().position(|&it| it == film).map_or(9.0, |at| -0.05 * at as f64);
                rig.vgeo.set_transform(instance, at(0.0, 0.0, z)).unwrap();
            }
            // Those behind the fourth take the colour of the most opaque of them, or of equals the nearest.
            let (near, far) = order.split_at(order.len().min(4));
            let most = far
                .iter()
                .rev()
                .map(|&at| films[at])
                .max_by_key(|it| (it.w * 255.0).round() as u8 / 2);
            let tail = far.iter().map(|&at| most.unwrap().with_w(films[at].w));
            let expected = near.iter().map(|&at| films[at]).chain(tail).rev().fold(wall, over);
            let picture = lit(&mut rig, &ahead());
            for (x, y) in (32..70).flat_map(|x| (20..56).map(move |y| (x, y))) {
                assert_near(picture[y * SIZE.x as usize + x], expected, &format!("{order:?}"));
            }
        }
    }
}

#[test]
fn a_decal_covers_the_curved_and_simplified_surface_that_it_lies_on_and_nothing_shows_through() {
    let mut stage = Stage::new();
    let (ground, decal) = (Vec3::X, Vec4::new(0.0, 0.0, 1.0, 0.5));
    let paint = |color: Vec4, flags| MaterialRecord {
        base_color: color.into(),
        flags,
        ..Default::default()
    };
    // The same ball, but cut into other triangles at every level.
    stage.add(
        &painted(vgeo_testdata::sphere(8000), paint(ground.extend(1.0), UNLIT)),
        DAffine3::IDENTITY,
    );
    let skin =
        stage.add(&painted(vgeo_testdata::sphere(8000), paint(decal, FILM)), DAffine3::IDENTITY);
    let turned = DAffine3::from_rotation_y(0.3) * DAffine3::from_rotation_x(0.2);
    for distance in [3.0, 6.0] {
        let camera = camera([0.0, 0.0, distance], [0.0; 3], SIZE);
        let middle = |&pixel: &usize| {
            let ray = (unproject(&camera, pixel, 0.5) - camera.eye()).normalize();
            ray.cross(camera.eye()).length() < 0.7
        };
        // By five pixels: each cut may stray one towards the other, and each is excused another.
        let sunken = DAffine3::from_scale(DVec3::splat(1.0 - 0.077 * distance));
        for (transform, expected) in [(turned, over(ground, decal)), (sunken, ground)] {
            stage.vgeo.set_transform(skin, transform).unwrap();
            let picture = lit(&mut stage, &camera);
            for pixel in (0..picture.len()).filter(middle) {
                assert_near(picture[pixel], expected, &format!("from {distance}"));
            }
        }
    }
}

#[test]
fn a_decal_in_the_plane_of_a_wall_never_fights_with_it() {
    let mut stage = Stage::new();
    let (wall, decal) = (Vec3::X, Vec4::new(0.0, 1.0, 0.0, 0.25));
    let tilt = DAffine3::from_rotation_y(0.4) * DAffine3::from_rotation_z(0.3);
    stage.add(&pane(1, wall.extend(1.0), UNLIT), tilt * DAffine3::from_scale(DVec3::splat(30.0)));
    stage.add(&pane(3, decal, FILM), tilt * DAffine3::from_scale(DVec3::splat(21.0)));
    for eye in [[0.0, 0.0, 2.5], [4.0, 1.0, 9.0], [-1.0, 0.3, 2.0]] {
        let narrow = Camera::look_at(eye.into(), DVec3::ZERO, 0.5, 0.01, SIZE);
        for pixel in lit(&mut stage, &narrow) {
            assert_near(pixel, over(wall, decal), &format!("from {eye:?}"));
        }
    }
}

#[test]
fn glass_tints_what_is_behind_it_and_reflects_more_at_a_glance() {
    let mut stage = Stage::new();
    let tint = Vec3::new(0.9, 0.5, 0.2);
    let record = MaterialRecord {
        base_color: tint.extend(1.0).into(),
        roughness: 0.0,
        transmission: 1.0,
        flags: MaterialRecord::BLENDED,
        ..Default::default()
    };
    stage.add(&painted(vgeo_testdata::plane(1), record), DAffine3::IDENTITY);
    let dark = Lighting { sun: Vec3::ZERO, sky: Vec3::ZERO, ground: Vec3::ZERO, to_sun: Vec3::Y };
    let bright = Lighting { sky: Vec3::ONE, ground: Vec3::ONE, ..dark };
    for degrees in [0.0_f64, 75.0] {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let camera = camera([2.0 * sin, 0.0, 2.0 * cos], [0.0; 3], SIZE);
        let fresnel = 0.04 + 0.96 * (1.0 - cos as f32).powi(5);
        let through = lit_over(&mut stage, &camera, Color::WHITE, &dark)[CENTRE];
        assert_near(through, tint * (1.0 - fresnel), "transmitted");
        let mirrored = lit_over(&mut stage, &camera, Color::BLACK, &bright)[CENTRE];
        assert_near(mirrored, Vec3::splat(fresnel), "reflected");
    }
}

#[test]
fn a_deferred_host_gets_the_layers_in_front_of_its_own_depth_in_any_target_with_its_own_shader() {
    let mut stage = Stage::new();
    let (near, far) = (Vec4::new(1.0, 0.0, 0.0, 0.5), Vec4::new(0.0, 1.0, 0.0, 0.5));
    stage.add(&pane(1, near, FILM), at(0.0, 0.0, 0.2));
    stage.add(&pane(1, far, FILM), at(0.0, 0.0, -0.2));
    // It stands for a mesh of the host's, between the panes, over the right half.
    let mesh = stage.add(&BOX.bytes, at(1.0, 0.0, -1.0));
    let wgsl = "fn material(in: Fragment) -> Surface {
        vgeo_point.alpha *= 0.5;
        var out = asset_surface(in);
        out.base_color = out.base_color.bgr;
        return out;
    }";
    // The shared renderer would compile this shader for every later test.
    let mut own = Rig::new(&PLAIN);
    let shader = own.vgeo.create_shader(&ShaderDescriptor { wgsl, ..Default::default() }).unwrap();
    let asset = own.vgeo.assets_mut().open_source("pane", pane(1, near, FILM));
    own.vgeo.place(asset, DAffine3::IDENTITY).unwrap();
    own.settle(&ahead());
    let color = storage(SIZE, Rgba32Float);
    own.frame(&ahead(), |vgeo, encoder, view| {
        vgeo.shade_blended(
            encoder,
            view,
            &Targets::color(&color),
            &Lighting::default(),
            Some(shader),
        )
    })
    .unwrap();
    assert_near(
        PLAIN.read_texture::<Vec4>(&color)[CENTRE].truncate(),
        Vec3::Z * 0.25,
        "own shader",
    );

    let resolved = attachment(SIZE, Rgba8Unorm);
    let multisampled = |format| PLAIN.texture(SIZE, format, 4, TextureUsages::RENDER_ATTACHMENT);
    for (color, depth, resolve) in [
        (storage(SIZE, Rgba8Unorm), storage(SIZE, R32Float), None),
        (attachment(SIZE, Rgba8Unorm), storage(SIZE, R32Float), None),
        (attachment(SIZE, Rgba8Unorm), attachment(SIZE, Depth32Float), None),
        (multisampled(Rgba8Unorm), multisampled(Depth32Float), Some(&resolved)),
    ] {
        stage.vgeo.set_transform(mesh, at(1.0, 0.0, -1.0)).unwrap();
        stage.settle(&ahead());
        let target = DepthTarget::cleared(&depth);
        stage
            .frame(&ahead(), |vgeo, encoder, view| vgeo.write_depth(encoder, view, &target))
            .unwrap();
        stage.vgeo.set_transform(mesh, at(0.0, 0.0, 99.0)).unwrap();
        let targets = Targets { resolve, ..Targets::new(&color, &depth) };
        let lighting = Lighting::default();
        stage
            .frame(&ahead(), |vgeo, encoder, view| {
                vgeo.shade_blended(encoder, view, &targets, &lighting, None)
            })
            .unwrap();
        let picture: Vec<[u8; 4]> = PLAIN.read_texture(resolve.unwrap_or(&color));
        let found = [0, CENTRE - 10, CENTRE + 10].map(|pixel| picture[pixel]);
        let expected = [[0; 4], [128, 64, 0, 191], [128, 0, 0, 128]];
        let is_near = |(a, b): (&u8, &u8)| a.abs_diff(*b) <= 2;
        assert!(found.as_flattened().iter().zip(expected.as_flattened()).all(is_near), "{found:?}");
    }
}

fn picked(stage: &mut Stage, nearest: bool) -> Option<InstanceId> {
    stage.settle(&ahead());
    let pick = if nearest { Renderer::pick_nearest } else { Renderer::pick };
    let pick =
        stage.frame(&ahead(), |vgeo, encoder, view| pick(vgeo, encoder, view, SIZE / 2)).unwrap();
    PLAIN.wait_for(|| match stage.vgeo.picked(&pick) {
        Poll::Ready(hit) => Some(hit.map(|hit| hit.instance)),
        Poll::Pending => None,
    })
}

#[test]
fn picking_sees_through_what_is_mostly_clear() {
    let mut stage = Stage::new();
    let clear = stage.add(&pane(1, Vec4::splat(0.2), FILM), at(0.0, 0.0, 0.5));
    assert_eq!(picked(&mut stage, false), Some(clear));
    let wall = stage.add(&pane(1, Vec4::ONE, UNLIT), at(0.0, 0.0, -0.5));
    assert_eq!([false, true].map(|nearest| picked(&mut stage, nearest)), [Some(wall), Some(clear)]);
    let dense = stage.add(&pane(1, Vec4::splat(0.9), FILM), DAffine3::IDENTITY);
    assert_eq!(picked(&mut stage, false), Some(dense));
}

#[test]
fn blended_surfaces_are_in_the_mask_and_in_no_shadow_or_gbuffer_and_cost_other_scenes_nothing() {
    let mut rig =
        Rig::with(&FAST, &vgeo::RendererDescriptor { timing: true, ..Default::default() });
    let usage = TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC;
    let color = FAST.texture(SIZE, Rgba16Float, 1, usage);
    let targets = Targets { clear: Some(Color::BLACK), ..Targets::color(&color) };
    let shown = || FAST.read_texture::<[u16; 4]>(&color).iter().filter(|it| it[0] != 0).count();
    let asset = rig.vgeo.assets_mut().open_source("pane", pane(4, Vec4::splat(0.5), FILM));
    let instance = rig.vgeo.place(asset, DAffine3::IDENTITY).unwrap();
    assert_eq!(covered(&rig.settle(&ahead())), 0);
    rig.frame(&ahead(), |vgeo, encoder, view| {
        vgeo.shade_debug(encoder, view, DebugView::Mask, &targets)
    })
    .unwrap();
    assert!(shown() > 2500);
    let gbuffer = GBuffer { albedo: Some((&color).into()), clear: true, ..Default::default() };
    rig.frame(&ahead(), |vgeo, encoder, view| vgeo.write_gbuffer(encoder, view, &gbuffer)).unwrap();
    assert_eq!(shown(), 0);

    let blended_passes = |rig: &mut Rig| {
        for _ in 0..4 {
            let lighting = Lighting::default();
            rig.frame(&ahead(), |vgeo, encoder, view| {
                vgeo.shade_lit(encoder, view, &targets, &lighting)
            })
            .unwrap();
        }
        let last = rig.vgeo.take_timings().pop().unwrap();
        last.passes.iter().filter(|pass| pass.name.contains("blend")).count()
    };
    assert_eq!(blended_passes(&mut rig), 2);
    let light = ViewDescriptor {
        kind: ViewKind::Shadow,
        settings: rig.view.settings,
        ..Default::default()
    };
    let main = std::mem::replace(&mut rig.view, rig.vgeo.create_view(&light));
    let shadow = rig.settle(&Camera { size: UVec2::splat(32), ..ahead() });
    assert!(covered(&shadow) == 0 && shadow.clusters.is_empty() && rig.view.stats().overflows == 0);
    rig.view = main;
    rig.vgeo.remove(instance).unwrap();
    assert_eq!(blended_passes(&mut rig), 0);
}

#[test]
fn a_dark_blended_mirror_reflects_the_sky_at_grazing_angles() {
    let mut stage = Stage::new();
    let (base_color, flags) = ([0.0, 0.0, 0.0, 0.5], MaterialRecord::BLENDED);
    let tinted =
        MaterialRecord { base_color, flags, metallic: 1.0, roughness: 0.0, ..Default::default() };
    stage.add(&painted(vgeo_testdata::plane(1), tinted), DAffine3::IDENTITY);
    let evenly = Lighting { sky: Vec3::ONE, ground: Vec3::ONE, ..Lighting::NONE };
    for cosine in [1.0_f32, 0.2] {
        let eye = Vec3::new(cosine.acos().sin(), 0.0, cosine) * 2.5;
        let seen = lit_over(&mut stage, &camera(eye, [0.0; 3], SIZE), Color::BLACK, &evenly);
        assert_near(seen[CENTRE], Vec3::splat(0.5 * (1.0 - cosine).powi(5)), "Schlick's");
    }
}
