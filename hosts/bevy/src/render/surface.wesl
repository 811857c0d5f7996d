// A pixel of a sheet, as Bevy's lighting takes it.

import bevy_pbr::render::{
    mesh_types::MESH_FLAGS_SHADOW_RECEIVER_BIT,
    mesh_view_bindings::view,
    pbr_functions::calculate_view,
    pbr_types::{PbrInput, STANDARD_MATERIAL_FLAGS_FOG_ENABLED_BIT, STANDARD_MATERIAL_FLAGS_UNLIT_BIT, pbr_input_new},
    view_transformations::position_ndc_to_world,
};
import bevy_vgeo::render::sheet::{Covered, ndc_of};

@group(constants::SHEET_GROUP) @binding(2) var sheet_albedo: texture_2d<f32>;
@group(constants::SHEET_GROUP) @binding(3) var sheet_normal: texture_2d<f32>;
@group(constants::SHEET_GROUP) @binding(4) var sheet_orm: texture_2d<f32>;
// Red is negative where the surface receives no shadows.
@group(constants::SHEET_GROUP) @binding(5) var sheet_emissive: texture_2d<f32>;
@group(constants::SHEET_GROUP) @binding(6) var sheet_motion: texture_2d<f32>;

fn surface_at(in: Covered, depth: f32) -> PbrInput {
    let pixel = vec2<u32>(in.pixel);
    let albedo = textureLoad(sheet_albedo, pixel, 0).rgb;
    let orm = textureLoad(sheet_orm, pixel, 0).rgb;
    let emissive = textureLoad(sheet_emissive, pixel, 0).rgb;
    // That is how vgeo stores an unlit material.
    let is_unlit = all(albedo == vec3(0.0)) && all(orm == vec3(1.0));

    var surface = pbr_input_new();
    surface.material.base_color = vec4(select(albedo, abs(emissive), is_unlit), 1.0);
    surface.material.emissive = vec4(abs(emissive), 0.0);
    surface.material.perceptual_roughness = orm.g;
    surface.material.metallic = orm.b;
    surface.material.flags = STANDARD_MATERIAL_FLAGS_FOG_ENABLED_BIT | select(0u, STANDARD_MATERIAL_FLAGS_UNLIT_BIT, is_unlit);
    surface.flags = select(MESH_FLAGS_SHADOW_RECEIVER_BIT, 0u, emissive.r < 0.0);
    surface.diffuse_occlusion = vec3(orm.r);
    surface.frag_coord = vec4(in.position.xy, depth, 1.0);
    surface.world_position = vec4(position_ndc_to_world(vec3(ndc_of(in.pixel), depth)), 1.0);
    surface.is_orthographic = view.clip_from_view[3].w == 1.0;
    surface.V = calculate_view(surface.world_position, surface.is_orthographic);
    surface.N = normalize(textureLoad(sheet_normal, pixel, 0).xyz);
    surface.world_normal = surface.N;
    surface.clearcoat_N = surface.N;
    return surface;
}
