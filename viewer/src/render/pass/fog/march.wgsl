// The light that the fog scatters, once, towards the eye.

@group(0) @binding(1) var<uniform> fog: Fog;
@group(0) @binding(2) var depth: texture_2d<f32>;
@group(0) @binding(3) var<storage> sky_light: SkyLight;
@group(0) @binding(4) var<uniform> lattice: Lattice;
@group(0) @binding(5) var<storage> walls: array<u32>;
@group(0) @binding(6) var<storage> faces: array<Face>;
@group(0) @binding(7) var<storage> cubes: array<vec4<f32>>;
@group(0) @binding(8) var<storage> lights: array<Light>;
// Its mean along the ray, and in alpha the ray's length as a share of the fog's distance.
@group(0) @binding(9) var scattered: texture_storage_2d<rgba16float, write>;

const STEPS = 32u;
// Light from all around changes slowly, and is read in one step of so many.
const AMBIENT_STRIDE = 4u;
const LAMP_STEPS = 6.0;

// Henyey and Greenstein, "Diffuse radiation in the galaxy", 1941.
fn phase(cosine: f32) -> f32 {
    let g = fog.anisotropy;
    return (1.0 - g * g) / (4.0 * PI * pow(1.0 + g * g - 2.0 * g * cosine, 1.5));
}

// Steps grow with distance, and each counts by the light that it takes away.
fn daylight(looking: vec3<f32>, reach: f32, noise: f32) -> vec3<f32> {
    var sunlit = 0.0;
    var around = vec3(0.0);
    var sum = vec3(0.0);
    var before = 1.0;
    for (var step = 0u; step < STEPS; step++) {
        if step % AMBIENT_STRIDE == 0u {
            around = light_in_air(looking * reach * pow((f32(step) + noise * f32(AMBIENT_STRIDE)) / f32(STEPS) + 1e-6, 1.5));
        }
        let shares = pow((f32(step) + vec2(noise + 1e-6, 1.0)) / f32(STEPS), vec2(1.5));
        let after = transmittance(looking, reach * shares.y);
        sunlit += (before - after) * vgeo_shadow_sun_visibility_in_air(looking * reach * shares.x);
        sum += (before - after) * around;
        before = after;
    }
    return sum + sky_light.sun * sunlit * phase(dot(looking, frame.to_sun));
}

// Steps of equal angle as the lamp sees them, which cancels its falloff (Kulla and Fajardo,
// "Importance sampling techniques for path tracing in participating media", 2012).
fn lamplight(light: Light, looking: vec3<f32>, reach: f32, noise: f32) -> vec3<f32> {
    let closest = dot(light.position, looking);
    let gap = max(distance(light.position, looking * closest), 0.01 * light.range);
    let half = sqrt(max(light.range * light.range - gap * gap, 0.0));
    let span = clamp(closest + vec2(-half, half), vec2(0.0), vec2(reach));
    if span.x >= span.y {
        return vec3(0.0);
    }
    let angles = atan((span - closest) / gap);
    var sum = vec3(0.0);
    for (var step = noise; step < LAMP_STEPS; step += 1.0) {
        let angle = mix(angles.x, angles.y, step / LAMP_STEPS);
        let along = closest + gap * tan(angle);
        let point = looking * along;
        let arriving = lamp_irradiance(light, point);
        if brightest(arriving) > 0.0 {
            let seen = density_at(point.y) * transmittance(looking, along) * phase(-sin(angle));
            let lit = vgeo_shadow_light_visibility_in_air(light.shadow, point);
            sum += arriving * (lit * seen * gap / (cos(angle) * cos(angle)));
        }
    }
    return sum * (angles.y - angles.x) / LAMP_STEPS;
}

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if any(id.xy >= textureDimensions(scattered)) {
        return;
    }
    let ray = foggy_ray(chosen_pixel(vec2<i32>(id.xy)));
    let noise = dither(vec2<i32>(id.xy));
    var light = daylight(ray.xyz, ray.w, noise);
    for (var index = 0u; index < frame.light_count; index++) {
        light += lamplight(lights[index], ray.xyz, ray.w, noise);
    }
    let mean = light * fog.color / max(1.0 - transmittance(ray.xyz, ray.w), 1e-6);
    textureStore(scattered, id.xy, vec4(min(mean, vec3(1000.0)), ray.w / fog.distance));
}
