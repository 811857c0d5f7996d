// Deferred Cook-Torrance lighting from the sun, the sky and the lamps of each tile.

struct Light {
    position: vec3<f32>,
    range: f32,
    intensity: vec3<f32>,
    // Of a spot's half angle; -2 for a point light.
    cosine: f32,
    direction: vec3<f32>,
}

struct Surface {
    position: vec3<f32>,
    normal: vec3<f32>,
    to_eye: vec3<f32>,
    diffuse: vec3<f32>,
    specular: vec3<f32>,
    roughness: f32,
}

@group(0) @binding(1) var depth: texture_2d<f32>;
@group(0) @binding(2) var albedo: texture_2d<f32>;
@group(0) @binding(3) var normals: texture_2d<f32>;
@group(0) @binding(4) var orm: texture_2d<f32>;
@group(0) @binding(5) var emissive: texture_2d<f32>;
@group(0) @binding(6) var occlusion: texture_2d<f32>;
@group(0) @binding(7) var<uniform> cascades: Cascades;
@group(0) @binding(8) var shadows: texture_2d<f32>;
@group(0) @binding(9) var mesh_shadows: texture_depth_2d;
@group(0) @binding(10) var sky_table: texture_2d<f32>;
@group(0) @binding(11) var bilinear: sampler;
@group(0) @binding(12) var<storage> sky_light: SkyLight;
@group(0) @binding(13) var<storage> lights: array<Light>;
@group(0) @binding(14) var lit: texture_storage_2d<rgba16float, write>;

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

// GGX with height-correlated Smith visibility and Schlick's Fresnel, times the cosine.
fn reflected(surface: Surface, to_light: vec3<f32>) -> vec3<f32> {
    let halfway = normalize(to_light + surface.to_eye);
    let lit = saturate(dot(surface.normal, to_light));
    let seen = max(dot(surface.normal, surface.to_eye), 1e-3);
    let aligned = saturate(dot(surface.normal, halfway));
    let alpha2 = pow(surface.roughness, 4.0);
    let spread = aligned * aligned * (alpha2 - 1.0) + 1.0;
    let visibility = 0.5 / (lit * sqrt(mix(seen * seen, 1.0, alpha2)) + seen * sqrt(mix(lit * lit, 1.0, alpha2)));
    let fresnel = mix(surface.specular, vec3(1.0), pow(1.0001 - saturate(dot(halfway, to_light)), 5.0));
    return (surface.diffuse * (1.0 - fresnel) + fresnel * visibility * alpha2 / (spread * spread)) * lit / PI;
}

fn lamplight(surface: Surface, light: Light) -> vec3<f32> {
    let offset = light.position - surface.position;
    let squared = max(dot(offset, offset), 1e-6 * light.range * light.range);
    let to_light = offset * inverseSqrt(squared);
    let window = saturate(1.0 - pow(squared / (light.range * light.range), 2.0));
    let cone = saturate((dot(-to_light, light.direction) - light.cosine) / (0.3 * (1.0 - light.cosine)));
    return reflected(surface, to_light) * light.intensity * (window * window * cone * cone / squared);
}

fn sky(direction: vec3<f32>) -> vec3<f32> {
    return textureSampleLevel(sky_table, bilinear, sky_uv(direction), 0.0).rgb;
}

fn ambient(direction: vec3<f32>) -> vec3<f32> {
    let side = select(vec3(3u, 4u, 5u), vec3(0u, 1u, 2u), direction > vec3(0.0));
    let sides = mat3x3(sky_light.ambient[side.x], sky_light.ambient[side.y], sky_light.ambient[side.z]);
    return sides * (direction * direction);
}

// The mean over the neighbours at about the same depth.
fn smooth_occlusion(pixel: vec2<i32>, own_depth: f32) -> vec4<f32> {
    var sum = vec4(0.0);
    var total = 0.0;
    for (var index = 0; index < 9; index++) {
        let other = clamp_pixel(pixel + vec2(index % 3, index / 3) - 1);
        let weight = saturate(1.0 - abs(textureLoad(depth, other, 0).r / own_depth - 1.0) * 50.0);
        sum += textureLoad(occlusion, other, 0) * weight;
        total += weight;
    }
    return sum / total;
}

// With the fit to the split sum from Karis, "Physically based shading on mobile", 2014.
fn skylight(surface: Surface, bounce: vec3<f32>, open: f32) -> vec3<f32> {
    let fit = surface.roughness * vec4(-1.0, -0.0275, -0.572, 0.022) + vec4(1.0, 0.0425, 1.04, -0.04);
    let edge = min(fit.x * fit.x, exp2(-9.28 * saturate(dot(surface.normal, surface.to_eye)))) * fit.x + fit.y;
    let gloss = surface.specular * (fit.z - 1.04 * edge) + (fit.w + 1.04 * edge);
    let mirrored = reflect(-surface.to_eye, surface.normal);
    let reflection = mix(sky(mirrored), ambient(mirrored), saturate(surface.roughness * 1.5));
    return surface.diffuse * (ambient(surface.normal) * open + bounce) + gloss * (reflection * open + bounce);
}

fn shade(pixel: vec2<i32>, own_depth: f32) -> vec3<f32> {
    let position = pixel_position(pixel, own_depth);
    let color = textureLoad(albedo, pixel, 0).rgb;
    let finish = textureLoad(orm, pixel, 0).rgb;
    let surface = Surface(
        position,
        normalize(textureLoad(normals, pixel, 0).xyz + 1e-6),
        -normalize(position),
        color * (1.0 - finish.b),
        mix(vec3(0.04), color, finish.b),
        max(finish.g, 0.08),
    );
    let around = smooth_occlusion(pixel, own_depth);
    var light = skylight(surface, around.rgb, around.a * finish.r);
    if dot(surface.normal, frame.to_sun) > 0.0 {
        light += reflected(surface, frame.to_sun) * sky_light.sun * sun_visibility(position, surface.normal, dither(pixel));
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

fn background(pixel: vec2<i32>) -> vec3<f32> {
    let direction = normalize(pixel_ray(vec2<f32>(pixel)));
    let cloud = sky_light.sun * 0.2 + sky_light.ambient[1];
    let clouded = mix(sky(direction), cloud, cirrus(direction));
    return clouded + sky_light.sun * 20.0 * smoothstep(0.9999, 0.99995, dot(direction, frame.to_sun));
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
        light = background(pixel);
    }
    textureStore(lit, pixel, vec4(min(light, vec3(1000.0)), 1.0));
}
