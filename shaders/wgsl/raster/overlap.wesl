// Sums overdraw by tile, and classifies the tiles.

import package::gpu::stage::stage;
import package::view::camera::view;
import package::view::overdraw::{OVERLAP_TILE, TILE_DENSE, TILE_SUM_SHIFT, TILE_TRACED, is_surveyed, tile_index};

var<storage, read_write> overdraw: array<u32>;

// Mean layers at which a tile becomes dense, and below which it stops being so.
const DENSE_FROM = 8u;
const DENSE_UNTIL = 6u;

// The round is the band that a survey has counted, or 0 for a view that traces nothing.
@compute @workgroup_size(8, 8)
fn classify_tiles(@builtin(global_invocation_id) tile: vec3<u32>) {
    let first = tile.xy * OVERLAP_TILE;
    if any(first >= view.size) || (stage.round != 0u && !is_surveyed(tile.xy, stage.round)) {
        return;
    }
    let end = min(first + OVERLAP_TILE, view.size);
    var sum = 0u;
    for (var y = first.y; y < end.y; y++) {
        for (var x = first.x; x < end.x; x++) {
            sum += overdraw[y * view.size.x + x];
        }
    }
    // Scaled to a whole tile, for those that the view's edge cuts.
    sum = u32(f32(sum) * f32(OVERLAP_TILE * OVERLAP_TILE) / f32((end.x - first.x) * (end.y - first.y)));
    let at = tile_index(tile.xy);
    let layers = select(DENSE_FROM, DENSE_UNTIL, (overdraw[at] & TILE_DENSE) != 0u);
    let is_dense = sum >= layers * OVERLAP_TILE * OVERLAP_TILE;
    let traced = select(0u, overdraw[at] & TILE_TRACED, stage.round != 0u);
    overdraw[at] = (sum << TILE_SUM_SHIFT) | traced | (u32(is_dense) * TILE_DENSE);
}
