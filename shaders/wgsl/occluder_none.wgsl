// The host gave no depth of its own.

fn occluder_depth(pixel: vec2<u32>) -> f32 {
    return 0.0;
}
