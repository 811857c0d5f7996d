// The sun and the sky for a bake: rows of equal area from the nadir up, which turn from +X to +Z.

@group(0) @binding(1) var sky_table: texture_2d<f32>;
@group(0) @binding(2) var bilinear: sampler;
@group(0) @binding(3) var<storage> sky_light: SkyLight;
@group(0) @binding(4) var<storage, read_write> samples: array<vec3<f32>>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) tiles: vec3<u32>) {
    let side = tiles.x * TILE;
    let share = (vec2<f32>(id.xy) + 0.5) / f32(side);
    let y = share.y * 2.0 - 1.0;
    let level = vec2(cos(share.x * 2.0 * PI), sin(share.x * 2.0 * PI)) * sqrt(1.0 - y * y);
    samples[1u + id.y * side + id.x] = sky(vec3(level.x, y, level.y));
    if all(id.xy == vec2(0u)) {
        samples[0] = sky_light.sun;
    }
}
