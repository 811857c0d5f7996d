// Keeps the rasterizers out of the traced tiles, and afterwards puts the rays' hits there.
//
// A traced tile is *sealed* with the depth of the rays' `near`. To occlusion culling that is a wall, so
// nothing that lies wholly behind sealed tiles is drawn, and no other pass need know of rays.

import package::gpu::stage::stage;
import package::raster::output::overdraw;
import package::rays::hit::ray_frame;
import package::rays::primary::depth_along_ray;
import package::view::camera::{is_in_view, view};
import package::view::lists::{LIST_BATCHES, TRACED_TILES, item_index};
import package::view::overdraw::{OVERLAP_TILE, TILE_BARRED, TILE_DENSE, TILE_FAILED, TILE_TRACED, is_surveyed, tile_index};
import package::view::work::{store_item, work};

var<storage, read_write> visibility: array<vec2<u32>>;
var traced_pixels: texture_2d_array<u32>;

// Keeps a seal behind the depth from which raster's pixels stay, however two kernels round that.
const SEAL_MARGIN = 0.999;

var<workgroup> is_tile_traced: bool;

// A tile stops being traced at once, but starts only in a survey, so it cannot flicker.
fn decide_tile(tile: vec2<u32>) -> bool {
    let state = atomicLoad(&overdraw[tile_index(tile)]);
    let is_fit = (state & (TILE_DENSE | TILE_BARRED | TILE_FAILED)) == TILE_DENSE;
    let is_traced = is_fit && ((state & TILE_TRACED) != 0u || stage.round != 0u);
    let rest = state & ~(TILE_TRACED | TILE_BARRED | TILE_FAILED);
    atomicStore(&overdraw[tile_index(tile)], rest | (u32(is_traced) * TILE_TRACED));
    return is_traced;
}

@compute @workgroup_size(OVERLAP_TILE, OVERLAP_TILE)
fn seal_tiles(
    @builtin(workgroup_id) tile: vec3<u32>,
    @builtin(global_invocation_id) thread: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    if lane == 0u {
        is_tile_traced = decide_tile(tile.xy);
    }
    let pixel = thread.xy;
    if !workgroupUniformLoad(&is_tile_traced) || !is_in_view(pixel) {
        return;
    }
    var depth = SEAL_MARGIN * depth_along_ray(pixel, ray_frame.near);
    // With its true depth, the rasterizers draw in it what they would without rays, and count that.
    if is_surveyed(tile.xy, stage.round) {
        depth = min(depth, bitcast<f32>(textureLoad(traced_pixels, pixel, 1, 0).y));
    }
    visibility[pixel.y * view.size.x + pixel.x] = vec2(0u, bitcast<u32>(depth));
}

@compute @workgroup_size(OVERLAP_TILE, OVERLAP_TILE)
fn resolve_tiles(
    @builtin(workgroup_id) tile: vec3<u32>,
    @builtin(global_invocation_id) thread: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let pixel = thread.xy;
    if (atomicLoad(&overdraw[tile_index(tile.xy)]) & TILE_TRACED) == 0u || !is_in_view(pixel) {
        return;
    }
    if lane == 0u {
        atomicAdd(&work.counters[TRACED_TILES], 1u);
    }
    let index = pixel.y * view.size.x + pixel.x;
    if bitcast<f32>(visibility[index].y) > depth_along_ray(pixel, ray_frame.near) {
        return;
    }
    // Each pixel gets a slot where the queues were, which have done their work.
    let slot = item_index(LIST_BATCHES, index);
    let hit = textureLoad(traced_pixels, pixel, 1, 0).xy;
    store_item(slot, textureLoad(traced_pixels, pixel, 0, 0).xy);
    visibility[index] = select(vec2((slot << 7u) | hit.x, hit.y), vec2(0u), hit.y == 0u);
}
