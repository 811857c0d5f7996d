// Shades the pixels of host shader number `SHADER`.

@group(0) @binding(51) var bins: texture_2d<u32>;

@compute @workgroup_size(BIN_GROUP_PIXELS)
fn vgeo_main(@builtin(global_invocation_id) id: vec3<u32>) {
    let rank = id.y * BIN_ROW_GROUPS * BIN_GROUP_PIXELS + id.x;
    if rank < textureLoad(bins, bin_texel(SHADERS + SHADER), 0).x {
        let start = textureLoad(bins, bin_texel(SHADER), 0).x;
        let packed = textureLoad(bins, bin_texel(start + rank), 0).x;
        shade_pixel(vec2(packed & 0xffffu, packed >> 16u));
    }
}
