// Trilinear, anisotropic sampling of any material's textures from one pool of tiles.

import package::stream::material::TextureSlot;
import package::stream::tables::NONE;
import package::texture::requests::{STEPS_PER_MIP, is_due, request_tiles};
import package::texture::table::{
    Place, Quad, TILE_SIDE, Texture, blur_steps, is_srgb, last_mip, load_texture, locate, mip_size, nearest_texel,
    texel_quad, tile_pool, wrapped_uv,
};

var srgb_tile_pool: texture_2d_array<f32>;
var tile_sampler: sampler;

const MAX_ANISOTROPY = 8.0;

// `at` is in the texels of a layer.
fn sample_pool(texture: Texture, at: vec2<f32>, layer: u32) -> vec4<f32> {
    let uv = at / vec2<f32>(textureDimensions(tile_pool));
    if is_srgb(texture) {
        return textureSampleLevel(srgb_tile_pool, tile_sampler, uv, layer, 0.0);
    }
    return textureSampleLevel(tile_pool, tile_sampler, uv, layer, 0.0);
}

// One sample for each tile that the quad touches.
fn sample_quad(texture: Texture, mip: u32, quad: Quad) -> vec4<f32> {
    let pieces = select(vec2(1u), vec2(2u), quad.split);
    var sum = vec4(0.0);
    for (var piece = 0u; piece < pieces.x * pieces.y; piece++) {
        let is_high = vec2((piece & (pieces.x - 1u)) != 0u, piece >= pieces.x);
        let share = select(vec2(1.0), select(1.0 - quad.weight, quad.weight, is_high), quad.split);
        let place = locate(texture, mip, select(quad.low, quad.high, is_high));
        let offset = select(quad.weight, vec2(0.0), quad.split | vec2(place.mip != mip));
        let at = vec2<f32>(place.corner.xy + place.within) + 0.5 + offset;
        sum += share.x * share.y * sample_pool(texture, at, place.corner.z);
    }
    return sum;
}

// Round probes, spread along the part of a footprint that one alone would miss.
struct Probes {
    first: vec2<f32>,
    stride: vec2<f32>,
    count: u32,
}

// The sum of the probes in one mip. Most lie well within the tile of `texel`, which is at `place`.
fn sample_mip(texture: Texture, slot: TextureSlot, probes: Probes, texel: vec2<u32>, place: Place) -> vec4<f32> {
    let size = mip_size(texture, place.mip);
    let start = texel - texel % TILE_SIDE;
    let least = vec2<f32>(start) + 0.5;
    let most = vec2<f32>(min(start + TILE_SIDE, size)) - 0.5;
    let to_pool = vec2<f32>(place.corner.xy + place.within) - vec2<f32>(texel);
    let is_unfiltered = slot.nearest && place.mip == 0u;
    var sum = vec4(0.0);
    for (var probe = 0u; probe < probes.count; probe++) {
        let uv = wrapped_uv(probes.first + probes.stride * f32(probe), slot.wrap);
        let at = select(uv * vec2<f32>(size), floor(uv * vec2<f32>(size)) + 0.5, is_unfiltered);
        if all(clamp(at, least, most) == at) {
            sum += sample_pool(texture, at + to_pool, place.corner.z);
            continue;
        }
        var quad = texel_quad(uv, slot.wrap, size);
        if is_unfiltered {
            quad = Quad(nearest_texel(uv, size), vec2(0u), vec2(0.0), vec2(false));
        }
        sum += sample_quad(texture, place.mip, quad);
    }
    return sum;
}

// `uv` and its derivatives have the slot's transform applied. An empty slot gives `absent`.
fn sample_texture(slot: TextureSlot, uv: vec2<f32>, duv_dx: vec2<f32>, duv_dy: vec2<f32>, absent: vec4<f32>) -> vec4<f32> {
    if slot.texture == NONE {
        return absent;
    }
    let texture = load_texture(slot.texture);
    if texture.root_strip == NONE {
        return absent;
    }
    // In texels of mip 0.
    let whole = vec2<f32>(mip_size(texture, 0u));
    let spans = vec2(length(duv_dx * whole), length(duv_dy * whole));
    let major = max(spans.x, spans.y);
    let axis = select(duv_dy, duv_dx, spans.x > spans.y);
    let ideal = log2(max(max(min(spans.x, spans.y), major / MAX_ANISOTROPY), 1e-6));
    let lod = clamp(ideal + f32(blur_steps(texture)) / f32(STEPS_PER_MIP), 0.0, f32(last_mip(texture)));
    let wanted = u32(lod);
    var texel = nearest_texel(wrapped_uv(uv, slot.wrap), mip_size(texture, wanted));
    var place = locate(texture, wanted, texel);
    if is_due(place, wanted) {
        request_tiles(texture, slot.wrap, uv, 0.5 * abs(axis), ideal);
    }
    let fine = place.mip;
    texel >>= vec2(fine - wanted);

    let width = exp2(max(lod, f32(fine)));
    let count = min(u32(max(ceil(major / width - 0.25), 1.0)), u32(MAX_ANISOTROPY));
    let spread = select(vec2(0.0), axis * (1.0 - width / major), count > 1u);
    let probes = Probes(uv - 0.5 * spread, spread / f32(max(count - 1u, 1u)), count);
    var sum = vec4(0.0);
    var weight = 1.0 - max(lod - f32(fine), 0.0);
    // A loop, so that the probes' code appears once.
    loop {
        sum += weight * sample_mip(texture, slot, probes, texel, place);
        if place.mip != fine || weight == 1.0 {
            break;
        }
        texel >>= vec2(1u);
        place = locate(texture, fine + 1u, texel);
        weight = 1.0 - weight;
    }
    return sum / f32(count);
}
