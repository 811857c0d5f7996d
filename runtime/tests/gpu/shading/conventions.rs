//! The host's formats, depth order, viewports and projections.

use super::stage::*;
use crate::assets::BOX;
use crate::rig::{PLAIN, camera};
use glam::camera::{lh::proj::directx as left, rh::proj::directx as right};
use glam::{DAffine3, DVec3, Mat4, UVec2, Vec3, Vec4};
use std::task::Poll;
use vgeo::shade::{DepthTarget, Lighting, ShadeError, Targets};
use vgeo::{Camera, DepthOrder};
use wgpu::{TextureFormat::*, TextureUsages};

const BLACK: Option<wgpu::Color> = Some(wgpu::Color::TRANSPARENT);

fn facing(projection: Mat4) -> Camera {
    Camera::new(at(0.0, 0.0, 3.0), projection, SIZE)
}

#[test]
fn the_hosts_meshes_and_ours_hide_each_other_in_either_order_in_any_depth_format() {
    let mut stage = Stage::new();
    stage.add(&BALL.bytes, DAffine3::IDENTITY);
    let (forward, reversed) =
        (right::perspective(1.0, 1.3, 1.0, 9.0), right::perspective(1.0, 1.3, 9.0, 1.0));
    for (projection, depth_format, color_format, samples) in [
        (forward, Depth16Unorm, Rgba8UnormSrgb, 1),
        (reversed, Depth32Float, Rgba8UnormSrgb, 1),
        (forward, Depth24PlusStencil8, Rgba8Unorm, 4),
        (reversed, Depth24Plus, Rgba8UnormSrgb, 4),
    ] {
        let camera = facing(projection);
        let ours = stage.settle(&camera).depth;
        let wall_depth = project(&camera, DVec3::Z * 0.7).z as f32;
        let source = &format!(
            "@vertex fn wall(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {{
                return vec4(f32(i & 1u) * 4.0 - 1.0, f32(i & 2u) * 2.0 - 1.0, {wall_depth}, 1.0);
            }}
            @fragment fn red() -> @location(0) vec4f {{ return vec4(1.0, 0.0, 0.0, 1.0); }}"
        );
        let [wall_first, ours_first] = [true, false].map(|wall_first| {
            let target =
                |format| PLAIN.texture(SIZE, format, samples, TextureUsages::RENDER_ATTACHMENT);
            let (shown, depth) = (attachment(SIZE, color_format), &target(depth_format));
            let (color, resolve) = if samples > 1 {
                (target(color_format), Some(&shown))
            } else {
                (shown.clone(), None)
            };
            let wall = Draw {
                source,
                resources: &[],
                vertices: 3,
                colors: &[&color],
                resolve,
                depth,
                camera: &camera,
                clear: wall_first,
            };
            let targets = Targets {
                clear: BLACK.filter(|_| !wall_first),
                resolve,
                ..Targets::new(&color, depth)
            };
            for is_wall in [wall_first, !wall_first] {
                if is_wall {
                    wall.run();
                } else {
                    stage
                        .frame(&camera, |vgeo, encoder, view| {
                            vgeo.shade_lit(encoder, view, &targets, &Lighting::default())
                        })
                        .unwrap();
                }
            }
            PLAIN.read_texture::<[u8; 4]>(&shown)
        });
        assert!(wall_first == ours_first, "{depth_format:?}");
        let wall = if camera.depth == DepthOrder::Forward { 1.0 - wall_depth } else { wall_depth };
        assert!(
            ours.iter().any(|&depth| depth > wall)
                && ours.iter().any(|&depth| depth > 0.0 && depth < wall)
        );
        for (color, depth) in
            wall_first.iter().zip(&ours).filter(|(_, depth)| (**depth - wall).abs() > 1e-4)
        {
            assert_eq!(*color == [255, 0, 0, 255], *depth < wall, "{depth_format:?}");
        }
    }
}

/// The README's frame, after a host's pass that has no resolve of its own.
#[test]
fn under_msaa_draw_lit_resolves_the_hosts_picture_with_ours_and_while_ours_loads() {
    let mut stage = Stage::new();
    let camera = facing(right::perspective(1.0, 1.3, 1.0, 9.0));
    let [color_view, depth_view] = [Rgba8UnormSrgb, Depth32Float]
        .map(|format| PLAIN.texture(SIZE, format, 4, TextureUsages::RENDER_ATTACHMENT));
    let source = "@vertex fn half(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
            return vec4(f32(i & 1u) * 2.0 - 1.0, f32(i & 2u) - 1.0, 0.99, 1.0);
        }
        @fragment fn red() -> @location(0) vec4f { return vec4(1.0, 0.0, 0.0, 1.0); }";
    for has_loaded in [false, true] {
        if has_loaded {
            stage.add(&BALL.bytes, DAffine3::IDENTITY);
            stage.settle(&camera);
        }
        let (colors, depth, camera) = (&[&color_view], &depth_view, &camera);
        Draw {
            source,
            resources: &[],
            vertices: 3,
            colors,
            resolve: None,
            depth,
            camera,
            clear: true,
        }
        .run();
        let surface_view = attachment(SIZE, Rgba8UnormSrgb);
        let (resolve, rig) = (Some(&surface_view), &mut *stage);
        PLAIN.run(|encoder| {
            let targets = Targets { resolve, ..Targets::new(&color_view, &depth_view) };
            rig.vgeo.prepare(encoder);
            rig.vgeo
                .draw_lit(encoder, &mut rig.view, camera, &targets, &Lighting::default())
                .unwrap();
        });
        let shown = PLAIN.read_texture::<[u8; 4]>(&surface_view);
        let smoothed = shown.iter().filter(|color| (1..255).contains(&color[3])).count();
        assert!(shown[shown.len() - SIZE.x as usize] == [255, 0, 0, 255] && smoothed > 20);
        assert_eq!(shown[shown.len() / 2][1] > 100, has_loaded);
    }
}

