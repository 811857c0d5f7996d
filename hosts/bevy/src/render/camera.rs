//! A camera's opaque surfaces: rasterized by vgeo, and lit by Bevy's own shaders.

use super::pipelines::{CameraPipelines, Pipelines, trim};
use super::sheets::{Shape, Sheets};
use super::views::{Views, camera_of};
use crate::PixelError;
use crate::scene::Mirror;
use bevy::camera::MainPassResolutionOverride;
use bevy::camera::visibility::RenderLayers;
use bevy::core_pipeline::prepass::{MotionVectorPrepass, ViewPrepassTextures};
use bevy::ecs::query::QueryData;
use bevy::ecs::system::SystemParam;
use bevy::pbr::MeshViewBindGroup;
use bevy::prelude::*;
use bevy::render::camera::TemporalJitter;
use bevy::render::diagnostic::RecordDiagnostics;
use bevy::render::render_resource::*;
use bevy::render::renderer::{RenderContext, RenderDevice, ViewQuery};
use bevy::render::view::{
    ExtractedView, ViewDepthStencilTexture, ViewTarget, ViewUniformOffset, ViewUniforms,
};
use vgeo::ViewKind;

/// What every pass of ours uses.
#[derive(SystemParam)]
pub(crate) struct Tools<'w> {
    pub(super) mirror: ResMut<'w, Mirror>,
    pub(super) views: ResMut<'w, Views>,
    pub(super) sheets: ResMut<'w, Sheets>,
    pub(super) pipelines: Res<'w, Pipelines>,
    pub(super) cache: Res<'w, PipelineCache>,
    pub(super) device: Res<'w, RenderDevice>,
}

#[derive(QueryData)]
pub(crate) struct CameraView {
    pub(super) extracted: &'static ExtractedView,
    pub(super) depth: &'static ViewDepthStencilTexture,
    pipelines: &'static CameraPipelines,
    resolution: Option<&'static MainPassResolutionOverride>,
    has_motion: Has<MotionVectorPrepass>,
}

impl CameraViewItem<'_, '_> {
    pub(super) fn origin(&self) -> UVec2 {
        self.extracted.viewport.xy()
    }

    fn shape(&self) -> Shape {
        let size = self.resolution.map_or(self.extracted.viewport.zw(), |size| size.0);
        Shape { size, has_surfaces: true, has_motion: self.has_motion }
    }
}

#[derive(QueryData)]
pub(crate) struct Looks {
    jitter: Option<&'static TemporalJitter>,
    layers: Option<&'static RenderLayers>,
    error: Option<&'static PixelError>,
    prepass: Option<&'static ViewPrepassTextures>,
    uniform: &'static ViewUniformOffset,
}

