// What the full-screen pass writes. The runtime writes a module in this one's likeness for the
// attachments at hand; see `shading.rs`.

var staged_colors: texture_2d_array<f32>;

struct Copied {
    @location(0) color_0: vec4<f32>,
    @builtin(frag_depth) depth: f32,
}

fn copied(pixel: vec2<u32>, depth: f32) -> Copied {
    return Copied(textureLoad(staged_colors, pixel, 0, 0), depth);
}
