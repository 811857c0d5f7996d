// The page pool as one storage buffer, for devices that can bind a large one.

@group(0) @binding(1) var<storage, read> pool: array<vec4<u32>>;

fn pool_quad(quad_address: u32) -> vec4<u32> {
    return pool[quad_address];
}

fn pool_word(word_address: u32) -> u32 {
    return pool[word_address >> 2u][word_address & 3u];
}
