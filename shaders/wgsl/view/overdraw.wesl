// Reads the overdraw counts of a view that keeps them: a word a pixel, then a word a tile.

import package::view::camera::view;

var<storage, read> overdraw: array<u32>;

const OVERLAP_TILE = 16u;

// A tile's word has these bits, and above them the sum of its pixels' counts.
const TILE_DENSE = 1u;
const TILE_TRACED = 2u;
// Within a frame: rays cannot stand for something that may show in it, and one of its rays has failed.
const TILE_BARRED = 4u;
const TILE_FAILED = 8u;
const TILE_SUM_SHIFT = 4u;

// While tiles are traced, overdraw is counted only now and then, in a *survey* of one band of the view.
const SURVEY_BANDS = 4u;

// Bands count from 1.
fn is_surveyed(tile: vec2<u32>, band: u32) -> bool {
    return tile.y * OVERLAP_TILE * SURVEY_BANDS / view.size.y + 1u == band;
}

// Fragments that were tested at the pixel.
fn pixel_overdraw(pixel: vec2<u32>) -> u32 {
    return overdraw[pixel.y * view.size.x + pixel.x];
}

fn tile_index(tile: vec2<u32>) -> u32 {
    let columns = (view.size.x + OVERLAP_TILE - 1u) / OVERLAP_TILE;
    return view.size.x * view.size.y + tile.y * columns + tile.x;
}

// The mean overdraw of the pixel's tile.
fn tile_overlap(pixel: vec2<u32>) -> f32 {
    return f32(overdraw[tile_index(pixel / OVERLAP_TILE)] >> TILE_SUM_SHIFT) / f32(OVERLAP_TILE * OVERLAP_TILE);
}

// 0 for plain, 1 for dense and 2 for traced.
fn tile_class(pixel: vec2<u32>) -> u32 {
    return min(overdraw[tile_index(pixel / OVERLAP_TILE)] & (TILE_DENSE | TILE_TRACED), TILE_TRACED);
}
