// Brings what a program makes of a pixel to the targets, in the host's conventions.

import package::shade::settings::{SHADE_CLEAR, SHADE_ENCODE_SRGB, settings, settings_have};
import package::shade::sinks::{store_nothing, store_outputs, stored_depth};
import package::view::camera::{VIEW_FORWARD_DEPTH, view_has};

alias Outputs = array<vec4<f32>, 5>;

fn linear_from_srgb(color: vec3<f32>) -> vec3<f32> {
    return select(pow((color + 0.055) / 1.055, vec3(2.4)), color / 12.92, color <= vec3(0.04045));
}

fn encode_color(color: vec4<f32>) -> vec4<f32> {
    let curve = 1.055 * pow(max(color.rgb, vec3(1e-6)), vec3(1.0 / 2.4)) - 0.055;
    let encoded = select(curve, color.rgb * 12.92, color.rgb <= vec3(0.0031308));
    return select(color, vec4(encoded, color.a), settings_have(SHADE_ENCODE_SRGB));
}

fn color_output(color: vec3<f32>) -> Outputs {
    // The largest half float: more would be infinite in most targets.
    return Outputs(encode_color(vec4(min(color, vec3(65504.0)), 1.0)), vec4(0.0), vec4(0.0), vec4(0.0), vec4(0.0));
}

fn to_host_depth(depth: f32) -> f32 {
    return select(depth, 1.0 - depth, view_has(VIEW_FORWARD_DEPTH));
}

// Both are in the host's convention.
fn is_behind(depth: f32, stored: f32) -> bool {
    return select((depth < stored), (depth > stored), view_has(VIEW_FORWARD_DEPTH));
}

fn is_behind_host(pixel: vec2<u32>, depth: f32) -> bool {
    let ours = to_host_depth(depth);
    return !settings_have(SHADE_CLEAR) && is_behind(ours, stored_depth(pixel + settings.origin, ours));
}

fn store(pixel: vec2<u32>, outputs: Outputs, depth: f32) {
    store_outputs(pixel, pixel + settings.origin, outputs, to_host_depth(depth));
}

// Whether a pixel of this depth is to be shaded. If not, it has been dealt with.
fn begin_pixel(pixel: vec2<u32>, depth: f32) -> bool {
    if depth != 0.0 && !is_behind_host(pixel, depth) {
        return true;
    }
    if settings_have(SHADE_CLEAR) {
        store(pixel, Outputs(encode_color(settings.clear_color), vec4(0.0), vec4(0.0), vec4(0.0), vec4(0.0)), 0.0);
    } else {
        store_nothing(pixel);
    }
    return false;
}
