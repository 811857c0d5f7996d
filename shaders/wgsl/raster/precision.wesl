// Measures the hardware rasterizer's sub-pixel bits: Vulkan promises only 4, and Metal does not say.
//
// Triangle n has its left edge 0.3 / 2^n of a pixel to the right of a pixel's centre. It covers that
// centre only if it snaps back onto it, which it does from n = the number of bits on.

// The target is this many pixels wide, and one tall.
const TRIANGLES = 16u;

// `TRIANGLES` minus the first triangle that covers its pixel.
var<storage, read_write> first_snapped: atomic<u32>;

@vertex
fn place_edge(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    let triangle = index / 3u;
    let corner = index % 3u;
    let x = f32(triangle) + select(0.5 + 0.3 / f32(1u << triangle), 1.0, corner == 1u);
    return vec4(2.0 * x / f32(TRIANGLES) - 1.0, f32(corner) - 1.0, 0.5, 1.0);
}

@fragment
fn note_snapped(@builtin(position) position: vec4<f32>) {
    atomicMax(&first_snapped, TRIANGLES - u32(position.x));
}
