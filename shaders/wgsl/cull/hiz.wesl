// Reduces depth to a pyramid of farthest depths, five levels a dispatch.

import package::cull::occluder::occluder_depth;
import package::gpu::stage::stage;
import package::view::camera::view;
import package::view::visibility::visible_depth;

var<storage, read_write> hiz: array<f32>;

const HIZ_ROUND_LEVELS = 5u;

var<workgroup> block: array<f32, 256>;

fn store_texel(level: u32, texel: vec2<u32>, depth: f32) {
    let texels = view.hiz_levels[level];
    if all(texel < texels.yz) {
        hiz[texels.x + texel.y * texels.y + texel.x] = depth;
    }
}

fn source_texel(texel: vec2<u32>) -> f32 {
    let texels = view.hiz_levels[stage.round * HIZ_ROUND_LEVELS];
    if any(texel >= texels.yz) {
        return 1.0;
    }
    if stage.round > 0u {
        return hiz[texels.x + texel.y * texels.y + texel.x];
    }
    let depth = max(visible_depth(texel), occluder_depth(texel));
    store_texel(0u, texel, depth);
    return depth;
}

@compute @workgroup_size(16, 16)
fn reduce_depth(
    @builtin(global_invocation_id) thread: vec3<u32>,
    @builtin(local_invocation_id) local: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let corner = 2u * thread.xy;
    var depth = min(
        min(source_texel(corner), source_texel(corner + vec2(1u, 0u))),
        min(source_texel(corner + vec2(0u, 1u)), source_texel(corner + vec2(1u, 1u))),
    );
    let first_level = stage.round * HIZ_ROUND_LEVELS + 1u;
    store_texel(first_level, thread.xy, depth);
    block[lane] = depth;
    for (var level = 1u; level < HIZ_ROUND_LEVELS; level++) {
        workgroupBarrier();
        let reach = 1u << (level - 1u);
        if ((local.x | local.y) & (2u * reach - 1u)) == 0u {
            depth = min(min(depth, block[lane + reach]), min(block[lane + 16u * reach], block[lane + 17u * reach]));
            block[lane] = depth;
            store_texel(first_level + level, thread.xy >> vec2(level), depth);
        }
    }
}
