// Reads the overdraw counts of a view that keeps them: a word a pixel, then a word a tile.

import package::view::camera::view;

var<storage, read> overdraw: array<u32>;

const OVERLAP_TILE = 16u;

// Fragments that were tested at the pixel.
fn pixel_overdraw(pixel: vec2<u32>) -> u32 {
    return overdraw[pixel.y * view.size.x + pixel.x];
}

fn tile_word(pixel: vec2<u32>) -> u32 {
    let tile = pixel / OVERLAP_TILE;
    let columns = (view.size.x + OVERLAP_TILE - 1u) / OVERLAP_TILE;
    return overdraw[view.size.x * view.size.y + tile.y * columns + tile.x];
}

// The mean overdraw of the pixel's tile.
fn tile_overlap(pixel: vec2<u32>) -> f32 {
    return f32(tile_word(pixel) >> 1u) / f32(OVERLAP_TILE * OVERLAP_TILE);
}

fn tile_is_dense(pixel: vec2<u32>) -> bool {
    return (tile_word(pixel) & 1u) != 0u;
}
