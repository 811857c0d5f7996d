// Lays a sheet into Bevy's prepass, or into its G-buffer.

import bevy_pbr::render::view_transformations::position_world_to_view;
@if(DEFERRED_PREPASS)
import bevy_pbr::deferred::functions::deferred_gbuffer_from_pbr_input;
import bevy_vgeo::render::{sheet::{Covered, cover_box, depth_at}, surface::{sheet_motion, surface_at}};

// How the third column of the projection has changed by jitter since the last frame.
@group(0) @binding(1) var<uniform> jitter_change: vec4<f32>;

struct Prepass {
    @if(NORMAL_PREPASS) @location(0) normal: vec4<f32>,
    @if(MOTION_VECTOR_PREPASS) @location(1) motion: vec2<f32>,
    @if(DEFERRED_PREPASS) @location(2) gbuffer: vec4<u32>,
    @if(DEFERRED_PREPASS) @location(3) lighting_pass: u32,
    @builtin(frag_depth) depth: f32,
}

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Covered {
    return cover_box(index);
}

@fragment
fn fragment(in: Covered) -> Prepass {
    var out: Prepass;
    out.depth = depth_at(vec2<u32>(in.pixel));
    if out.depth == 0.0 {
        discard;
    }
    let surface = surface_at(in, out.depth);
    @if(NORMAL_PREPASS) {
        out.normal = vec4(surface.N * 0.5 + 0.5, 1.0);
    }
    @if(MOTION_VECTOR_PREPASS) {
        // Bevy's jitter is a shear, which in an orthographic view shifts each depth differently.
        let z_over_w = select(-1.0, position_world_to_view(surface.world_position.xyz).z, surface.is_orthographic);
        let jittered = textureLoad(sheet_motion, vec2<u32>(in.pixel), 0).xy;
        out.motion = jittered - jitter_change.xy * z_over_w * vec2(0.5, -0.5);
    }
    @if(DEFERRED_PREPASS) {
        out.gbuffer = deferred_gbuffer_from_pbr_input(surface);
        out.lighting_pass = surface.material.deferred_lighting_pass_id;
    }
    return out;
}
