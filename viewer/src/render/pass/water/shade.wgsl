// Lays the water over the picture, for an eye above it, beside it or within it.

@group(0) @binding(1) var<uniform> water: Water;
@group(0) @binding(2) var surface: texture_2d<f32>;
@group(0) @binding(3) var<storage> caustics: array<u32>;
@group(0) @binding(4) var depth: texture_2d<f32>;
@group(0) @binding(5) var albedo: texture_2d<f32>;
@group(0) @binding(6) var normals: texture_2d<f32>;
@group(0) @binding(7) var lit: texture_2d<f32>;
@group(0) @binding(8) var sky_table: texture_2d<f32>;
@group(0) @binding(9) var bilinear: sampler;
@group(0) @binding(10) var<storage> sky_light: SkyLight;
@group(0) @binding(11) var<uniform> lattice: Lattice;
@group(0) @binding(12) var<storage> walls: array<u32>;
@group(0) @binding(13) var<storage> faces: array<Face>;
@group(0) @binding(14) var<storage> cubes: array<vec4<f32>>;
@group(0) @binding(15) var<storage> lights: array<Light>;
@group(0) @binding(16) var result: texture_storage_2d<rgba16float, write>;
// The depth at which the air ends.
@group(0) @binding(17) var air_depth: texture_storage_2d<r32float, write>;

const ROUGHNESS = 0.12;
// The share of the light that it takes that the water scatters.
const MURK = 0.12;
const MURK_STEPS = 6.0;
// The albedo of a bed that the picture does not show.
const UNSEEN_BED = 0.4;
const REFRACTION_STEPS = 10.0;
// The share of the way to an edge that a refracted ray may go. With all of it, the edge would smear.
const ROOM_TO_BEND = 0.55;
// The edge is taken to stand this share of the depth above the water, as a pool's does.
const RIM = 0.25;

fn place_of(position: vec3<f32>) -> vec2<f32> {
    return position.xz - water.corner.xz;
}

fn is_over_water(position: vec3<f32>) -> bool {
    return all(abs(place_of(position) / water.size - 0.5) <= vec2(0.5));
}

fn surface_over(position: vec3<f32>) -> vec4<f32> {
    return textureSampleLevel(surface, bilinear, place_of(position) / water.size, 0.0);
}

fn depth_below(position: vec3<f32>) -> f32 {
    return water.corner.y + surface_over(position).x - position.y;
}

fn seen_position(pixel: vec2<i32>) -> vec3<f32> {
    return pixel_position(pixel, textureLoad(depth, pixel, 0).r);
}

// How far a ray from the eye goes to the surface; negative if it never gets there.
fn to_surface(looking: vec3<f32>) -> f32 {
    let rise = select(-1.0, 1.0, looking.y > 0.0) * max(abs(looking.y), 1e-6);
    var reach = water.corner.y / rise;
    // A ray that grazes the waves would not settle on one.
    for (var step = 0; step < 3; step++) {
        reach = mix(reach, (water.corner.y + surface_over(looking * reach).x) / rise, saturate(abs(rise) * 3.0));
    }
    return reach;
}

// The distances between which a ray from the eye is above the bed and within the sides.
fn span_in_basin(looking: vec3<f32>) -> vec2<f32> {
    let inverse = select(vec3(-1.0), vec3(1.0), looking > vec3(0.0)) / max(abs(looking), vec3(1e-9));
    let low = (water.corner - vec3(0.0, water.depth, 0.0)) * inverse;
    let high = (water.corner + vec3(water.size.x, 1e15, water.size.y)) * inverse;
    return vec2(max(brightest(min(low, high)), 0.0), -brightest(-max(low, high)));
}

// The sun's light under the waves, over that under flat water.
fn focusing(position: vec3<f32>, below: f32) -> f32 {
    let texels = vec2<i32>(water.cells * CAUSTIC_TEXELS);
    let entry = place_of(position) - sun_drift(vec3(0.0, 1.0, 0.0)) * below / water.depth;
    let point = entry / water.size * vec2<f32>(texels) - 0.5;
    var sum = 0.0;
    for (var corner = 0u; corner < 4u; corner++) {
        let texel = floor(point) + vec2(f32(corner & 1u), f32(corner >> 1u));
        let near = 1.0 - abs(point - texel);
        let at = clamp(vec2<i32>(texel), vec2(0), texels - 1);
        sum += f32(caustics[at.y * texels.x + at.x]) * near.x * near.y;
    }
    return mix(1.0, sum / CAUSTIC_ONE, saturate(below / water.depth));
}

