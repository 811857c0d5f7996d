// Deferred Cook-Torrance lighting from the sun, the sky and the lamps of each tile.

@group(0) @binding(1) var depth: texture_2d<f32>;
@group(0) @binding(2) var albedo: texture_2d<f32>;
@group(0) @binding(3) var normals: texture_2d<f32>;
@group(0) @binding(4) var orm: texture_2d<f32>;
@group(0) @binding(5) var emissive: texture_2d<f32>;
@group(0) @binding(6) var occlusion: texture_2d<f32>;
// The shadows are at 7.
@group(0) @binding(8) var sky_table: texture_2d<f32>;
@group(0) @binding(9) var bilinear: sampler;
@group(0) @binding(10) var<storage> sky_light: SkyLight;
@group(0) @binding(11) var<storage> lights: array<Light>;
@group(0) @binding(12) var lit: texture_storage_2d<rgba16float, write>;
@group(0) @binding(13) var probed_diffuse: texture_2d<f32>;
@group(0) @binding(14) var probed_mirrored: texture_2d<f32>;

// The bits of the tile's nearest depth, and the inverted bits of its farthest.
var<workgroup> tile_depths: array<atomic<u32>, 2>;
// A bit a light keeps their order, and so their sum, the same in every run.
var<workgroup> tile_lights: array<atomic<u32>, MAX_LIGHTS / 32u>;

fn cull_lights(tile: vec2<u32>, thread: u32, own_depth: f32) {
    if own_depth > 0.0 {
        atomicMax(&tile_depths[0], bitcast<u32>(own_depth));
        atomicMax(&tile_depths[1], ~bitcast<u32>(own_depth));
    }
    workgroupBarrier();
    let nearest = bitcast<f32>(atomicLoad(&tile_depths[0]));
    if nearest > 0.0 && thread < frame.light_count {
        let farthest = bitcast<f32>(~atomicLoad(&tile_depths[1]));
        var low = vec3(3e38);
        var high = vec3(-3e38);
        for (var corner = 0u; corner < 8u; corner++) {
            let pixel = (tile + vec2(corner & 1u, (corner >> 1u) & 1u)) * TILE;
            let point = pixel_position(vec2<i32>(pixel), select(nearest, farthest, corner >= 4u));
            low = min(low, point);
            high = max(high, point);
        }
        for (var index = thread; index < frame.light_count; index += TILE * TILE) {
            let light = lights[index];
            if distance(clamp(light.position, low, high), light.position) < light.range {
                atomicOr(&tile_lights[index / 32u], 1u << (index % 32u));
            }
        }
    }
    workgroupBarrier();
}

fn lamplight(surface: Surface, light: Light) -> vec3<f32> {
    let to_light = normalize(light.position - surface.position + 1e-12);
    let unshadowed = reflected(surface, to_light) * lamp_irradiance(light, surface.position);
    if all(unshadowed == vec3(0.0)) {
        return unshadowed;
    }
    return unshadowed * vgeo_shadow_light_visibility(light.shadow, surface.position, surface.normal);
}

fn shade(pixel: vec2<i32>, own_depth: f32) -> vec3<f32> {
    let surface = surface_at(pixel, own_depth);
    let position = surface.position;
    let around = surroundings(pixel, own_depth, surface);
    var light = surface.diffuse * around.diffuse + gloss(surface) * around.mirrored;
    if dot(surface.normal, frame.to_sun) > 0.0 {
        light += reflected(surface, frame.to_sun) * sky_light.sun * vgeo_shadow_sun_visibility(position, surface.normal);
    }
    for (var word = 0u; word * 32u < frame.light_count; word++) {
        for (var bits = atomicLoad(&tile_lights[word]); bits != 0u; bits &= bits - 1u) {
            light += lamplight(surface, lights[word * 32u + firstTrailingBit(bits)]);
        }
    }
    light += textureLoad(emissive, pixel, 0).rgb;
    let horizon = sky(normalize(vec3(position.x, 0.0, position.z) + 1e-9));
    return mix(horizon, light, exp(-length(position) * frame.haze));
}

@compute @workgroup_size(TILE, TILE)
fn main(
    @builtin(global_invocation_id) id: vec3<u32>,
    @builtin(workgroup_id) tile: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let pixel = clamp_pixel(vec2<i32>(id.xy));
    let own_depth = textureLoad(depth, pixel, 0).r;
    cull_lights(tile.xy, thread, own_depth);
    if any(id.xy >= frame.size) {
        return;
    }
    var light: vec3<f32>;
    if own_depth > 0.0 {
        light = shade(pixel, own_depth);
    } else {
        light = background(normalize(pixel_ray(vec2<f32>(pixel))));
    }
    textureStore(lit, pixel, vec4(min(light, vec3(1000.0)), 1.0));
}
