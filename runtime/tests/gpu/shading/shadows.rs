//! Shadow maps from a cut of their own.

use super::stage::*;
use crate::rig::{PLAIN, camera};
use glam::{DAffine3, DVec3, UVec2};
use vgeo::shade::{DepthTarget, Lighting, ShadeError, Targets};
use vgeo::{Camera, DepthOrder, InstanceOptions, ViewDescriptor, ViewKind, ViewSettings};
use wgpu::TextureFormat::{Depth32Float, R32Float, Rgba8Unorm};

#[test]
fn differing_cuts_cast_no_acne_and_real_shadows_stay() {
    let mut stage = Stage::new();
    let ball = stage.add(&BALL.bytes, DAffine3::IDENTITY);
    let lamp = DVec3::new(2.5, 2.0, 3.0);
    let (blocker, radius) = (lamp.normalize() * 1.7, 0.25);
    stage.add(
        &BALL.bytes,
        DAffine3::from_translation(blocker) * DAffine3::from_scale(DVec3::splat(radius)),
    );
    let (seen_from, spot) =
        (camera([0.0, 0.0, 3.0], [0.0; 3], [160, 160]), camera(lamp, [0.0; 3], UVec2::splat(256)));
    let projection = glam::camera::rh::proj::directx::orthographic(-1.2, 1.2, -1.2, 1.2, 1.0, 8.0);
    let sun = Camera::new(spot.world_from_view, projection, spot.size);
    let settings = ViewSettings { tau: 0.0, ..stage.view.settings };
    let mut light = stage.vgeo.create_view(&ViewDescriptor {
        kind: ViewKind::Shadow,
        settings,
        ..Default::default()
    });

    let usual = InstanceOptions::default();
    for (lit_from, map, taus, options) in [
        (sun, storage(spot.size, R32Float), [2.0, 0.0], usual),
        (spot, attachment(spot.size, Depth32Float), [0.5, 3.0], usual),
        (
            sun,
            storage(spot.size, R32Float),
            [0.5, 0.0],
            InstanceOptions { error_scale: 0.1, ..usual },
        ),
        (
            sun,
            storage(spot.size, R32Float),
            [2.0, 1.0],
            InstanceOptions { force_root: true, ..usual },
        ),
    ] {
        stage.vgeo.set_options(ball, options).unwrap();
        // Every page is loaded first, so that both views get the cuts that they ask for.
        stage.view.settings.tau = 0.0;
        stage.settle(&seen_from);
        [stage.view.settings.tau, light.settings.tau] = taus;
        let seen = stage.draw(&seen_from).depth;
        let [acne_unbiased, acne] = [false, true].map(|biased| {
            stage
                .frame(&seen_from, |vgeo, encoder, view| {
                    vgeo.rasterize(encoder, &mut light, &lit_from).unwrap();
                    match biased {
                        true => vgeo.write_shadow(
                            encoder,
                            &mut light,
                            &DepthTarget::cleared(&map),
                            view,
                        ),
                        false => vgeo.write_depth(encoder, &mut light, &DepthTarget::cleared(&map)),
                    }
                })
                .unwrap();
            let stored = PLAIN.read_texture::<f32>(&map);
            let (mut acne, mut shadowed) = (0, 0);
            for (pixel, &depth) in seen.iter().enumerate().filter(|(_, depth)| **depth > 0.0) {
                let point = unproject(&seen_from, pixel, depth.into());
                let to_light = (lamp
                    - if lit_from.is_orthographic() { DVec3::ZERO } else { point })
                .normalize();
                if point.length() > 1.1 || point.normalize().dot(to_light) < 0.25 {
                    continue;
                }
                let in_map = project(&lit_from, point);
                let texel = (in_map.truncate() * 256.0).as_uvec2();
                let behind = in_map.z - f64::from(stored[(texel.y * 256 + texel.x) as usize]);
                let is_dark =
                    if lit_from.depth == DepthOrder::Forward { behind > 0.0 } else { behind < 0.0 };
                let clearance =
                    (blocker - point).reject_from_normalized(to_light).length() / radius;
                acne += u32::from(is_dark && clearance > 1.2);
                shadowed += u32::from(clearance < 0.7);
                assert!(is_dark || clearance >= 0.7, "light leaks at {point}");
            }
            assert!(shadowed > 50);
            acne
        });
        assert!(
            acne_unbiased > 500 && acne == 0,
            "{acne_unbiased} without the push, {acne} with it, for {options:?}"
        );
    }

    let color = attachment(spot.size, Rgba8Unorm);
    let lit = stage.frame(&seen_from, |vgeo, encoder, _| {
        vgeo.draw_lit(encoder, &mut light, &sun, &Targets::color(&color), &Lighting::default())
    });
    assert!(matches!(lit, Err(ShadeError::DepthOnlyView(_))));
}
