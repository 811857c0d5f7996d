// Depth of field, by gathering the neighbours whose circles cover a pixel, and then the bloom.

@group(0) @binding(1) var<uniform> lens: Lens;
@group(0) @binding(2) var sharp: texture_2d<f32>;
@group(0) @binding(3) var tiles: texture_2d<f32>;
@group(0) @binding(4) var glow: texture_2d<f32>;
@group(0) @binding(5) var bilinear: sampler;
@group(0) @binding(6) var lit: texture_storage_2d<rgba16float, write>;

const MOST_TAPS = 32.0;

// The bits of the largest radius with which something before the plane of focus reaches this tile.
var<workgroup> spill: atomic<u32>;

fn taps_for(radius: f32) -> u32 {
    return u32(clamp(radius * radius * 2.0, 4.0, MOST_TAPS)) * u32(radius > 0.5);
}

fn neighbour(pixel: vec2<i32>, offset: vec2<f32>) -> vec4<f32> {
    return textureLoad(sharp, clamp_pixel(pixel + vec2<i32>(round(offset))), 0);
}

fn is_in_front(other: f32, own: f32) -> bool {
    return other < own - 1.0 - 0.1 * abs(own);
}

// The pixel's own surface and what lies behind it, through its own circle.
fn own_layer(pixel: vec2<i32>, own: vec4<f32>, turn: f32) -> vec3<f32> {
    var sum = vec4(own.rgb, 1.0) * 0.01;
    let taps = taps_for(abs(own.a));
    for (var tap = 0u; tap < taps; tap++) {
        let other = neighbour(pixel, on_spiral(tap, taps, turn) * own.a);
        sum += vec4(other.rgb, 1.0) * f32(!is_in_front(other.a, own.a));
    }
    return sum.rgb / sum.a;
}

// What lies in front, each point spread over its own circle, times its coverage, and that coverage.
fn front_layer(pixel: vec2<i32>, own: vec4<f32>, radius: f32, turn: f32) -> vec4<f32> {
    var sum = vec4(0.0);
    let taps = taps_for(radius);
    for (var tap = 0u; tap < taps; tap++) {
        let offset = on_spiral(tap, taps, turn) * radius;
        let other = neighbour(pixel, offset);
        if is_in_front(other.a, own.a) && max(length(offset), 0.5) < abs(other.a) {
            sum += vec4(other.rgb, 1.0) * radius * radius / (other.a * other.a * f32(taps));
        }
    }
    return sum / max(sum.a, 1.0);
}

@compute @workgroup_size(TILE, TILE)
fn main(
    @builtin(global_invocation_id) id: vec3<u32>,
    @builtin(workgroup_id) tile: vec3<u32>,
    @builtin(local_invocation_id) thread: vec3<u32>,
) {
    let apart = vec2<i32>(thread.xy) - i32(TILE / 2u);
    let other = clamp(vec2<i32>(tile.xy) + apart, vec2(0), vec2<i32>(textureDimensions(tiles)) - 1);
    let radius = textureLoad(tiles, other, 0).r;
    if radius > length(vec2<f32>(max(abs(apart) - 1, vec2(0)))) * f32(TILE) {
        atomicMax(&spill, bitcast<u32>(radius));
    }
    workgroupBarrier();
    if any(id.xy >= frame.size) {
        return;
    }
    let pixel = vec2<i32>(id.xy);
    let own = textureLoad(sharp, pixel, 0);
    let turn = dither(pixel);
    let front = front_layer(pixel, own, max(own.a, bitcast<f32>(atomicLoad(&spill))), turn);
    let focused = own_layer(pixel, own, turn) * (1.0 - front.a) + front.rgb;
    let scattered = textureSampleLevel(glow, bilinear, (vec2<f32>(pixel) + 0.5) / vec2<f32>(frame.size), 0.0).rgb;
    textureStore(lit, pixel, vec4(mix(focused, scattered, lens.bloom), 1.0));
}
