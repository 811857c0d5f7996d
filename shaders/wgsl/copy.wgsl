// Copies what compute has staged into targets that only a render pass can write.

@group(0) @binding(55) var staged_colors: texture_2d_array<f32>;
// In the host's convention; negative where the host's pixel stays.
@group(0) @binding(56) var staged_depth: texture_2d<f32>;

@vertex
fn cover_viewport(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4<f32> {
    return vec4(f32(corner & 1u) * 4.0 - 1.0, f32(corner & 2u) * 2.0 - 1.0, 0.0, 1.0);
}
