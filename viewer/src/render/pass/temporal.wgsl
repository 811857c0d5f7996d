// Temporal anti-aliasing and upscaling, with the history clipped to the variance of the new samples
// (Salvi, "An excursion in temporal supersampling", 2016).

@group(0) @binding(1) var lit: texture_2d<f32>;
@group(0) @binding(2) var depth: texture_2d<f32>;
@group(0) @binding(3) var motion: texture_2d<f32>;
// Compressed colour, and in alpha the weight of the samples behind it.
@group(0) @binding(4) var history: texture_2d<f32>;
@group(0) @binding(5) var bilinear: sampler;
@group(0) @binding(6) var resolved: texture_storage_2d<rgba16float, write>;

const WEIGHT_IN_MOTION = 8.0;
const WEIGHT_AT_REST = 64.0;

// A Catmull-Rom filter in five taps, without the corners, keeps moving history sharp.
fn sharp_history(uv: vec2<f32>) -> vec4<f32> {
    let size = vec2<f32>(frame.output_size);
    let centre = floor(uv * size - 0.5) + 0.5;
    let t = uv * size - centre;
    let before = t * (t * (1.0 - 0.5 * t) - 0.5);
    let after = t * t * (0.5 * t - 0.5);
    let inner = 1.0 - before - after;
    let middle = centre + t * (0.5 + t * (2.0 - 1.5 * t)) / inner;
    let taps = array(
        vec3(middle, inner.x * inner.y),
        vec3(centre.x - 1.0, middle.y, before.x * inner.y),
        vec3(centre.x + 2.0, middle.y, after.x * inner.y),
        vec3(middle.x, centre.y - 1.0, inner.x * before.y),
        vec3(middle.x, centre.y + 2.0, inner.x * after.y),
    );
    var sum = vec4(0.0);
    var total = 0.0;
    for (var tap = 0; tap < 5; tap++) {
        sum += textureSampleLevel(history, bilinear, taps[tap].xy / size, 0.0) * taps[tap].z;
        total += taps[tap].z;
    }
    return max(sum / total, vec4(0.0));
}

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if any(id.xy >= frame.output_size) {
        return;
    }
    let uv = (vec2<f32>(id.xy) + 0.5) / vec2<f32>(frame.output_size);
    let centre = vec2<i32>(uv * vec2<f32>(frame.size) + frame.jitter);
    var sum = vec4(0.0);
    var mean = vec3(0.0);
    var square = vec3(0.0);
    var nearest = centre;
    var nearest_depth = -1.0;
    for (var index = 0; index < 9; index++) {
        let pixel = clamp_pixel(centre + vec2(index % 3, index / 3) - 1);
        let exposed = textureLoad(lit, pixel, 0).rgb * frame.exposure;
        // Compressed, so that one bright sample does not outweigh the rest.
        let color = exposed / (1.0 + brightest(exposed));
        let offset = (pixel_uv(vec2<f32>(pixel)) - uv) * vec2<f32>(frame.output_size);
        sum += vec4(color, 1.0) * (exp(-3.0 * dot(offset, offset)) + 1e-4);
        mean += color / 9.0;
        square += color * color / 9.0;
        let sample_depth = textureLoad(depth, pixel, 0).r;
        if sample_depth > nearest_depth {
            nearest_depth = sample_depth;
            nearest = pixel;
        }
    }

    let before = uv - textureLoad(motion, nearest, 0).xy;
    if frame.age > 0u && frame.rest > 0u {
        let old = textureLoad(history, id.xy, 0);
        sum += vec4(old.rgb, 1.0) * min(old.a, WEIGHT_AT_REST);
    } else if frame.age > 0u && all(before == saturate(before)) {
        let old = sharp_history(before);
        let spread = 1.25 * sqrt(max(square - mean * mean, vec3(0.0)));
        sum += vec4(clamp(old.rgb, mean - spread, mean + spread), 1.0) * min(old.a, WEIGHT_IN_MOTION);
    }
    textureStore(resolved, id.xy, vec4(sum.rgb / sum.a, sum.a));
}
