//! Adds virtual geometry to the shadow maps that Bevy has drawn its meshes into.

use super::camera::Tools;
use super::sheets::Shape;
use super::views::{Views, camera_of};
use bevy::camera::visibility::RenderLayers;
use bevy::pbr::{ShadowView, ViewLightEntities};
use bevy::prelude::*;
use bevy::render::diagnostic::RecordDiagnostics;
use bevy::render::render_resource::{RenderPassDescriptor, StoreOp};
use bevy::render::renderer::{RenderContext, ViewQuery};
use bevy::render::view::{ExtractedView, RetainedViewEntity};
use vgeo::ViewKind;
use vgeo::shade::DepthTarget;

/// A cascade is only as deep as its slice of the view, and Bevy flattens the casters before it onto
/// its near plane. vgeo would clip those, so it draws a volume this many times as deep, and
/// `shadow.wesl` flattens. A power of two changes no digit of a depth.
pub(super) const CASCADE_REACH: u32 = 1 << 12;

type LightView = (&'static ShadowView, &'static ExtractedView, Option<&'static RenderLayers>);

/// The cascades of every directional light, for one camera.
pub(super) fn draw_cascades(
    camera: ViewQuery<(&ExtractedView, &ViewLightEntities)>,
    lights: Query<LightView>,
    mut tools: Tools,
    mut context: RenderContext,
) {
    let (camera, cascades) = camera.into_inner();
    for cascade in cascades.lights.iter().filter_map(|&cascade| lights.get(cascade).ok()) {
        draw(cascade, &camera.retained_view_entity, true, &mut tools, &mut context);
    }
}

/// A spot light, or one face of a point light. All cameras share these, and the largest counts.
pub(super) fn draw_lamp(light: ViewQuery<LightView>, mut tools: Tools, mut context: RenderContext) {
    let largest = tools.views.cameras.0.iter().max_by_key(|(_, kept)| kept.size.element_product());
    if let Some((&camera, _)) = largest {
        draw(light.into_inner(), &camera, false, &mut tools, &mut context);
    }
}

fn draw(
    (map, light, layers): (&ShadowView, &ExtractedView, Option<&RenderLayers>),
    seen_by: &RetainedViewEntity,
    is_cascade: bool,
    tools: &mut Tools,
    context: &mut RenderContext,
) {
    let Tools { mirror, views, sheets, pipelines, cache, device } = tools;
    let Views { cameras, lights } = &mut **views;
    let (pipeline, reach) =
        if is_cascade { (pipelines.cascade, CASCADE_REACH) } else { (pipelines.lamp, 1) };
    let (Some(pipeline), Some(find_boxes), Some(seen_by)) = (
        cache.get_render_pipeline(pipeline),
        cache.get_compute_pipeline(pipelines.find_boxes),
        cameras.0.get(seen_by),
    ) else {
        return;
    };
    let size = light.viewport.zw();
    let projection = Mat4::from_scale(vec3(1.0, 1.0, 1.0 / reach as f32)) * light.clip_from_view;
    let kept =
        lights.draw(&mut mirror.renderer, light.retained_view_entity, ViewKind::Shadow, size);
    kept.view.settings.tau = seen_by.view.settings.tau;
    kept.view.settings.mask = mirror.layers.of_view(layers);

    let sheet =
        sheets.get(Shape { size, has_surfaces: false, has_motion: false }, device, pipelines);
    let diagnostics = context.diagnostic_recorder();
    let diagnostics = diagnostics.as_deref();
    let (renderer, encoder) = (&mut mirror.renderer, context.command_encoder());
    let span = diagnostics.time_span(encoder, format!("vgeo_{}", map.pass_name));
    let target = DepthTarget::cleared(sheet.depth());
    let drawn = renderer.rasterize(encoder, &mut kept.view, &camera_of(light, projection, size));
    let drawn = drawn
        .map_err(Into::into)
        .and_then(|()| renderer.write_shadow(encoder, &mut kept.view, &target, &seen_by.view));
    if mirror.report(drawn).is_some() {
        sheet.find_boxes(context, find_boxes);
        let mut pass = context.begin_tracked_render_pass(RenderPassDescriptor {
            label: Some("vgeo_shadow"),
            depth_stencil_attachment: Some(map.depth_attachment.get_attachment(StoreOp::Store)),
            ..default()
        });
        pass.set_render_pipeline(pipeline);
        sheet.draw(&mut pass, 0, UVec2::ZERO);
    }
    span.end(context.command_encoder());
}
