// The depth that the host has drawn, if it gave any.

import package::view::camera::{VIEW_FORWARD_DEPTH, view, view_has};

@if(OCCLUDER_MULTISAMPLED) var occluder: texture_depth_multisampled_2d;
@else var occluder: texture_depth_2d;

// Pushed back by a step of the coarsest depth format, since the host compares rounded depths.
fn from_host_depth(depth: f32) -> f32 {
    return select(depth, 1.0 - depth, view_has(VIEW_FORWARD_DEPTH)) - 1.0 / 65535.0;
}

// A pixel hides only what all its samples hide.
@if(OCCLUDER_MULTISAMPLED)
fn occluder_depth(pixel: vec2<u32>) -> f32 {
    var farthest = 1.0;
    for (var index = 0u; index < textureNumSamples(occluder); index++) {
        farthest = min(farthest, from_host_depth(textureLoad(occluder, view.occluder_origin + pixel, index)));
    }
    return farthest;
}

@elif(OCCLUDER)
fn occluder_depth(pixel: vec2<u32>) -> f32 {
    return from_host_depth(textureLoad(occluder, view.occluder_origin + pixel, 0));
}

@else
fn occluder_depth(pixel: vec2<u32>) -> f32 {
    return 0.0;
}
