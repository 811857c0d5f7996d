// The tiles that a frame samples, or would if nothing were blurred or still loading.
//
// They are kept in a hash set, whose size follows the picture and not the textures. Each run of
// occupied words is kept in falling order (Shun and Blelloch 2014, "Phase-Concurrent Hash Tables
// for Determinism"): that needs only atomicMax, and equal requests give equal words.

import package::texture::table::{
    HASH_FACTOR, Place, TILE_SIDE, Texture, mip_size, nearest_texel, root_mip, tile_key, wrapped_uv,
};

struct TileRequests {
    // In x, from 0 to TURNS - 1.
    turn: vec4<u32>,
    // A power of two of words, each 0, or a key above its need: the blur at which it is not sampled.
    words: array<atomic<u32>>,
}

var<storage, read_write> tile_requests: TileRequests;

// A prime, so that a view that is drawn in every second or third frame still meets every turn.
const TURNS = 5u;
const NEED_BITS = 4u;
const STEPS_PER_MIP = 4u;
// A set that is too full loses requests. It is then made larger.
const MAX_PROBES = 32u;

var<private> last_request: u32;

fn insert_request(request: u32) {
    if request == last_request {
        return;
    }
    last_request = request;
    let last = arrayLength(&tile_requests.words) - 1u;
    var at = ((request >> NEED_BITS) * HASH_FACTOR) >> countLeadingZeros(last);
    var carried = request;
    for (var probe = 0u; probe < MAX_PROBES; probe++) {
        var held = atomicLoad(&tile_requests.words[at]);
        if held < carried {
            held = atomicMax(&tile_requests.words[at], carried);
        }
        if held == 0u || (held ^ carried) >> NEED_BITS == 0u {
            break;
        }
        carried = min(carried, held);
        at = (at + 1u) & last;
    }
}

// Whether a sample that wanted mip `wanted`, and found `place`, makes its requests in this frame. One
// whose tile is missing always does. The others take turns, tile by tile, so that whole warps skip them.
fn is_due(place: Place, wanted: u32) -> bool {
    return place.mip != wanted || place.strip % TURNS == tile_requests.turn.x;
}

// Requests the tiles of mip `floor(lod)` that lie within `reach` of `uv`, and a texel more.
fn request_tiles(texture: Texture, wrap: vec2<u32>, uv: vec2<f32>, reach: vec2<f32>, lod: f32) {
    let mip = u32(max(lod, 0.0));
    if mip >= root_mip(texture) {
        return;
    }
    let need = clamp(u32(ceil((f32(mip + 1u) - lod) * f32(STEPS_PER_MIP))), 1u, (1u << NEED_BITS) - 1u);
    let size = mip_size(texture, mip);
    var texel = nearest_texel(wrapped_uv(uv, wrap), size);
    let margin = vec2<u32>(reach * vec2<f32>(size)) + 2u;
    let to_edge = min(min(texel % TILE_SIDE, ~texel % TILE_SIDE), size - 1u - texel);
    let corners = select(0u, 4u, any(to_edge < margin));
    for (var corner = 0u; ; corner++) {
        insert_request((tile_key(texture, mip, texel / TILE_SIDE) << NEED_BITS) | need);
        if corner == corners {
            break;
        }
        let side = vec2(f32(corner & 1u), f32(corner >> 1u)) * 2.0 - 1.0;
        texel = nearest_texel(wrapped_uv(uv + side * (reach + 1.0 / vec2<f32>(size)), wrap), size);
    }
}
