// Sums overdraw by tile, and classifies the tiles.

import package::view::camera::view;
import package::view::overdraw::OVERLAP_TILE;

var<storage, read_write> overdraw: array<u32>;

// Mean layers at which a tile becomes dense, and below which it stops being so.
const DENSE_FROM = 8u;
const DENSE_UNTIL = 6u;

@compute @workgroup_size(8, 8)
fn classify_tiles(@builtin(global_invocation_id) tile: vec3<u32>) {
    let first = tile.xy * OVERLAP_TILE;
    if any(first >= view.size) {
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
    let columns = (view.size.x + OVERLAP_TILE - 1u) / OVERLAP_TILE;
    let at = view.size.x * view.size.y + tile.y * columns + tile.x;
    let layers = select(DENSE_FROM, DENSE_UNTIL, (overdraw[at] & 1u) != 0u);
    overdraw[at] = (sum << 1u) | u32(sum >= layers * OVERLAP_TILE * OVERLAP_TILE);
}
