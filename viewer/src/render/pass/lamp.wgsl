// A point or spot light.

struct Light {
    position: vec3<f32>,
    range: f32,
    intensity: vec3<f32>,
    // Of a spot's half angle; -2 for a point light.
    cosine: f32,
    direction: vec3<f32>,
    // Its index among the lights that cast shadows. Past their end, it casts none.
    shadow: u32,
}

// What falls on a surface at `position` that faces the light, with nothing in the way.
fn lamp_irradiance(light: Light, position: vec3<f32>) -> vec3<f32> {
    let offset = position - light.position;
    let squared = max(dot(offset, offset), 1e-6 * light.range * light.range);
    let window = saturate(1.0 - pow(squared / (light.range * light.range), 2.0));
    let cone = saturate((dot(offset, light.direction) * inverseSqrt(squared) - light.cosine) / (0.3 * (1.0 - light.cosine)));
    return light.intensity * (window * window * cone * cone / squared);
}
