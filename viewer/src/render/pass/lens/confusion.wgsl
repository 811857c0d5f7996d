// Each pixel's circle of confusion, whose radius is negative before the plane of focus.

@group(0) @binding(1) var<uniform> lens: Lens;
@group(0) @binding(2) var depth: texture_2d<f32>;
@group(0) @binding(3) var lit: texture_2d<f32>;
// Light, and the radius in alpha.
@group(0) @binding(4) var sharp: texture_storage_2d<rgba16float, write>;
// The largest radius before the plane of focus.
@group(0) @binding(5) var tiles: texture_storage_2d<r32float, write>;

var<workgroup> largest: atomic<u32>;

@compute @workgroup_size(TILE, TILE)
fn main(
    @builtin(global_invocation_id) id: vec3<u32>,
    @builtin(workgroup_id) tile: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    if all(id.xy < frame.size) {
        let nearness = lens.focus_distance * textureLoad(depth, id.xy, 0).r / frame.near;
        let radius = clamp(lens.blur * (1.0 - nearness), -lens.max_blur, lens.max_blur);
        textureStore(sharp, id.xy, vec4(textureLoad(lit, id.xy, 0).rgb, radius));
        if radius < 0.0 {
            atomicMax(&largest, bitcast<u32>(-radius));
        }
    }
    workgroupBarrier();
    if thread == 0u {
        textureStore(tiles, tile.xy, vec4(bitcast<f32>(atomicLoad(&largest))));
    }
}
