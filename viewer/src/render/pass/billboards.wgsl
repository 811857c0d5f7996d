// An icon for each light: a small sun for a point light, and a beam towards its target for a spot.

@group(0) @binding(1) var<uniform> icon_pixels: f32;
@group(0) @binding(2) var<storage> lights: array<Light>;
@group(0) @binding(3) var depth: texture_2d<f32>;

struct Varyings {
    @builtin(position) clip: vec4<f32>,
    // From -1 to 1, with X along a spot's beam.
    @location(0) point: vec2<f32>,
    // In alpha, 1 for a spot.
    @location(1) @interpolate(flat) color: vec4<f32>,
    @location(2) @interpolate(flat) depth: f32,
}

@vertex
fn vertex(@builtin(vertex_index) corner: u32, @builtin(instance_index) index: u32) -> Varyings {
    let light = lights[index];
    let size = vec2<f32>(frame.output_size);
    let clip = frame.clip_from_world * vec4(light.position, 1.0);
    let aim = frame.clip_from_world * vec4(light.direction, 0.0);
    let along = normalize((aim.xy - clip.xy * aim.w / clip.w) * size + vec2(0.0, -1e-3));
    let point = vec2(f32(corner & 1u), f32(corner >> 1u)) * 2.0 - 1.0;
    let offset = (along * point.x + vec2(-along.y, along.x) * point.y) * icon_pixels / size;
    let color = light.intensity / max(brightest(light.intensity), 1e-9);
    // As if it were a ball, so that a lamp's own bulb or the wall that it hangs on does not hide it.
    let nearest = 1.0 - min(0.5 * icon_pixels * length(frame.rays[1]) / size.y, 0.5);
    return Varyings(
        vec4(without_jitter(clip).xy + offset * clip.w, clip.zw),
        point,
        vec4(sqrt(color), f32(light.cosine >= -1.0)),
        clip.z / (clip.w * nearest),
    );
}

// The signed distance to the icon's edge.
fn edge(point: vec2<f32>, is_spot: bool) -> f32 {
    let from_bulb = point + vec2(0.35 * f32(is_spot), 0.0);
    let spacing = PI / select(4.0, 6.0, is_spot);
    let most = select(4.0, 1.0, is_spot);
    let angle = clamp(round(atan2(from_bulb.y, from_bulb.x + 1e-6) / spacing), -most, most) * spacing;
    let beam = vec2(cos(angle), sin(angle));
    let nearest = clamp(dot(from_bulb, beam), 0.6, select(0.78, 1.1, is_spot));
    return min(length(from_bulb) - 0.36, distance(from_bulb, beam * nearest) - 0.07);
}

@fragment
fn fragment(in: Varyings) -> @location(0) vec4<f32> {
    let pixel = in.clip.xy * vec2<f32>(frame.size) / vec2<f32>(frame.output_size);
    if textureLoad(depth, clamp_pixel(vec2<i32>(pixel)), 0).r > in.depth {
        discard;
    }
    let pixels = edge(in.point, in.color.a > 0.0) * icon_pixels / 2.0;
    // With a dark outline, for bright backgrounds.
    return vec4(in.color.rgb * saturate(0.5 - pixels), saturate(1.8 - pixels));
}
