// Integrates the sky's table into an ambient cube.

@group(0) @binding(1) var table: texture_2d<f32>;
@group(0) @binding(2) var bilinear: sampler;
@group(0) @binding(3) var<storage, read_write> sky_light: SkyLight;

const SAMPLES = 256.0;

@compute @workgroup_size(6)
fn main(@builtin(local_invocation_index) side: u32) {
    var axis = vec3(0.0);
    axis[side % 3u] = select(-1.0, 1.0, side < 3u);
    var sum = vec3(0.0);
    for (var index = 0.5; index < SAMPLES; index += 1.0) {
        let across = sqrt(index / SAMPLES) * vec2(cos(index * 2.399963), sin(index * 2.399963));
        let direction = axis * sqrt(1.0 - index / SAMPLES) + axis.yzx * across.x + axis.zxy * across.y;
        sum += textureSampleLevel(table, bilinear, sky_uv(direction), 0.0).rgb;
    }
    sky_light.ambient[side] = sum / SAMPLES;
    if side == 0u {
        sky_light.sun = sunlight(OBSERVER);
    }
}
