// Reads a view's finished blended layers.

import package::blend::key::{OPTICAL_STEPS, key_depth, word_of};
import package::view::camera::view;
import package::view::visibility::{Visible, visible_at, visible_depth, visible_with_id};

var<storage, read> layer_keys: array<u32>;
var<storage, read> layer_tails: array<u32>;
var layer_ids: texture_2d_array<u32>;

// The key of one of a pixel's layers, from 0 to `view.layers`. It is 0 from the first that is empty.
fn layer_key(pixel: vec2<u32>, layer: u32) -> u32 {
    if layer < view.layers {
        return layer_keys[word_of(layer, pixel)];
    }
    let rank = layer_tails[word_of(0u, pixel)];
    // One that lets light through stands only for itself; another, for all that hide anything.
    let optical_depth = f32(layer_tails[word_of(1u, pixel)]) / OPTICAL_STEPS;
    let alpha = select(u32(255.5 - 255.0 * exp(-optical_depth)), (rank >> 24u) * 2u + 1u, (rank & 1u) != 0u);
    return select((rank << 8u) | alpha, 0u, rank == 0u);
}

fn layer_count(pixel: vec2<u32>) -> u32 {
    var count = 0u;
    while count <= view.layers && layer_key(pixel, count) != 0u {
        count++;
    }
    return count;
}

fn layer_visible(pixel: vec2<u32>, layer: u32) -> Visible {
    return visible_with_id(textureLoad(layer_ids, pixel, layer, 0).x);
}

// The depth of what is nearest, blended or not; 0 where there is nothing.
fn nearest_depth(pixel: vec2<u32>) -> f32 {
    @if(LAYERED)
    if layer_keys[word_of(0u, pixel)] != 0u {
        return key_depth(layer_keys[word_of(0u, pixel)]);
    }
    return visible_depth(pixel);
}

fn nearest_visible(pixel: vec2<u32>) -> Visible {
    @if(LAYERED)
    if layer_keys[word_of(0u, pixel)] != 0u {
        return layer_visible(pixel, 0u);
    }
    return visible_at(pixel);
}
