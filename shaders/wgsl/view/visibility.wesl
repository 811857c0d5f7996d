// Reads the finished visibility buffer, and the lists that its ids point into.

import package::view::camera::view;
import package::view::lists::{COUNTERS, VISIBLE_INSTANCE};

struct FinishedWork {
    counters: array<u32, COUNTERS>,
    items: array<vec2<u32>>,
}

var<storage, read> visibility: array<u32>;
var<storage, read> work: FinishedWork;

// Reversed; 0 where nothing was drawn.
fn visible_depth(pixel: vec2<u32>) -> f32 {
    return bitcast<f32>(visibility[(pixel.y * view.size.x + pixel.x + 1u) * view.pixel_words - 1u]);
}

struct Visible {
    instance: u32,
    // Its address in the pool.
    cluster: u32,
    triangle: u32,
    // The `VISIBLE_` bits.
    flags: u32,
}

// Only for a pixel that has depth, in a view that is not depth-only.
fn visible_id(pixel: vec2<u32>) -> u32 {
    return visibility[2u * (pixel.y * view.size.x + pixel.x)];
}

fn visible_in(item: vec2<u32>, triangle: u32) -> Visible {
    return Visible(item.x & VISIBLE_INSTANCE, item.y, triangle, item.x & ~VISIBLE_INSTANCE);
}

fn visible_with_id(id: u32) -> Visible {
    return visible_in(work.items[id >> 7u], id & 127u);
}

fn visible_at(pixel: vec2<u32>) -> Visible {
    return visible_with_id(visible_id(pixel));
}