// A pixel's light. Under water, the light that falls on it has been focused and tinted.
fn light_at(pixel: vec2<i32>) -> vec3<f32> {
    let light = textureLoad(lit, pixel, 0).rgb;
    let position = seen_position(pixel);
    let below = depth_below(position);
    if below <= 0.0 || below > 2.0 * water.depth || !is_over_water(position) {
        return light;
    }
    let normal = textureLoad(normals, pixel, 0).xyz;
    let sun = sky_light.sun * saturate(dot(normal, frame.to_sun)) * vgeo_shadow_sun_visibility(position, normal);
    let from_sun = min(textureLoad(albedo, pixel, 0).rgb * sun / PI, light);
    return (light + from_sun * (focusing(position, below) - 1.0)) * pow(water.color, vec3(below));
}

// What the water itself looks like along a path, with shafts where the sun reaches it.
fn murk(start: vec3<f32>, path: vec3<f32>, noise: f32) -> vec3<f32> {
    var sunlit = 0.0;
    for (var step = noise; step < MURK_STEPS; step += 1.0) {
        sunlit += vgeo_shadow_sun_visibility_in_air(start + path * step * step / (MURK_STEPS * MURK_STEPS));
    }
    let sun = sky_light.sun * saturate(frame.to_sun.y) * sunlit / MURK_STEPS;
    return MURK * water.color * water.color * (light_in_air(start + path * noise * noise) + sun / PI);
}

fn through_water(light: vec3<f32>, start: vec3<f32>, path: vec3<f32>, noise: f32) -> vec3<f32> {
    return mix(murk(start, path, noise), light, pow(water.color, vec3(length(path))));
}

// The share that is reflected, given the cosine on the side of the air (Schlick's approximation).
fn fresnel(cosine: f32) -> f32 {
    return mix(0.02, 1.0, pow(1.0001 - saturate(cosine), 5.0));
}

// What shows through the surface at a point. The picture lacks what the near edge of the water or of
// the picture hides, so towards those the ray bends less.
fn refracted(pixel: vec2<i32>, point: vec3<f32>, normal: vec3<f32>, noise: f32) -> vec3<f32> {
    let looking = normalize(point);
    let ray = refract(looking, normal, 1.0 / REFRACTIVE_INDEX);
    let drop = max(min(point.y - seen_position(pixel).y, 2.0 * water.depth), water.depth) * 1.1;
    let straight = point + looking * drop / max(-looking.y, 1e-3);
    let bent = point + ray * drop / max(-ray.y, 0.1);
    let start = to_screen(point);
    let rim = min(point.y + RIM * water.depth, point.y / 4.0);
    let over_rim = point * rim / point.y;
    let room = ROOM_TO_BEND * min(
        room_within(water.size, place_of(over_rim), (bent * rim / bent.y - over_rim).xz),
        room_within(vec2<f32>(frame.size), start.xy, to_screen(bent).xy - start.xy),
    );
    let share = tanh(clamp(1.0 / max(room, 1e-6), 1e-3, 10.0)) * min(room, 1e3);
    let path = mix(to_screen(straight), to_screen(bent), share) - start;

    var found = pixel;
    var span = vec2(0.0, 1.0);
    var is_halving = false;
    for (var step = 0.0; step < REFRACTION_STEPS + 4.0; step += 1.0) {
        let now = select(min((step + noise) / REFRACTION_STEPS, 1.0), (span.x + span.y) / 2.0, is_halving);
        let screen = start + path * now;
        let other = clamp_pixel(vec2<i32>(screen.xy));
        let is_wet = seen_position(other).y < point.y;
        let is_past = is_wet && screen.z < seen_depth(screen);
        span = select(vec2(now, span.y), vec2(span.x, now), is_past);
        is_halving |= is_past;
        found = select(found, other, is_wet && is_past == is_halving);
    }
    let end = seen_position(found);
    let wet = min(clamp(point.y - end.y, 0.0, 1e3 * water.depth) / max(-ray.y, 0.1), distance(point, end));
    return through_water(light_at(found), point, ray * wet, noise);
}

