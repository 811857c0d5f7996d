// The host's depth, with one sample a pixel.

@group(0) @binding(13) var occluder: texture_depth_2d;

fn occluder_depth(pixel: vec2<u32>) -> f32 {
    return from_host_depth(textureLoad(occluder, view.occluder_origin + pixel, 0));
}
