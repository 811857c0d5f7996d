// The sky's table and the light that it casts.

struct SkyLight {
    // Irradiance from the sun, after the atmosphere.
    sun: vec3<f32>,
    // Mean radiance over a cosine lobe about +X, +Y, +Z, -X, -Y and -Z.
    ambient: array<vec3<f32>, 6>,
}

// u is the angle from the sun's azimuth; v is the elevation, with more rows near the horizon.
fn sky_uv(direction: vec3<f32>) -> vec2<f32> {
    let level = normalize(direction.xz + 1e-6);
    let turn = acos(clamp(dot(level, normalize(frame.to_sun.xz + 1e-6)), -1.0, 1.0));
    return vec2(turn / PI, 0.5 + 0.5 * sign(direction.y) * sqrt(abs(direction.y)));
}

fn sky_direction(uv: vec2<f32>) -> vec3<f32> {
    let y = (2.0 * uv.y - 1.0) * abs(2.0 * uv.y - 1.0);
    let sunward = normalize(frame.to_sun.xz + 1e-6);
    let level = sunward * cos(uv.x * PI) + vec2(-sunward.y, sunward.x) * sin(uv.x * PI);
    return vec3(level.x, 0.0, level.y) * sqrt(1.0 - y * y) + vec3(0.0, y, 0.0);
}
