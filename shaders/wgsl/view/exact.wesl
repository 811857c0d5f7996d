// Arithmetic that gives the same bits wherever it is inlined, in any pipeline.
//
// WGSL lets a compiler reassociate and fuse floats, and Metal's does. A pinned value has been through
// an integer operation that the compiler cannot see into, so an operation on pinned values stands alone.

import package::view::camera::view;

fn pin(value: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(value) ^ view.zero);
}

fn pin2(value: vec2<f32>) -> vec2<f32> {
    return bitcast<vec2<f32>>(bitcast<vec2<u32>>(value) ^ vec2(view.zero));
}

fn pin3(value: vec3<f32>) -> vec3<f32> {
    return bitcast<vec3<f32>>(bitcast<vec3<u32>>(value) ^ vec3(view.zero));
}

fn pin4(value: vec4<f32>) -> vec4<f32> {
    return bitcast<vec4<f32>>(bitcast<vec4<u32>>(value) ^ vec4(view.zero));
}
