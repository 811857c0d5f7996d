// Light scattered towards the observer, for each direction of the table.

@group(0) @binding(1) var table: texture_storage_2d<rgba16float, write>;

// Stands in for the second and later orders of scattering, as light from all sides.
const MULTIPLE_SCATTERING = 0.11;
const GROUND_ALBEDO = vec3(0.11, 0.11, 0.115);

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let looking = sky_direction((vec2<f32>(id.xy) + 0.5) / vec2<f32>(textureDimensions(table)));
    let direction = normalize(vec3(looking.x, max(looking.y, 0.02), looking.z));
    let cosine = dot(direction, frame.to_sun);
    let rayleigh = 3.0 / (16.0 * PI) * (1.0 + cosine * cosine);
    let mie = 0.36 / (4.0 * PI * pow(1.64 - 1.6 * cosine, 1.5));

    let path = distance_to_space(OBSERVER, direction);
    var radiance = vec3(0.0);
    var transmittance = vec3(1.0);
    for (var step = 0.5; step < 24.0; step += 1.0) {
        let t = step / 24.0;
        let point = OBSERVER + direction * path * t * t;
        let density = densities(point);
        let scattered = RAYLEIGH * density.x * (rayleigh + MULTIPLE_SCATTERING)
            + MIE * density.y * (mie + MULTIPLE_SCATTERING);
        let loss = extinction(density) + 1e-9;
        let through = exp(-loss * path * t / 12.0);
        radiance += transmittance * sunlight(point) * scattered * (1.0 - through) / loss;
        transmittance *= through;
    }
    let ground = GROUND_ALBEDO * (sunlight(OBSERVER) * max(frame.to_sun.y, 0.0) / PI + radiance * 0.3);
    textureStore(table, id.xy, vec4(mix(radiance, ground, 1.0 - exp(min(looking.y, 0.0) * 12.0)), 1.0));
}
