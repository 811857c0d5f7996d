// Alpha masks, read with loads alone so that every rasterizer finds the same value.

import package::stream::material::TextureSlot;
import package::stream::tables::NONE;
import package::texture::tiles::{
    HANDLE_ADDRESS, TILES_PER_LAYER, TOP_LEVEL, TileLevel, tile_address, tile_of, tile_offset, tile_table_texel,
    unpack_tile_level, wrapped_texel,
};

var mask_tiles: texture_2d_array<f32>;
var mask_table: texture_2d<u32>;

// Coarser mips have too few texels to keep the coverage of one leaf in an atlas.
const COARSEST_MASK_LEVEL = 5;

struct MaskLevel {
    mip: TileLevel,
    wrap: vec2<u32>,
    interpolated: bool,
}

// The mip whose texels are nearest a pixel in size. It can be found once for a whole triangle.
fn mask_level(slot: TextureSlot, uv_per_pixel: f32) -> MaskLevel {
    var entry = 0u;
    if slot.texture != NONE {
        let exponent = i32(bitcast<u32>(abs(uv_per_pixel) * 1.4142135) >> 23u);
        let level = u32(clamp(127 - exponent, COARSEST_MASK_LEVEL, TOP_LEVEL));
        entry = textureLoad(mask_table, tile_table_texel((slot.texture & HANDLE_ADDRESS) + level), 0).x;
    }
    // The reduced mips keep coverage by their count of opaque texels, which interpolation would erode.
    let mip = unpack_tile_level(entry);
    return MaskLevel(mip, slot.wrap, mip.finest && !slot.nearest);
}

// `uv` has the slot's transform applied. An empty slot is opaque.
fn sample_mask_level(mask: MaskLevel, uv: vec2<f32>) -> f32 {
    if mask.mip.tiles == 0u {
        return 1.0;
    }
    let texel = wrapped_texel(uv, mask.wrap, mask.mip.level);
    let tile = tile_of(texel, mask.mip.level);
    let slot = textureLoad(mask_table, tile_table_texel(tile_address(mask.mip, tile)), 0).x;
    let offset = tile_offset(slot, tile, mask.mip.level);
    let layer = slot / TILES_PER_LAYER;
    if !mask.interpolated {
        return textureLoad(mask_tiles, vec2<i32>(texel) + offset, layer, 0).x;
    }
    let low = floor(texel - 0.5);
    let weight = texel - 0.5 - low;
    let at = vec2<i32>(low) + offset;
    let left = vec2(textureLoad(mask_tiles, at, layer, 0).x, textureLoad(mask_tiles, at + vec2(0, 1), layer, 0).x);
    let right = vec2(
        textureLoad(mask_tiles, at + vec2(1, 0), layer, 0).x,
        textureLoad(mask_tiles, at + vec2(1, 1), layer, 0).x,
    );
    // Not mix(), which may round four opaque texels to just under 1.
    let column = left + (right - left) * weight.x;
    return column.x + (column.y - column.x) * weight.y;
}
