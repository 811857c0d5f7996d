// A counting sort of the pixels that host shaders own.

import package::shade::bins::{BIN_GROUP_PIXELS, BIN_ROW_GROUPS, SHADERS, bin_texel};
import package::shade::pixels::host_shader_of;
import package::shade::settings::settings;
import package::view::camera::is_in_view;
import package::view::visibility::{visible_at, visible_depth};

struct BinCounters {
    // Zero between sorts.
    counts: array<atomic<u32>, SHADERS>,
    cursors: array<atomic<u32>, SHADERS>,
    dispatches: array<vec4<u32>, SHADERS>,
}

var<storage, read_write> bin_counters: BinCounters;
var sorted_pixels: texture_storage_2d<r32uint, write>;

// One thread of a workgroup looks after each shader, so global atomics are few.
var<workgroup> tile_counts: array<atomic<u32>, SHADERS>;
var<workgroup> tile_starts: array<u32, SHADERS>;

// The pixel's shader, and its rank among that shader's pixels in the workgroup.
fn rank_in_tile(pixel: vec2<u32>) -> vec2<u32> {
    if !is_in_view(pixel) || visible_depth(pixel) == 0.0 {
        return vec2(0u);
    }
    let shader = host_shader_of(visible_at(pixel));
    if shader == 0u {
        return vec2(0u);
    }
    return vec2(shader, atomicAdd(&tile_counts[shader], 1u));
}

@compute @workgroup_size(16, 16)
fn count_pixels(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) shader: u32) {
    _ = rank_in_tile(id.xy);
    workgroupBarrier();
    let count = atomicLoad(&tile_counts[shader]);
    if count != 0u {
        atomicAdd(&bin_counters.counts[shader], count);
    }
}

@compute @workgroup_size(SHADERS)
fn place_bins(@builtin(local_invocation_index) shader: u32) {
    let count = atomicExchange(&bin_counters.counts[shader], 0u);
    tile_starts[shader] = count;
    workgroupBarrier();
    var start = 2u * SHADERS;
    for (var earlier = 1u; earlier < min(shader, settings.host_shaders); earlier++) {
        start += tile_starts[earlier];
    }
    atomicStore(&bin_counters.cursors[shader], start);
    textureStore(sorted_pixels, bin_texel(shader), vec4(start));
    textureStore(sorted_pixels, bin_texel(SHADERS + shader), vec4(count));
    let groups = (count + BIN_GROUP_PIXELS - 1u) / BIN_GROUP_PIXELS;
    bin_counters.dispatches[shader] = vec4(min(groups, BIN_ROW_GROUPS), (groups + BIN_ROW_GROUPS - 1u) / BIN_ROW_GROUPS, 1u, 0u);
}

@compute @workgroup_size(16, 16)
fn scatter_pixels(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) shader: u32) {
    let own = rank_in_tile(id.xy);
    workgroupBarrier();
    let count = atomicLoad(&tile_counts[shader]);
    if count != 0u {
        tile_starts[shader] = atomicAdd(&bin_counters.cursors[shader], count);
    }
    workgroupBarrier();
    if own.x != 0u {
        textureStore(sorted_pixels, bin_texel(tile_starts[own.x] + own.y), vec4(id.x | (id.y << 16u)));
    }
}
