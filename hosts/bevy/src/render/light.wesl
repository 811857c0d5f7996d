// Lights a sheet as Bevy's standard material lights a mesh.

import bevy_pbr::render::{
    pbr_functions::{apply_pbr_lighting, main_pass_post_lighting_processing},
    pbr_types::STANDARD_MATERIAL_FLAGS_UNLIT_BIT,
};
@if(SCREEN_SPACE_AMBIENT_OCCLUSION)
import bevy_pbr::{
    render::{mesh_view_bindings::screen_space_ambient_occlusion_texture, pbr_lighting::perceptualRoughnessToRoughness},
    ssao::utils::ssao_multibounce,
};
import bevy_vgeo::render::{sheet::{Covered, cover_box, depth_at}, surface::surface_at};

struct Lit {
    @location(0) color: vec4<f32>,
    @builtin(frag_depth) depth: f32,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Covered {
    return cover_box(index);
}

@fragment
fn fragment(in: Covered) -> Lit {
    let depth = depth_at(vec2<u32>(in.pixel));
    if depth == 0.0 {
        discard;
    }
    var surface = surface_at(in, depth);
    @if(SCREEN_SPACE_AMBIENT_OCCLUSION) {
        let open = textureLoad(screen_space_ambient_occlusion_texture, vec2<u32>(in.pixel), 0).r;
        surface.diffuse_occlusion = min(surface.diffuse_occlusion, ssao_multibounce(open, surface.material.base_color.rgb));
        // Lagarde and de Rousiers 2014, "Moving Frostbite to Physically Based Rendering".
        let exponent = exp2(-16.0 * perceptualRoughnessToRoughness(surface.material.perceptual_roughness) - 1.0);
        surface.specular_occlusion = saturate(pow(max(dot(surface.N, surface.V), 1e-4) + open, exponent) - 1.0 + open);
    }
    var color = surface.material.base_color;
    if (surface.material.flags & STANDARD_MATERIAL_FLAGS_UNLIT_BIT) == 0u {
        color = apply_pbr_lighting(surface);
    }
    return Lit(main_pass_post_lighting_processing(surface, color), depth);
}
