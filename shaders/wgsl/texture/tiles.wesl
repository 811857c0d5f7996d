// Where a texture's texels lie in a shared array of tiles.
//
// A level is the logarithm of a mip's side. A mip is cut into tiles of 128 texels, each stored with
// a border of 4 that wraps around the texture; the levels up to 6 share one tile.

const TILE_LEVEL = 7u;
const TILE_SIDE = 128u;
const TILE_BORDER = 4u;
const STORED_TILE_SIDE = 136u;
const TILES_PER_ROW = 16u;
const TILES_PER_LAYER = 512u;
const TILE_TABLE_WIDTH = 1024u;
const TOP_LEVEL = 14;
const HANDLE_ADDRESS = 0x0fffffffu;
const HANDLE_SRGB = 0x10000000u;

const WRAP_REPEAT = 0u;
const WRAP_MIRROR = 2u;

// A resident mip.
struct TileLevel {
    level: u32,
    // No finer mip is resident.
    finest: bool,
    // The table address of its first tile, or 0 while the texture has no mip at all.
    tiles: u32,
}

// A texture's handle addresses one entry a level, which names the nearest resident mip.
fn unpack_tile_level(entry: u32) -> TileLevel {
    return TileLevel(entry & 15u, (entry & 16u) != 0u, entry >> 5u);
}

fn tile_table_texel(address: u32) -> vec2<u32> {
    return vec2(address % TILE_TABLE_WIDTH, address / TILE_TABLE_WIDTH);
}

// A UV in a mip's texels, within one copy of the texture.
fn wrapped_texel(uv: vec2<f32>, wrap: vec2<u32>, level: u32) -> vec2<f32> {
    let side = f32(1u << level);
    let folded = select(uv, 1.0 - abs(fract(uv * 0.5) * 2.0 - 1.0), wrap == vec2(WRAP_MIRROR));
    let clamped = clamp(folded * side, vec2(0.5), vec2(side - 0.5));
    return select(clamped, fract(uv) * side, wrap == vec2(WRAP_REPEAT));
}

fn tile_of(texel: vec2<f32>, level: u32) -> vec2<u32> {
    return min(vec2<u32>(texel), vec2((1u << level) - 1u)) / TILE_SIDE;
}

fn tile_address(mip: TileLevel, tile: vec2<u32>) -> u32 {
    return mip.tiles + (tile.y << (max(mip.level, TILE_LEVEL) - TILE_LEVEL)) + tile.x;
}

// What to add to a mip's texel to find it in the layer that holds `slot`.
fn tile_offset(slot: u32, tile: vec2<u32>, level: u32) -> vec2<i32> {
    var corner = vec2(slot % TILES_PER_ROW, slot % TILES_PER_LAYER / TILES_PER_ROW) * STORED_TILE_SIDE;
    if level < 4u {
        corner += vec2(48u - 16u * level, 72u);
    } else if level < TILE_LEVEL {
        corner.x += TILE_SIDE - (2u << level) + 8u * (6u - level);
    }
    return vec2<i32>(corner + TILE_BORDER) - vec2<i32>(tile * TILE_SIDE);
}
