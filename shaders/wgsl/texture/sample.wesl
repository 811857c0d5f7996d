// Trilinear, anisotropic sampling of any material's textures from one array of tiles.

import package::stream::material::TextureSlot;
import package::stream::tables::NONE;
import package::texture::tiles::{
    HANDLE_ADDRESS, HANDLE_SRGB, TILES_PER_LAYER, TOP_LEVEL, TileLevel, tile_address, tile_of, tile_offset,
    tile_table_texel, unpack_tile_level, wrapped_texel,
};

var linear_tiles: texture_2d_array<f32>;
var srgb_tiles: texture_2d_array<f32>;
var tile_table: texture_2d<u32>;
var tile_sampler: sampler;

const MAX_ANISOTROPY = 8.0;

fn texture_level(slot: TextureSlot, level: u32) -> TileLevel {
    return unpack_tile_level(textureLoad(tile_table, tile_table_texel((slot.texture & HANDLE_ADDRESS) + level), 0).x);
}

fn sample_bilinear(slot: TextureSlot, mip: TileLevel, uv: vec2<f32>) -> vec4<f32> {
    var texel = wrapped_texel(uv, slot.wrap, mip.level);
    if slot.nearest && mip.finest {
        texel = floor(texel) + 0.5;
    }
    let tile = tile_of(texel, mip.level);
    let stored = textureLoad(tile_table, tile_table_texel(tile_address(mip, tile)), 0).x;
    let at = (texel + vec2<f32>(tile_offset(stored, tile, mip.level))) / vec2<f32>(textureDimensions(linear_tiles));
    if (slot.texture & HANDLE_SRGB) != 0u {
        return textureSampleLevel(srgb_tiles, tile_sampler, at, stored / TILES_PER_LAYER, 0.0);
    }
    return textureSampleLevel(linear_tiles, tile_sampler, at, stored / TILES_PER_LAYER, 0.0);
}

// `uv` and its derivatives have the slot's transform applied. An empty slot gives `absent`.
fn sample_texture(slot: TextureSlot, uv: vec2<f32>, duv_dx: vec2<f32>, duv_dy: vec2<f32>, absent: vec4<f32>) -> vec4<f32> {
    if slot.texture == NONE {
        return absent;
    }
    let spans = vec2(length(duv_dx), length(duv_dy));
    let major = max(spans.x, spans.y);
    var width = max(max(min(spans.x, spans.y), major / MAX_ANISOTROPY), 1e-9);
    let level = clamp(-log2(width), 0.0, f32(TOP_LEVEL));
    let wanted = u32(ceil(level));
    let fine = texture_level(slot, wanted);
    if fine.tiles == 0u {
        return absent;
    }
    var coarse = fine;
    var coarse_weight = 0.0;
    if fine.level == wanted && f32(wanted) > level {
        coarse = texture_level(slot, wanted - 1u);
        coarse_weight = f32(wanted) - level;
    }

    // Round probes, spread along the part of the footprint that one alone would miss.
    width = max(width, 1.0 / f32(1u << fine.level));
    let probes = clamp(ceil(major / width - 0.25), 1.0, MAX_ANISOTROPY);
    let axis = select(duv_dy, duv_dx, spans.x > spans.y);
    let stride = select(vec2(0.0), axis * (1.0 - width / major) / (probes - 1.0), probes > 1.0);
    var sum = vec4(0.0);
    for (var probe = 0u; probe < min(u32(probes), u32(MAX_ANISOTROPY)); probe++) {
        let at = uv + stride * (f32(probe) - 0.5 * (probes - 1.0));
        sum += sample_bilinear(slot, fine, at) * (1.0 - coarse_weight);
        if coarse_weight > 0.0 {
            sum += sample_bilinear(slot, coarse, at) * coarse_weight;
        }
    }
    return sum / probes;
}
