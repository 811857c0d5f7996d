// Alpha masks, read with loads alone so that every rasterizer finds the same value.

import package::stream::material::TextureSlot;
import package::stream::tables::NONE;
import package::texture::requests::{STEPS_PER_MIP, is_due, request_tiles};
import package::texture::table::{
    Place, Quad, Texture, blur_steps, load_texture, locate, mip_size, nearest_texel, root_mip, texel_quad, tile_pool,
    wrapped_uv,
};

struct MaskLevel {
    texture: Texture,
    // Rounds down to the ideal mip.
    lod: f32,
    wrap: vec2<u32>,
    nearest: bool,
}

// The mip whose texels are nearest a pixel in size. It can be found once for a whole triangle.
fn mask_level(slot: TextureSlot, uv_per_pixel: f32) -> MaskLevel {
    var texture = Texture(0u, NONE, 0u, 0u);
    if slot.texture != NONE {
        texture = load_texture(slot.texture);
    }
    let size = vec2<f32>(mip_size(texture, 0u));
    let lod = log2(max(abs(uv_per_pixel) * sqrt(2.0 * size.x * size.y), 1e-6));
    return MaskLevel(texture, lod, slot.wrap, slot.nearest);
}

// A texel of the pool holds four rows of a mask.
fn load_alpha(place: Place, step: vec2<u32>) -> f32 {
    let texel = place.within + step;
    let rows = textureLoad(tile_pool, place.corner.xy + vec2(texel.x, texel.y / 4u), place.corner.z, 0);
    let pair = select(rows.xy, rows.zw, (texel.y & 2u) != 0u);
    return select(pair.x, pair.y, (texel.y & 1u) != 0u);
}

// `uv` has the slot's transform applied. An empty slot is opaque.
fn sample_mask_level(mask: MaskLevel, uv: vec2<f32>) -> f32 {
    let texture = mask.texture;
    if texture.root_strip == NONE {
        return 1.0;
    }
    // Mips coarser than the root's first have too few texels to keep the coverage of one leaf.
    let mip = min(u32(max(mask.lod + f32(blur_steps(texture)) / f32(STEPS_PER_MIP), 0.0)), root_mip(texture));
    let size = mip_size(texture, mip);
    let at = wrapped_uv(uv, mask.wrap);
    // The reduced mips keep coverage by their count of opaque texels, which interpolation would erode.
    let is_interpolated = mip == 0u && !mask.nearest;
    var quad: Quad;
    if is_interpolated {
        quad = texel_quad(at, mask.wrap, size);
    } else {
        quad.low = nearest_texel(at, size);
    }
    let place = locate(texture, mip, quad.low);
    if is_due(place, mip) {
        request_tiles(texture, mask.wrap, uv, vec2(0.0), mask.lod);
    }
    var corners = vec4(load_alpha(place, vec2(0u)));
    if !is_interpolated || place.mip != 0u {
        return corners.x;
    }
    if any(quad.split) {
        for (var corner = 0u; corner < 3u; corner++) {
            let texel = select(quad.low, quad.high, vec2(corner != 1u, corner != 0u));
            corners = vec4(corners.x, corners.zw, load_alpha(locate(texture, 0u, texel), vec2(0u)));
        }
    } else {
        corners = vec4(
            corners.x, load_alpha(place, vec2(1u, 0u)), load_alpha(place, vec2(0u, 1u)), load_alpha(place, vec2(1u)),
        );
    }
    // Not mix(), which may round four opaque texels to just under 1.
    let column = corners.xz + (corners.yw - corners.xz) * quad.weight.x;
    return column.x + (column.y - column.x) * quad.weight.y;
}
