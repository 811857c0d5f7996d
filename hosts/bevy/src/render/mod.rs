//! A frame of Bevy's, with virtual geometry in it.
//!
//! vgeo draws each view into a [sheet](sheets::Sheet) of its own textures. A pass of Bevy's kind then
//! lays the sheet into the prepass, the lit picture or a shadow map, where depth sorts it among meshes.

mod blended;
mod camera;
mod pipelines;
mod shadows;
mod sheets;
mod views;

pub(crate) use camera::draw_surfaces;
pub(crate) use views::Views;

use crate::scene::Mirror;
use bevy::asset::embedded_asset;
use bevy::core_pipeline::core_3d::{main_opaque_pass_3d, main_transparent_pass_3d};
use bevy::core_pipeline::prepass::node::early_prepass;
use bevy::core_pipeline::{Core3d, Core3dSystems};
use bevy::pbr::{LATE_SHADOW_PASS, MeshPipelineSystems, per_view_shadow_pass, shared_shadow_pass};
use bevy::prelude::*;
use bevy::render::render_resource::SpecializedRenderPipelines;
use bevy::render::renderer::{
    PendingCommandBuffers, RenderDevice, RenderGraph, RenderGraphSystems,
};
use bevy::render::{GpuResourceAppExt, Render, RenderApp, RenderStartup, RenderSystems};
use bevy::shader::load_shader_library;
use pipelines::Pipelines;
use sheets::Sheets;

pub(crate) fn add_to(app: &mut App) {
    if app.get_sub_app(RenderApp).is_none() {
        return;
    }
    load_shader_library!(app, "sheet.wesl");
    load_shader_library!(app, "surface.wesl");
    embedded_asset!(app, "boxes.wesl");
    embedded_asset!(app, "light.wesl");
    embedded_asset!(app, "prepass.wesl");
    embedded_asset!(app, "shadow.wesl");

    let passes = (
        // Bevy's prepass then culls by our depth, and copies it for SSAO and TAA.
        draw_surfaces.in_set(Core3dSystems::Prepass).before(early_prepass),
        (shadows::draw_cascades, shadows::draw_lamp)
            .after(draw_surfaces)
            .after(per_view_shadow_pass::<LATE_SHADOW_PASS>)
            .after(shared_shadow_pass::<LATE_SHADOW_PASS>)
            .before(Core3dSystems::MainPass),
        camera::light_surfaces.in_set(Core3dSystems::MainPass).before(main_opaque_pass_3d),
        blended::draw_blended
            .in_set(Core3dSystems::MainPass)
            .after(main_opaque_pass_3d)
            .before(main_transparent_pass_3d),
    );
    let begin_frame =
        begin_frame.after(RenderGraphSystems::Begin).before(RenderGraphSystems::Render);
    app.sub_app_mut(RenderApp)
        .init_gpu_resource::<Views>()
        .init_gpu_resource::<Sheets>()
        .init_gpu_resource::<SpecializedRenderPipelines<Pipelines>>()
        .add_systems(RenderStartup, pipelines::create.after(MeshPipelineSystems))
        .add_systems(Render, pipelines::specialize.in_set(RenderSystems::Prepare))
        .add_systems(RenderGraph, begin_frame)
        .add_systems(Core3d, passes.run_if(has_triangles));
}

fn has_triangles(mirror: Res<Mirror>) -> bool {
    mirror.renderer.scene_triangles() > 0
}

fn begin_frame(
    mut mirror: ResMut<Mirror>,
    mut views: ResMut<Views>,
    mut sheets: ResMut<Sheets>,
    mut pending: ResMut<PendingCommandBuffers>,
    device: Res<RenderDevice>,
) {
    views.begin_frame();
    sheets.begin_frame();
    let mut encoder = device.create_command_encoder(&default());
    // The renderer logs what goes wrong with an asset.
    mirror.renderer.prepare(&mut encoder);
    pending.push_encoder(encoder, "vgeo_prepare");
}
