// What a cascade's probe holds for one direction. Directions tile the sides of a cube.

struct Interval {
    radiance: vec3<f32>,
    // The share of its rays that end in the sky.
    sky: f32,
    // The share that no wall stopped before the interval began. The rest says nothing.
    valid: f32,
}

fn pack_interval(interval: Interval) -> vec2<u32> {
    let shares = pack4x8unorm(vec4(0.0, 0.0, interval.sky, interval.valid));
    return vec2(pack2x16float(interval.radiance.rg), pack2x16float(vec2(interval.radiance.b, 0.0)) | shares);
}

fn unpack_interval(words: vec2<u32>) -> Interval {
    let shares = unpack4x8unorm(words.y);
    return Interval(vec3(unpack2x16float(words.x), unpack2x16float(words.y & 0xffffu).x), shares.z, shares.w);
}

// The direction through a tile, of `edge` by `edge` equal angles, and in w its relative solid angle.
fn tile_direction(side: u32, tile: vec2<u32>, edge: u32) -> vec4<f32> {
    let across = tan(((vec2<f32>(tile) + 0.5) / f32(edge) - 0.5) * PI / 2.0);
    let axis = side_axis(side);
    let stretch = 1.0 + across * across;
    let scale = inverseSqrt(1.0 + dot(across, across));
    return vec4(axis + axis.yzx * across.x + axis.zxy * across.y, stretch.x * stretch.y * scale * scale) * scale;
}
