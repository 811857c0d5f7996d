// What every shader of the viewer starts with. Positions are in world axes, relative to the eye.

const PI = 3.14159265;
const TILE = 16u;

struct Frame {
    // With this frame's jitter. Depth is reversed, and the far plane infinite.
    clip_from_world: mat4x4<f32>,
    previous_clip_from_world: mat4x4<f32>,
    // The ray through the point `uv` of the picture is rays * (uv, 1), one unit of depth long.
    rays: mat3x3<f32>,
    to_sun: vec3<f32>,
    near: f32,
    size: vec2<u32>,
    output_size: vec2<u32>,
    // Pixels by which this frame's projection moves the picture.
    jitter: vec2<f32>,
    // Frames since the history was dropped.
    age: u32,
    // Frames for which nothing has changed.
    rest: u32,
    exposure: f32,
    sharpness: f32,
    haze: f32,
    light_count: u32,
}

fn pixel_uv(pixel: vec2<f32>) -> vec2<f32> {
    return (pixel + 0.5 - frame.jitter) / vec2<f32>(frame.size);
}

fn pixel_ray(pixel: vec2<f32>) -> vec3<f32> {
    return frame.rays * vec3(pixel_uv(pixel), 1.0);
}

fn pixel_position(pixel: vec2<i32>, depth: f32) -> vec3<f32> {
    return pixel_ray(vec2<f32>(pixel)) * (frame.near / max(depth, 1e-9));
}

// Of a pixel at this position, in the world's units.
fn pixel_width(position: vec3<f32>) -> f32 {
    return length(position) * length(frame.rays[1]) / f32(frame.size.y);
}

fn without_jitter(clip: vec4<f32>) -> vec4<f32> {
    return vec4(clip.xy - frame.jitter * vec2(2.0, -2.0) / vec2<f32>(frame.size) * clip.w, clip.zw);
}

fn clamp_pixel(pixel: vec2<i32>) -> vec2<i32> {
    return clamp(pixel, vec2(0), vec2<i32>(frame.size) - 1);
}

// Interleaved gradient noise (Jimenez, "Next generation post processing in Call of Duty", 2014).
fn dither(pixel: vec2<i32>) -> f32 {
    let moved = vec2<f32>(pixel) + 5.588238 * f32(frame.age % 64u);
    return fract(52.9829189 * fract(dot(moved, vec2(0.06711056, 0.00583715))));
}

// One of `count` points that spread evenly over the unit disc. `noise` turns and stretches them.
fn on_spiral(index: u32, count: u32, noise: f32) -> vec2<f32> {
    let angle = f32(index) * 2.399963 + noise * 2.0 * PI;
    return vec2(cos(angle), sin(angle)) * sqrt((f32(index) + fract(noise * 7.0)) / f32(count));
}

fn brightest(color: vec3<f32>) -> f32 {
    return max(color.r, max(color.g, color.b));
}
