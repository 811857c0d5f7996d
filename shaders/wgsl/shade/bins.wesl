// Pixels sorted by host shader: each shader's start, each shader's count, then the pixels. They are
// kept in a texture, which leaves a storage buffer more to the host.

const SHADERS = 256u;
const BIN_TEXTURE_WIDTH = 8192u;
const BIN_GROUP_PIXELS = 64u;
// A bin's dispatch has rows of this many workgroups, since one row holds at most 65,535.
const BIN_ROW_GROUPS = 64u;

fn bin_texel(index: u32) -> vec2<u32> {
    return vec2(index % BIN_TEXTURE_WIDTH, index / BIN_TEXTURE_WIDTH);
}
