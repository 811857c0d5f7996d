// A pixel keeps its nearest blended fragments in order, as layers, and one more layer, the tail, for
// all the rest. A key tells a fragment from the others at its pixel, and is greater for a nearer one:
//
//   21 bits of depth, 2 of its material's index, 1 set if it transmits, and 8 of alpha.
//
// The keys of each layer lie together. The tail has a rank for each pixel, then an optical depth.

import package::view::camera::view;

// The most that are kept in order.
const LAYERS = 4u;
const KEY_TRANSMITS = 256u;
const KEY_MATERIAL_SHIFT = 9u;
const KEY_DEPTH_SHIFT = 11u;
// Of 2^-30. Keys keep 5 bits of exponent and 16 of fraction.
const LEAST_DEPTH_BITS = 0x30800000u;
const DROPPED_DEPTH_BITS = 7u;
// Steps to a unit of optical depth.
const OPTICAL_STEPS = 4096.0;

// Rounded towards the eye, so that a decal is never behind what it lies on.
fn depth_key(depth: f32) -> u32 {
    let bits = clamp(bitcast<u32>(depth), LEAST_DEPTH_BITS, bitcast<u32>(1.0)) - LEAST_DEPTH_BITS;
    return ((bits >> DROPPED_DEPTH_BITS) + 1u) << KEY_DEPTH_SHIFT;
}

fn key_depth(key: u32) -> f32 {
    return min(bitcast<f32>(((key >> KEY_DEPTH_SHIFT) << DROPPED_DEPTH_BITS) + LEAST_DEPTH_BITS), 1.0);
}

fn key_alpha(key: u32) -> f32 {
    return f32(key & 255u) / 255.0;
}

// The tail shows the fragment of the highest rank: the nearest of those that hide the most.
fn rank_of(key: u32) -> u32 {
    let hides = select((key & 255u) / 2u + 128u, (key & 255u) / 2u, (key & KEY_TRANSMITS) != 0u);
    return (hides << 24u) | (key >> 8u);
}

// Where a layer's word for a pixel lies.
fn word_of(layer: u32, pixel: vec2<u32>) -> u32 {
    return (layer * view.size.y + pixel.y) * view.size.x + pixel.x;
}
