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

fn lattice_value(cell: vec2<i32>) -> f32 {
    let mixed = (bitcast<u32>(cell.x) * 0x8da6b343u) ^ (bitcast<u32>(cell.y) * 0xd8163841u);
    return f32(((mixed ^ (mixed >> 15u)) * 0x2c1b3c6du) >> 8u) / 16777216.0;
}

// The opacity of a thin layer of cloud, which shows in the background and casts no light.
fn cirrus(direction: vec3<f32>) -> f32 {
    if direction.y <= 0.0 {
        return 0.0;
    }
    var point = direction.xz / (direction.y + 0.12) * vec2(0.9, 1.5) + 3.0;
    var density = 0.0;
    for (var weight = 0.5; weight > 0.02; weight *= 0.55) {
        let cell = vec2<i32>(floor(point));
        let t = smoothstep(vec2(0.0), vec2(1.0), fract(point));
        let low = mix(lattice_value(cell), lattice_value(cell + vec2(1, 0)), t.x);
        let high = mix(lattice_value(cell + vec2(0, 1)), lattice_value(cell + 1), t.x);
        density += weight * mix(low, high, t.y);
        point = mat2x2(1.7, 1.1, -1.1, 1.7) * point;
    }
    return 0.8 * smoothstep(0.52, 0.92, density) * smoothstep(0.0, 0.15, direction.y);
}