#[test]
fn every_kind_of_colour_target_shows_the_same_light_inside_its_viewport_alone() {
    let mut stage = Stage::new();
    stage.add(&BALL.bytes, DAffine3::IDENTITY);
    let camera = facing(right::perspective(1.0, 1.3, 1.0, 9.0));
    stage.settle(&camera);
    let (whole, origin) = (SIZE + UVec2::new(20, 9), UVec2::new(13, 5));
    let float = storage(SIZE, Rgba32Float);
    let kinds = [
        (attachment(whole, Rgba8UnormSrgb), false),
        (attachment(whole, Rgba8Unorm), true),
        (storage(whole, Rgba8Unorm), true),
    ];
    let clear = Some(wgpu::Color { r: 0.1, g: 0.5, b: 0.2, a: 1.0 });
    stage.frame(&camera, |vgeo, encoder, view| {
        let mut shade =
            |targets| vgeo.shade_lit(encoder, view, &targets, &Lighting::default()).unwrap();
        shade(Targets { clear, ..Targets::color(&float) });
        for (color, encode_srgb) in &kinds {
            shade(Targets { clear, origin, encode_srgb: *encode_srgb, ..Targets::color(color) });
        }
    });
    let linear = PLAIN.read_texture::<[f32; 4]>(&float);
    let centre = Vec4::from(linear[linear.len() / 2]).truncate();
    let Lighting { to_sun, sun, sky, ground } = Lighting::default();
    let matte = 0.8 * (sun * to_sun.normalize().z / std::f32::consts::PI + (sky + ground) / 2.0);
    assert!(centre.abs_diff_eq(matte, 0.02), "{centre} is not {matte}");
    for (color, _) in &kinds {
        for (at, shown) in (0..).zip(PLAIN.read_texture::<[u8; 4]>(color)) {
            let pixel = UVec2::new(at % whole.x, at / whole.x).wrapping_sub(origin);
            let light = if pixel.cmplt(SIZE).all() {
                linear[(pixel.y * SIZE.x + pixel.x) as usize]
            } else {
                [0.0; 4]
            };
            let expected =
                light.map(|value| ((1.055 * value.powf(1.0 / 2.4) - 0.055) * 255.0).round() as u8);
            assert!(difference(shown, expected) <= 1, "{shown:?} for {expected:?} at {pixel}");
        }
    }
}

#[test]
fn a_storage_depth_is_tested_and_written_as_an_attachment_is() {
    let mut stage = Stage::new();
    let ball = stage.add(&BALL.bytes, DAffine3::IDENTITY);
    for projection in
        [right::perspective(1.0, 1.3, 1.0, 9.0), right::perspective(1.0, 1.3, 9.0, 1.0)]
    {
        let camera = facing(projection);
        let stored = [storage(SIZE, Rgba8Unorm), storage(SIZE, R32Float)];
        let attached = [attachment(SIZE, Rgba8Unorm), attachment(SIZE, Depth32Float)];
        for x in [-0.4, 0.4] {
            stage.vgeo.set_transform(ball, at(x, 0.0, 0.0)).unwrap();
            stage.settle(&camera);
            stage.frame(&camera, |vgeo, encoder, view| {
                for [color, depth] in [&stored, &attached] {
                    match x < 0.0 {
                        true => vgeo.write_depth(encoder, view, &DepthTarget::cleared(depth)),
                        false => vgeo.shade_lit(
                            encoder,
                            view,
                            &Targets::new(color, depth),
                            &Lighting::default(),
                        ),
                    }
                    .unwrap();
                }
            });
        }
        assert!(PLAIN.read_texture::<f32>(&stored[1]) == PLAIN.read_texture::<f32>(&attached[1]));
        let [colors, expected] =
            [&stored[0], &attached[0]].map(|color| PLAIN.read_texture::<[u8; 4]>(color));
        assert!(colors.iter().zip(&expected).all(|(a, b)| difference(*a, *b) <= 1));
        let middle = colors.len() / 2;
        assert_eq!((colors[middle - 5][3], colors[middle + 5][3]), (0, 255));
    }
}

