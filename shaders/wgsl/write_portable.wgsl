// Joins depth with a 32-bit atomic. A last pass of the same pipeline draws everything again, and
// writes the ids of the fragments that won. A depth-only view leaves that pass out.

@group(0) @binding(5) var<storage, read_write> visibility: array<atomic<u32>>;

fn depth_word(pixel: u32) -> u32 {
    return (pixel + 1u) * view.pixel_words - 1u;
}

fn write_visibility(pixel: u32, depth: f32, id: u32) {
    if stage.phase != ID_PHASE {
        atomicMax(&visibility[depth_word(pixel)], bitcast<u32>(depth));
    } else if !is_hidden(pixel, depth) {
        atomicMax(&visibility[2u * pixel], id);
    }
}

fn is_hidden(pixel: u32, depth: f32) -> bool {
    return bitcast<u32>(depth) < atomicLoad(&visibility[depth_word(pixel)]);
}
