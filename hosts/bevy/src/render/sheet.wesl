// A sheet's depth, and triangles that cover only what it holds: a fragment that is discarded still
// costs about as much as a copy.

// One bit of a word for each row or column.
const TILE = 32u;

// Zero where nothing was drawn.
@group(constants::SHEET_GROUP) @binding(0) var sheet_depth: texture_2d<f32>;
// For each tile, the corners of the box around its drawn pixels.
@group(constants::SHEET_GROUP) @binding(1) var sheet_boxes: texture_2d<u32>;

struct Covered {
    @builtin(position) position: vec4<f32>,
    // From the sheet's corner.
    @location(0) pixel: vec2<f32>,
}

fn cover_box(vertex: u32) -> Covered {
    let columns = textureDimensions(sheet_boxes).x;
    let tile = vec2(vertex / 6u % columns, vertex / 6u / columns);
    let corners = textureLoad(sheet_boxes, tile, 0);
    let corner = vertex % 3u + vertex / 3u % 2u;
    let is_far = (vec2(corner) & vec2(1u, 2u)) != vec2(0u);
    let pixel = vec2<f32>(tile * TILE + select(corners.xy, corners.zw, is_far));
    return Covered(vec4(ndc_of(pixel), 0.0, 1.0), pixel);
}

fn ndc_of(pixel: vec2<f32>) -> vec2<f32> {
    return (pixel / vec2<f32>(textureDimensions(sheet_depth)) - 0.5) * vec2(2.0, -2.0);
}

fn depth_at(pixel: vec2<u32>) -> f32 {
    return textureLoad(sheet_depth, pixel, 0).x;
}
