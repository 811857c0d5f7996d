// egui's meshes, whose colours are premultiplied and blend in gamma space.

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var bilinear: sampler;

struct Varyings {
    @builtin(position) clip: vec4<f32>,
    @location(0) uv: vec2<f32>,
    @location(1) color: vec4<f32>,
}

@vertex
fn vertex(@location(0) clip: vec2<f32>, @location(1) uv: vec2<f32>, @location(2) color: vec4<f32>) -> Varyings {
    return Varyings(vec4(clip, 0.0, 1.0), uv, color);
}

@fragment
fn fragment(in: Varyings) -> @location(0) vec4<f32> {
    return in.color * textureSample(picture, bilinear, in.uv);
}
