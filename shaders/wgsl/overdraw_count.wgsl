// Counts the fragments of each pixel, for the debug views.

@group(0) @binding(11) var<storage, read_write> overdraw: array<atomic<u32>>;

fn count_fragment(pixel: u32) {
    if stage.phase != ID_PHASE {
        atomicAdd(&overdraw[pixel], 1u);
    }
}
