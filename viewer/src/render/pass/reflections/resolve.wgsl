// Where rays met something, puts its light in place of what `lighting` took from probes and sky.

@group(0) @binding(1) var<uniform> max_roughness: f32;
@group(0) @binding(2) var depth: texture_2d<f32>;
@group(0) @binding(3) var albedo: texture_2d<f32>;
@group(0) @binding(4) var normals: texture_2d<f32>;
@group(0) @binding(5) var orm: texture_2d<f32>;
@group(0) @binding(6) var occlusion: texture_2d<f32>;
@group(0) @binding(7) var probed_diffuse: texture_2d<f32>;
@group(0) @binding(8) var probed_mirrored: texture_2d<f32>;
@group(0) @binding(9) var sky_table: texture_2d<f32>;
@group(0) @binding(10) var bilinear: sampler;
@group(0) @binding(11) var<storage> sky_light: SkyLight;
@group(0) @binding(12) var traced: texture_2d<f32>;
@group(0) @binding(13) var before: texture_2d<f32>;
@group(0) @binding(14) var lit: texture_storage_2d<rgba16float, write>;

const NEIGHBOURS = 6u;
// Of the picture's height, at a roughness of 1.
const SHARING_RADIUS = 0.02;

// The rougher the surface, the further off the neighbours whose rays it can use.
fn shared_rays(pixel: vec2<i32>, own_depth: f32, surface: Surface) -> vec4<f32> {
    var sum = textureLoad(traced, pixel, 0);
    var total = 1.0;
    let radius = max(SHARING_RADIUS * f32(frame.size.y) * surface.roughness, 2.0) * saturate(surface.roughness * 5.0 - 0.4);
    for (var tap = 0u; tap < NEIGHBOURS && radius > 0.5; tap++) {
        let other = clamp_pixel(pixel + vec2<i32>(round(radius * on_spiral(tap, NEIGHBOURS, dither(pixel)))));
        let weight = saturate(1.0 - abs(textureLoad(depth, other, 0).r / own_depth - 1.0) * 20.0)
            * saturate(dot(textureLoad(normals, other, 0).xyz, surface.normal) * 10.0 - 9.0);
        sum += textureLoad(traced, other, 0) * weight;
        total += weight;
    }
    return sum / total;
}

fn correction(pixel: vec2<i32>) -> vec3<f32> {
    let own_depth = textureLoad(depth, pixel, 0).r;
    let fade = saturate((max_roughness - textureLoad(orm, pixel, 0).g + 1e-3) / (0.25 * max_roughness + 1e-3));
    if own_depth == 0.0 || fade == 0.0 {
        return vec3(0.0);
    }
    let surface = surface_at(pixel, own_depth);
    let rays = shared_rays(pixel, own_depth, surface) * fade;
    if rays.a == 0.0 {
        return vec3(0.0);
    }
    let fallback = surroundings(pixel, own_depth, surface).mirrored;
    return gloss(surface) * (rays.rgb - fallback * rays.a) * exp(-length(surface.position) * frame.haze);
}

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if all(id.xy < frame.size) {
        let light = textureLoad(before, id.xy, 0).rgb + correction(vec2<i32>(id.xy));
        textureStore(lit, id.xy, vec4(max(light, vec3(0.0)), 1.0));
    }
}