// What a ray into the air meets: the picture, or else the probes and the sky.
fn from_air(point: vec3<f32>, ray: vec3<f32>, noise: f32) -> vec3<f32> {
    let around = probed(point, normalize(ray - normalize(point) + vec3(0.0, 1e-4, 0.0)), 0.0);
    let hit = trace_ray(point, ray, noise);
    return mix(mix(clouded_sky(ray), around.mirrored, around.share), hit.rgb, hit.a);
}

fn glints(point: vec3<f32>, normal: vec3<f32>) -> vec3<f32> {
    let film = Surface(point, normal, -normalize(point), vec3(0.0), vec3(0.02), ROUGHNESS);
    var sum = reflected(film, frame.to_sun) * sky_light.sun * vgeo_shadow_sun_visibility_in_air(point);
    for (var index = 0u; index < frame.light_count; index++) {
        let light = lights[index];
        if distance(light.position, point) < light.range {
            let arriving = lamp_irradiance(light, point) * vgeo_shadow_light_visibility_in_air(light.shadow, point);
            sum += reflected(film, normalize(light.position - point + 1e-12)) * arriving;
        }
    }
    return sum;
}

fn from_above(pixel: vec2<i32>, point: vec3<f32>, noise: f32) -> vec3<f32> {
    let normal = water_normal(surface_over(point));
    let looking = normalize(point);
    let ray = reflect(looking, normal);
    let mirrored = from_air(point, vec3(ray.x, abs(ray.y), ray.z), noise);
    return mix(refracted(pixel, point, normal, noise), mirrored, fresnel(-dot(looking, normal))) + glints(point, normal);
}

// The sky shows within Snell's window; outside it the surface is a mirror.
fn from_below(point: vec3<f32>, noise: f32) -> vec3<f32> {
    let normal = water_normal(surface_over(point));
    let looking = normalize(point);
    let down = reflect(looking, normal);
    let hit = trace_ray(point, down, noise);
    let path = down * water.depth / max(-down.y, 0.1);
    let bed = mix(UNSEEN_BED * light_in_air(point), hit.rgb, hit.a) * pow(water.color, vec3(water.depth));
    let mirrored = through_water(bed, point, path, noise);
    let out = refract(looking, -normal, REFRACTIVE_INDEX);
    if all(out == vec3(0.0)) {
        return mirrored;
    }
    let sun = (background(out) - clouded_sky(out)) * vgeo_shadow_sun_visibility_in_air(point);
    return mix(from_air(point, out, noise) + sun, mirrored, fresnel(dot(out, normal)));
}

// The light, and in w how far the ray goes through air.
fn shade(pixel: vec2<i32>, position: vec3<f32>) -> vec4<f32> {
    let dry = vec4(textureLoad(lit, pixel, 0).rgb, length(position));
    let looking = normalize(position);
    let span = min(span_in_basin(looking), vec2(dry.w));
    if span.x >= span.y {
        return dry;
    }
    let noise = dither(pixel);
    let reach = to_surface(looking);
    let meets_surface = span.x <= reach && reach <= span.y;
    let entry = looking * span.x;
    if depth_below(entry) <= 0.0 {
        if meets_surface && looking.y < 0.0 {
            return vec4(from_above(pixel, looking * reach, noise), reach);
        }
        return dry;
    }
    if meets_surface && looking.y > 0.0 {
        return vec4(through_water(from_below(looking * reach, noise), entry, looking * (reach - span.x), noise), span.x);
    }
    return vec4(through_water(light_at(pixel), entry, looking * (span.y - span.x), noise), span.x);
}

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if all(id.xy < frame.size) {
        let pixel = vec2<i32>(id.xy);
        let seen = shade(pixel, seen_position(pixel));
        textureStore(result, pixel, vec4(min(seen.rgb, vec3(1000.0)), 1.0));
        textureStore(air_depth, pixel, vec4(frame.near * length(pixel_ray(vec2<f32>(pixel))) / max(seen.w, frame.near)));
    }
}
