//! Glass and decals, which vgeo lights itself and lays over Bevy's opaque picture.

use super::camera::{CameraView, Tools};
use bevy::light::{AmbientLight, GlobalAmbientLight};
use bevy::pbr::ExtractedDirectionalLight;
use bevy::prelude::*;
use bevy::render::camera::ExtractedCamera;
use bevy::render::render_resource::StoreOp;
use bevy::render::renderer::{RenderContext, ViewQuery};
use bevy::render::view::ViewTarget;
use vgeo::shade::{Lighting, ShaderId, Target, Targets};

pub(super) fn draw_blended(
    view: ViewQuery<(CameraView, &ExtractedCamera, &ViewTarget, Option<&AmbientLight>)>,
    suns: Query<&ExtractedDirectionalLight>,
    global_ambient: Res<GlobalAmbientLight>,
    tools: Tools,
    mut context: RenderContext,
) {
    let (view, camera, target, ambient) = view.into_inner();
    let Tools { mut mirror, mut views, .. } = tools;
    let Some(drawn) = views.drawn(&view.extracted.retained_view_entity) else { return };

    let exposed = |color: LinearRgba, strength: f32| {
        (color.to_vec3() * strength * camera.exposure).to_array().into()
    };
    let ambient = match ambient {
        Some(own) => exposed(own.color.into(), own.brightness),
        None => exposed(global_ambient.color.into(), global_ambient.brightness),
    };
    let mut lighting = Lighting { sun: default(), sky: ambient, ground: ambient, ..default() };
    if let Some(sun) = suns.iter().max_by(|a, b| a.illuminance.total_cmp(&b.illuminance)) {
        lighting.to_sun = sun.transform.back().to_array().into();
        lighting.sun = exposed(sun.color, sun.illuminance);
    }

    // The opaque pass has cleared both.
    let (color, depth) = (target.get_color_attachment(), view.depth.get_attachment(StoreOp::Store));
    let targets = Targets {
        resolve: color.resolve_target,
        origin: view.origin().to_array().into(),
        ..Targets::new(
            Target { view: color.view, format: target.main_texture_format() },
            depth.view,
        )
    };
    // An entity's own shader would only mark it for our lighting pass.
    let (encoder, shader) = (context.command_encoder(), Some(ShaderId::default()));
    let shaded =
        mirror.renderer.shade_blended(encoder, &mut drawn.view, &targets, &lighting, shader);
    mirror.report(shaded);
}
