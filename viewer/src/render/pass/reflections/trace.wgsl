// One mirrored ray for each glossy pixel.

@group(0) @binding(1) var<uniform> max_roughness: f32;
@group(0) @binding(2) var depth: texture_2d<f32>;
@group(0) @binding(3) var normals: texture_2d<f32>;
@group(0) @binding(4) var orm: texture_2d<f32>;
@group(0) @binding(5) var lit: texture_2d<f32>;
// Radiance times how sure it is, and that share.
@group(0) @binding(6) var traced: texture_storage_2d<rgba16float, write>;

// A rough surface's ray that meets a lamp would otherwise sparkle.
const BRIGHTEST_WHEN_ROUGH = 2.0;

// A facet of the GGX distribution, as likely as it is visible (Dupuy and Benyoub, "Sampling visible
// GGX normals with spherical caps", 2023).
fn facet(normal: vec3<f32>, to_eye: vec3<f32>, alpha: f32, noise: vec2<f32>) -> vec3<f32> {
    let x = normalize(cross(normal, select(vec3(0.0, 1.0, 0.0), vec3(1.0, 0.0, 0.0), abs(normal.y) > 0.7)));
    let axes = mat3x3(x, cross(normal, x), normal);
    let stretch = vec3(alpha, alpha, 1.0);
    let seen = normalize(max(to_eye * axes, vec3(-1.0, -1.0, 1e-3)) * stretch);
    let z = 1.0 - noise.y * (1.0 + seen.z);
    let around = vec2(cos(noise.x * 2.0 * PI), sin(noise.x * 2.0 * PI)) * sqrt(saturate(1.0 - z * z));
    return axes * normalize((vec3(around, z) + seen) * stretch);
}

fn mirrored(pixel: vec2<i32>) -> vec4<f32> {
    let own_depth = textureLoad(depth, pixel, 0).r;
    let roughness = textureLoad(orm, pixel, 0).g;
    if own_depth == 0.0 || roughness > max_roughness {
        return vec4(0.0);
    }
    let position = pixel_position(pixel, own_depth);
    let normal = normalize(textureLoad(normals, pixel, 0).xyz + 1e-6);
    let looking = normalize(position);
    let noise = vec3(dither(pixel), dither(pixel.yx + vec2(17, 3)), dither(vec2(-pixel.x, pixel.y) + 41));
    // The last tenth of the facets would scatter rays widely, for little light.
    let ray = reflect(looking, facet(normal, -looking, roughness * roughness, noise.xy * vec2(1.0, 0.9)));
    let direction = select(reflect(ray, normal), ray, dot(ray, normal) > 0.0);
    let seen = trace_ray(position + normal * 1.5 * pixel_width(position), direction, noise.z);
    let hit = complete_ray(seen, position, normal, direction);
    let limit = BRIGHTEST_WHEN_ROUGH / (frame.exposure * max(roughness, 0.01));
    return vec4(hit.rgb / max(brightest(hit.rgb) / limit, 1.0), 1.0) * hit.a;
}

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if all(id.xy < frame.size) {
        textureStore(traced, id.xy, mirrored(vec2<i32>(id.xy)));
    }
}
