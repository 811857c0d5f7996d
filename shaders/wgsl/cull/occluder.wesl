// The depth that the host has drawn, if it gave any.

import package::view::camera::{VIEW_FORWARD_DEPTH, view, view_has};

@if(OCCLUDER_MULTISAMPLED) var occluder: texture_depth_multisampled_2d;
@else var occluder: texture_depth_2d;

fn host_samples() -> u32 {
    @if(OCCLUDER_MULTISAMPLED) return textureNumSamples(occluder);
    @elif(OCCLUDER) return 1u;
    @else return 0u;
}

// In our convention.
fn host_sample(texel: vec2<u32>, index: u32) -> f32 {
    @if(OCCLUDER_MULTISAMPLED) let depth = textureLoad(occluder, texel, index);
    @elif(OCCLUDER) let depth = textureLoad(occluder, texel, 0);
    @else let depth = 0.0;
    return select(depth, 1.0 - depth, view_has(VIEW_FORWARD_DEPTH));
}

// A pixel hides only what all its samples hide. It is pushed back by a step of the coarsest depth
// format, since the host compares rounded depths.
fn occluder_depth(pixel: vec2<u32>) -> f32 {
    var farthest = f32(host_samples() > 0u);
    for (var index = 0u; index < host_samples(); index++) {
        farthest = min(farthest, host_sample(view.occluder_origin + pixel, index) - 1.0 / 65535.0);
    }
    return farthest;
}
