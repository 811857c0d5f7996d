// Debug lines, drawn over the finished picture.

struct Varyings {
    @builtin(position) clip: vec4<f32>,
    @location(0) color: vec4<f32>,
}

@vertex
fn vertex(@location(0) position: vec3<f32>, @location(1) color: vec4<f32>) -> Varyings {
    let clip = frame.clip_from_world * vec4(position, 1.0);
    let jitter = frame.jitter * vec2(2.0, -2.0) / vec2<f32>(frame.size);
    return Varyings(vec4(clip.xy - jitter * clip.w, clip.zw), color);
}

@fragment
fn fragment(in: Varyings) -> @location(0) vec4<f32> {
    return in.color;
}
