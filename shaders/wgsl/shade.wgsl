// Runs a program's `pixel_outputs` over the view. The composition supplies `store_outputs`,
// `store_nothing` and `is_behind_host`, for the targets at hand.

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

fn host_depth(depth: f32) -> f32 {
    return select(depth, 1.0 - depth, view_has(VIEW_FORWARD_DEPTH));
}

fn is_behind(depth: f32, stored: f32) -> bool {
    return !settings_have(SHADE_CLEAR) && select((depth < stored), (depth > stored), view_has(VIEW_FORWARD_DEPTH));
}

fn shade_pixel(pixel: vec2<u32>) {
    let depth = host_depth(output_depth(pixel));
    if is_behind_host(pixel, depth) {
        store_nothing(pixel);
    } else {
        store_outputs(pixel, pixel_outputs(pixel), depth);
    }
}
