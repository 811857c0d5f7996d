// Sharpens the resolved picture and maps it to sRGB.

@group(0) @binding(1) var resolved: texture_2d<f32>;
@group(0) @binding(2) var output: texture_storage_2d<rgba8unorm, write>;

fn compressed(pixel: vec2<i32>) -> vec3<f32> {
    return textureLoad(resolved, clamp(pixel, vec2(0), vec2<i32>(frame.output_size) - 1), 0).rgb;
}

// Narkowicz, "ACES filmic tone mapping curve", 2016.
fn filmic(x: vec3<f32>) -> vec3<f32> {
    return saturate(x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14));
}

fn srgb(linear: vec3<f32>) -> vec3<f32> {
    return select(1.055 * pow(linear, vec3(1.0 / 2.4)) - 0.055, linear * 12.92, linear <= vec3(0.0031308));
}

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if any(id.xy >= frame.output_size) {
        return;
    }
    let pixel = vec2<i32>(id.xy);
    let centre = compressed(pixel);
    var low = centre;
    var high = centre;
    var mean = vec3(0.0);
    for (var side = 0; side < 4; side++) {
        let neighbour = compressed(pixel + select(vec2(0, 1), vec2(1, 0), side < 2) * (side % 2 * 2 - 1));
        low = min(low, neighbour);
        high = max(high, neighbour);
        mean += neighbour / 4.0;
    }
    // Staying within the neighbours' range leaves no halo.
    let sharp = clamp(centre + (centre - mean) * frame.sharpness * 2.0, low, high);
    let exposed = sharp / max(1.0 - brightest(sharp), 1e-3);
    textureStore(output, pixel, vec4(srgb(filmic(exposed * 0.7)) + (dither(pixel) - 0.5) / 255.0, 1.0));
}
