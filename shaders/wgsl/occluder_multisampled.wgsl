// The host's multisampled depth: a pixel hides only what all its samples hide.

@group(0) @binding(13) var occluder: texture_depth_multisampled_2d;

fn occluder_depth(pixel: vec2<u32>) -> f32 {
    var farthest = 1.0;
    for (var index = 0u; index < textureNumSamples(occluder); index++) {
        farthest = min(farthest, from_host_depth(textureLoad(occluder, view.occluder_origin + pixel, index)));
    }
    return farthest;
}