#[test]
fn picking_finds_the_instance_point_and_normal_under_any_projection_far_from_the_origin() {
    let mut stage = Stage::new();
    let far = at(5_447_439.5, -100_000.25, 30_000.125);
    let boxes = [-1.5, 1.5].map(|x| stage.add(&BOX.bytes, far * at(x, 0.0, 0.0)));
    let turned = far * at(0.0, 0.0, 5.0) * DAffine3::from_rotation_y(std::f64::consts::PI);
    for camera in [
        Camera::new(far * at(0.0, 0.0, 5.0), right::frustum(-0.6, 0.8, -0.4, 0.5, 1.0, 20.0), SIZE),
        Camera::new(
            far * at(0.0, 0.0, 5.0),
            right::orthographic(-3.0, 3.0, -2.0, 2.0, 9.0, 1.0),
            SIZE,
        ),
        Camera::new(turned, left::perspective_infinite(1.0, 1.3, 0.1), SIZE),
    ] {
        stage.settle(&camera);
        let points = [[-1.5, 0.3, 1.0], [1.7, -0.4, 1.0], [0.0, 0.0, 1.0]]
            .map(|point| far.transform_point3(point.into()));
        let pixels =
            points.map(|point| (project(&camera, point).truncate() * SIZE.as_dvec2()).as_uvec2());
        let picks = stage.frame(&camera, |vgeo, encoder, view| {
            let picks = [pixels[0], pixels[1], pixels[2], SIZE]
                .map(|pixel| vgeo.pick(encoder, view, pixel).unwrap());
            assert!(vgeo.picked(&picks[0]).is_pending());
            picks
        });
        let hits = picks.map(|pick| {
            PLAIN.wait_for(|| {
                if let Poll::Ready(hit) = stage.vgeo.picked(&pick) { Some(hit) } else { None }
            })
        });
        assert_eq!(
            hits.map(|hit| hit.map(|hit| hit.instance)),
            [Some(boxes[0]), Some(boxes[1]), None, None]
        );
        for (hit, pixel) in hits.into_iter().flatten().zip(pixels) {
            let seen = project(&camera, hit.position).truncate() * SIZE.as_dvec2();
            assert!(seen.abs_diff_eq(pixel.as_dvec2() + 0.5, 1e-3), "{seen} for {pixel}");
            assert!(
                (hit.position.z - points[0].z).abs() < 1e-4
                    && hit.normal.abs_diff_eq(Vec3::Z, 1e-3),
                "{hit:?}"
            );
        }
    }
}

#[test]
fn a_view_of_no_pixels_draws_nothing_and_unusable_targets_are_named() {
    let mut stage = Stage::new();
    stage.add(&BALL.bytes, DAffine3::IDENTITY);
    stage.settle(&camera([0.0, 0.0, 3.0], [0.0; 3], SIZE));
    let color = attachment(SIZE, Rgba8UnormSrgb);
    let mut shade = |size: UVec2, targets: Targets| {
        let camera = camera([0.0, 0.0, 3.0], [0.0; 3], size);
        stage.frame(&camera, |vgeo, encoder, view| {
            vgeo.shade_lit(encoder, view, &targets, &Lighting::default())
        })
    };
    let drawn = || PLAIN.read_texture::<u32>(&color).iter().filter(|&&texel| texel != 0).count();
    assert_eq!((shade(UVec2::new(0, 30), Targets::color(&color)), drawn()), (Ok(()), 0));
    assert_eq!((shade(UVec2::ONE, Targets::color(&color)), drawn()), (Ok(()), 1));

    let samples = PLAIN.texture(SIZE, Depth32Float, 4, TextureUsages::RENDER_ATTACHMENT);
    let sampled = PLAIN.texture(SIZE, Rgba8Unorm, 1, TextureUsages::TEXTURE_BINDING);
    for (targets, cause) in [
        (Targets { origin: UVec2::X, ..Targets::color(&color) }, "viewport ends at [102, 75]"),
        (Targets::color(&attachment(SIZE, R32Uint)), "needs a float"),
        (Targets::color(&samples), "needs a float"),
        (Targets::color(&sampled), "needs RENDER_ATTACHMENT"),
        (Targets::new(&color, &color), "needs a depth format"),
        (Targets::new(&color, &samples), "sample count"),
        (Targets { resolve: Some(&color), ..Targets::color(&color) }, "needs one sample"),
    ] {
        let message = shade(SIZE, targets).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }

    let rig = &mut *stage;
    let stale = PLAIN.run(|encoder| {
        rig.vgeo.prepare(encoder);
        rig.vgeo.shade_lit(encoder, &mut rig.view, &Targets::color(&color), &Lighting::default())
    });
    assert!(matches!(stale, Err(ShadeError::NotRasterized(_))));
}
