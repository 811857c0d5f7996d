// The storage textures that a program writes. Their number and formats are the host's, so the runtime
// writes a module in this one's likeness for the targets at hand; see `shading.rs`.

var output_0: texture_storage_2d<rgba16float, write>;
var output_1: texture_storage_2d<rgba16float, write>;
var output_2: texture_storage_2d<rgba16float, write>;
var output_3: texture_storage_2d<rgba16float, write>;
var output_4: texture_storage_2d<rgba16float, write>;
var staged_colors: texture_storage_2d_array<rgba16float, write>;
var staged_depth: texture_storage_2d<r32float, write>;
var host_depth: texture_storage_2d<r32float, read_write>;

// `pixel` counts from the viewport's corner, and `texel` from that of the host's textures.
fn store_outputs(pixel: vec2<u32>, texel: vec2<u32>, outputs: array<vec4<f32>, 5>, depth: f32) {
    textureStore(output_0, texel, outputs[0]);
    textureStore(output_1, texel, outputs[1]);
    textureStore(output_2, texel, outputs[2]);
    textureStore(output_3, texel, outputs[3]);
    textureStore(output_4, texel, outputs[4]);
    textureStore(staged_colors, pixel, 0, outputs[0]);
    textureStore(staged_depth, pixel, vec4(depth));
    textureStore(host_depth, texel, vec4(depth));
}

fn store_nothing(pixel: vec2<u32>) {
    textureStore(staged_depth, pixel, vec4(-1.0));
}

// `absent` where the host's depth is no storage texture.
fn stored_depth(texel: vec2<u32>, absent: f32) -> f32 {
    return textureLoad(host_depth, texel).x;
}
