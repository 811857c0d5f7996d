// The page pool: one storage buffer where the device can bind a large one, and else an integer
// texture array, which default limits let grow past 128 MiB. A layer is 64 texels wide and 4,096 tall.

@if(POOL_TEXTURE) var pool: texture_2d_array<u32>;
@else var<storage, read> pool: array<vec4<u32>>;

@if(POOL_TEXTURE)
fn pool_quad(quad_address: u32) -> vec4<u32> {
    let texel = vec2(quad_address & 63u, (quad_address >> 6u) & 4095u);
    return textureLoad(pool, texel, quad_address >> 18u, 0);
}

@else
fn pool_quad(quad_address: u32) -> vec4<u32> {
    return pool[quad_address];
}

@if(POOL_TEXTURE)
fn pool_word(word_address: u32) -> u32 {
    let quad = pool_quad(word_address >> 2u);
    let pair = select(quad.xy, quad.zw, (word_address & 2u) != 0u);
    return select(pair.x, pair.y, (word_address & 1u) != 0u);
}

@else
fn pool_word(word_address: u32) -> u32 {
    return pool[word_address >> 2u][word_address & 3u];
}
