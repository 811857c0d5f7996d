// Where a texture's texels lie in the pool of tiles.
//
// The pool is an array of layers, each of slots of 128×128 texels, each of four strips of 32 rows.
// The table is a texture, because storage buffers are the scarcer binding. Its left half is a hash
// table from the keys of resident tiles to their strips; its right half describes the open textures.

import package::shadow::page::mark_stale;
import package::stream::tables::NONE;

var tile_pool: texture_2d_array<f32>;
var tile_table: texture_2d<u32>;

const TILE_SIDE = 128u;
const STRIPS_PER_SLOT = 4u;
const SLOTS_PER_ROW = 16u;
const ROWS_PER_LAYER = 8u;
// The mips of the root lie side by side, each in half of what the one before left of this width.
const ROOT_WIDTH = 64u;
// Texels in a row of each half of the table.
const TABLE_COLUMNS = 128u;
// 2^32 over the golden ratio, for Knuth's multiplicative hashing.
const HASH_FACTOR = 0x9e3779b9u;

const WRAP_REPEAT = 0u;
const WRAP_MIRROR = 2u;

struct Texture {
    // The key of its root, which the keys of its other tiles follow.
    root_key: u32,
    // NONE until the root has arrived.
    root_strip: u32,
    // Its last column in the low half, and its last row in the high one.
    last_texel: u32,
    // A byte each: the root's mip, whether it is sRGB, the blur, and what to shift a hash by.
    facts: u32,
}

fn load_texture(handle: u32) -> Texture {
    let row = textureLoad(tile_table, vec2(TABLE_COLUMNS + handle % TABLE_COLUMNS, handle / TABLE_COLUMNS), 0);
    return Texture(row.x, row.y, row.z, row.w);
}

fn root_mip(texture: Texture) -> u32 {
    return texture.facts & 255u;
}

fn is_srgb(texture: Texture) -> bool {
    return (texture.facts & 0xff00u) != 0u;
}

// What memory pressure adds to every level of detail, in steps.
fn blur_steps(texture: Texture) -> u32 {
    return (texture.facts >> 16u) & 255u;
}

fn mip_size(texture: Texture, mip: u32) -> vec2<u32> {
    return (vec2(texture.last_texel & 0xffffu, texture.last_texel >> 16u) >> vec2(mip)) + 1u;
}

// The mip of one texel.
fn last_mip(texture: Texture) -> u32 {
    return 32u - countLeadingZeros((texture.last_texel | (texture.last_texel >> 16u)) & 0xffffu);
}

// `mip` is finer than the root's.
fn tile_key(texture: Texture, mip: u32, tile: vec2<u32>) -> u32 {
    let depth = root_mip(texture) - mip;
    let shift = max(depth, 2u) - 2u;
    let first = min(depth, 2u) + (0x55555555u & ((1u << (2u * shift)) - 1u));
    return texture.root_key + first + (tile.y << shift) + tile.x;
}

// The last key that this thread looked up, and its strip: the next sample is mostly in the same tile.
var<private> last_found: vec2<u32>;

// NONE if the tile is not resident. A texel of the table holds two pairs of a key and a strip.
fn find_strip(texture: Texture, key: u32) -> u32 {
    if key != last_found.x {
        let shift = texture.facts >> 24u;
        var bucket = (key * HASH_FACTOR) >> shift;
        var pairs: vec4<u32>;
        loop {
            pairs = textureLoad(tile_table, vec2(bucket % TABLE_COLUMNS, bucket / TABLE_COLUMNS), 0);
            if pairs.x == key || pairs.z == key || pairs.x == 0u || pairs.z == 0u {
                break;
            }
            bucket = (bucket + 1u) & (0xffffffffu >> shift);
        }
        last_found = vec2(key, select(select(NONE, pairs.w, pairs.z == key), pairs.y, pairs.x == key));
    }
    return last_found.y;
}

// A texel in the pool.
struct Place {
    // The corner of its tile, and the layer.
    corner: vec3<u32>,
    within: vec2<u32>,
    mip: u32,
    strip: u32,
}

// A texel of a mip, or the one over it in the finest mip that is resident there.
fn locate(texture: Texture, mip: u32, texel: vec2<u32>) -> Place {
    var found = mip;
    var strip = NONE;
    for (; found < root_mip(texture); found++) {
        strip = find_strip(texture, tile_key(texture, found, (texel >> vec2(found - mip)) / TILE_SIDE));
        if strip != NONE {
            break;
        }
    }
    @if(SHADOW_PAGES)
    if found != mip || blur_steps(texture) != 0u {
        mark_stale();
    }
    var within = (texel >> vec2(found - mip)) % TILE_SIDE;
    if strip == NONE {
        strip = texture.root_strip;
        within.x += ROOT_WIDTH - (ROOT_WIDTH >> (found - root_mip(texture)));
    }
    let slot = strip / STRIPS_PER_SLOT;
    let row = slot / SLOTS_PER_ROW;
    let top = row % ROWS_PER_LAYER * TILE_SIDE + strip % STRIPS_PER_SLOT * (TILE_SIDE / STRIPS_PER_SLOT);
    return Place(vec3(slot % SLOTS_PER_ROW * TILE_SIDE, top, row / ROWS_PER_LAYER), within, found, strip);
}

// A UV within one copy of the texture, from 0 to 1.
fn wrapped_uv(uv: vec2<f32>, wrap: vec2<u32>) -> vec2<f32> {
    let folded = select(uv, 1.0 - abs(fract(uv * 0.5) * 2.0 - 1.0), wrap == vec2(WRAP_MIRROR));
    return select(saturate(folded), fract(uv), wrap == vec2(WRAP_REPEAT));
}

fn nearest_texel(wrapped: vec2<f32>, size: vec2<u32>) -> vec2<u32> {
    return min(vec2<u32>(wrapped * vec2<f32>(size)), size - 1u);
}

// The four texels that a bilinear sample mixes.
struct Quad {
    low: vec2<u32>,
    high: vec2<u32>,
    // That of `high`.
    weight: vec2<f32>,
    // Tiles have no borders, which lossy storage could not keep equal to their neighbours. Along
    // these axes, `high` lies in another tile or at the texture's other end.
    split: vec2<bool>,
}

fn texel_quad(wrapped: vec2<f32>, wrap: vec2<u32>, size: vec2<u32>) -> Quad {
    let sides = vec2<f32>(size);
    let from_centre = wrapped * sides - 0.5;
    let around = select(from_centre, from_centre + sides, from_centre < vec2(0.0));
    let at = select(clamp(from_centre, vec2(0.0), sides - 1.0), around, wrap == vec2(WRAP_REPEAT));
    let low = min(vec2<u32>(at), size - 1u);
    let high = select(low + 1u, vec2(0u), low + 1u == size);
    let weight = select(at - vec2<f32>(low), vec2(0.0), size == vec2(1u));
    return Quad(low, high, weight, (high % TILE_SIDE == vec2(0u)) & (weight > vec2(0.0)));
}
