// The box around the drawn pixels of each tile of a sheet.

import bevy_vgeo::render::sheet::{TILE, depth_at, sheet_depth};

const BANDS = 4u;

@group(0) @binding(1) var boxes: texture_storage_2d<rgba8uint, write>;

var<workgroup> drawn_columns: atomic<u32>;
var<workgroup> drawn_rows: atomic<u32>;

@compute @workgroup_size(TILE, BANDS)
fn find_boxes(@builtin(workgroup_id) tile: vec3<u32>, @builtin(local_invocation_id) thread: vec3<u32>) {
    var rows = 0u;
    for (var row = thread.y; row < TILE; row += BANDS) {
        let pixel = tile.xy * TILE + vec2(thread.x, row);
        if all(pixel < textureDimensions(sheet_depth)) && depth_at(pixel) != 0.0 {
            rows |= 1u << row;
        }
    }
    if rows != 0u {
        atomicOr(&drawn_columns, 1u << thread.x);
        atomicOr(&drawn_rows, rows);
    }
    workgroupBarrier();
    if all(thread.xy == vec2(0u)) {
        let drawn = vec2(atomicLoad(&drawn_columns), atomicLoad(&drawn_rows));
        let corners = vec4(firstTrailingBit(drawn), firstLeadingBit(drawn) + 1u);
        textureStore(boxes, tile.xy, select(corners, vec4(0u), drawn.x == 0u));
    }
}
