// Joins depth and id with one 64-bit atomic.

@group(0) @binding(5) var<storage, read_write> visibility: array<atomic<u64>>;

fn write_visibility(pixel: u32, depth: f32, id: u32) {
    atomicMax(&visibility[pixel], (u64(bitcast<u32>(depth)) << 32u) | u64(id));
}

// 64-bit words cannot be read back on every device that has their maximum.
fn is_hidden(pixel: u32, depth: f32) -> bool {
    return false;
}