/// Fills the camera's sheet, and from that its prepass.
pub(crate) fn draw_surfaces(
    view: ViewQuery<(CameraView, Looks)>,
    uniforms: Res<ViewUniforms>,
    tools: Tools,
    mut context: RenderContext,
) {
    let (camera, looks) = view.into_inner();
    let Tools { mut mirror, mut views, mut sheets, pipelines, cache, device } = tools;
    let Some(find_boxes) = cache.get_compute_pipeline(pipelines.find_boxes) else { return };
    let (extracted, shape) = (camera.extracted, camera.shape());
    let mut projection = extracted.clip_from_view;
    if let Some(jitter) = looks.jitter {
        jitter.jitter_projection(&mut projection, shape.size.as_vec2());
    }
    let id = extracted.retained_view_entity;
    let kept = views.cameras.draw(&mut mirror.renderer, id, ViewKind::Color, shape.size);
    kept.view.settings.tau = looks.error.copied().unwrap_or_default().0;
    kept.view.settings.mask = mirror.layers.of_view(looks.layers);
    let jitter = (projection.z_axis - extracted.clip_from_view.z_axis).xy();
    let jitter_change = jitter - std::mem::replace(&mut kept.jitter, jitter);

    let sheet = sheets.get(shape, &device, &pipelines);
    let diagnostics = context.diagnostic_recorder();
    let diagnostics = diagnostics.as_deref();
    let (renderer, encoder) = (&mut mirror.renderer, context.command_encoder());
    let span = diagnostics.time_span(encoder, "vgeo_surfaces");
    let drawn =
        renderer.rasterize(encoder, &mut kept.view, &camera_of(extracted, projection, shape.size));
    let drawn = drawn
        .map_err(Into::into)
        .and_then(|()| renderer.write_gbuffer(encoder, &mut kept.view, &sheet.gbuffer()));
    sheet.find_boxes(&mut context, find_boxes);
    span.end(context.command_encoder());
    if mirror.report(drawn).is_none() {
        views.cameras.0.remove(&id);
        return;
    }

    let pipeline = camera.pipelines.prepass.and_then(|id| cache.get_render_pipeline(id));
    let (Some(pipeline), Some(textures), Some(view_uniform)) =
        (pipeline, looks.prepass, uniforms.uniforms.binding())
    else {
        return;
    };
    let jitter_change = device.create_buffer_with_data(&BufferInitDescriptor {
        label: Some("vgeo_jitter_change"),
        contents: bytemuck::bytes_of(&[jitter_change.x, jitter_change.y, 0.0, 0.0]),
        usage: BufferUsages::UNIFORM,
    });
    let entries = BindGroupEntries::sequential((view_uniform, jitter_change.as_entire_binding()));
    let bindings = device.create_bind_group("vgeo_prepass", &pipelines.prepass_layout, &entries);
    let colors = [
        &textures.normal,
        &textures.motion_vectors,
        &textures.deferred,
        &textures.deferred_lighting_pass_id,
    ];
    let mut colors = Vec::from(colors.map(|texture| Some(texture.as_ref()?.get_attachment())));
    trim(&mut colors);
    let mut pass = context.begin_tracked_render_pass(RenderPassDescriptor {
        label: Some("vgeo_prepass"),
        color_attachments: &colors,
        depth_stencil_attachment: Some(camera.depth.get_attachment(StoreOp::Store)),
        ..default()
    });
    let span = diagnostics.pass_span(&mut pass, "vgeo_prepass");
    pass.set_render_pipeline(pipeline);
    pass.set_bind_group(0, &bindings, &[looks.uniform.offset]);
    sheet.draw(&mut pass, 1, camera.origin());
    span.end(&mut pass);
}

pub(super) fn light_surfaces(
    view: ViewQuery<(CameraView, &ViewTarget, &MeshViewBindGroup)>,
    tools: Tools,
    mut context: RenderContext,
) {
    let (camera, target, bindings) = view.into_inner();
    let Tools { mut views, mut sheets, pipelines, cache, device, .. } = tools;
    let Some(pipeline) = camera.pipelines.light.and_then(|id| cache.get_render_pipeline(id)) else {
        return;
    };
    if views.drawn(&camera.extracted.retained_view_entity).is_none() {
        return;
    }
    let sheet = sheets.get(camera.shape(), &device, &pipelines);
    let diagnostics = context.diagnostic_recorder();
    let diagnostics = diagnostics.as_deref();
    let mut pass = context.begin_tracked_render_pass(RenderPassDescriptor {
        label: Some("vgeo_light"),
        color_attachments: &[Some(target.get_color_attachment())],
        depth_stencil_attachment: Some(camera.depth.get_attachment(StoreOp::Store)),
        ..default()
    });
    let span = diagnostics.pass_span(&mut pass, "vgeo_light");
    pass.set_render_pipeline(pipeline);
    pass.set_bind_group(0, &bindings.main, &bindings.main_offsets);
    pass.set_bind_group(1, &bindings.binding_array, &[]);
    sheet.draw(&mut pass, 2, camera.origin());
    span.end(&mut pass);
}
