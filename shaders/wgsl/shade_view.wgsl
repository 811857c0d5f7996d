// Shades every pixel that no host shader owns.

@compute @workgroup_size(8, 8)
fn vgeo_main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = id.xy;
    if any(pixel >= view.size) {
        return;
    }
    if visible_depth(pixel) != 0.0 {
        if host_shader_at(pixel) == 0u {
            shade_pixel(pixel);
        }
    } else if settings_have(SHADE_CLEAR) {
        let outputs = Outputs(encode_color(settings.clear_color), vec4(0.0), vec4(0.0), vec4(0.0), vec4(0.0));
        store_outputs(pixel, outputs, host_depth(0.0));
    } else {
        store_nothing(pixel);
    }
}
