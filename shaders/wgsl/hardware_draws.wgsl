// Writes one indirect draw for each hardware bin.

@group(0) @binding(7) var<storage, read_write> draws: array<vec4<u32>>;

// `first_instance` needs a feature, so `first_vertex` names the bin.
@compute @workgroup_size(BINS - BIN_HARDWARE)
fn write_draws(@builtin(local_invocation_index) draw: u32) {
    let bin = BIN_HARDWARE + draw;
    let range = bin_range(bin);
    atomicStore(&work.counters[HARDWARE_STARTS + bin], range.x);
    draws[draw] = vec4(3u * select(SMALL_CLUSTER, 128u, bin % 2u == 1u), range.y, 384u * bin, 0u);
}
