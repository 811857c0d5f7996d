// Sums the first cascade's directions into each probe's ambient cube.

@group(0) @binding(0) var<uniform> lattice: Lattice;
@group(0) @binding(1) var<storage> intervals: array<vec2<u32>>;
@group(0) @binding(2) var<storage, read_write> cubes: array<vec4<f32>>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= 6u || place_in(lattice.count, id.y).z >= lattice.count.z {
        return;
    }
    var sum = vec4(0.0);
    var total = 0.0;
    for (var index = 0u; index < 24u; index++) {
        let direction = tile_direction(index / 4u, vec2(index & 1u, (index >> 1u) & 1u), 2u);
        let weight = max(dot(direction.xyz, side_axis(id.x)), 0.0);
        let interval = unpack_interval(intervals[id.y * 24u + index]);
        sum += vec4(interval.radiance, interval.sky) * weight;
        total += weight;
    }
    cubes[id.y * 6u + id.x] = sum / total;
}
