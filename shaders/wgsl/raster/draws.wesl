// Writes one indirect draw for each hardware bin.

import package::view::lists::{BINS, BIN_HARDWARE, HARDWARE_STARTS, SMALL_CLUSTER};
import package::view::work::{bin_range, work};

var<storage, read_write> draws: array<vec4<u32>>;

// Every draw starts at 0: DX12 hides its first vertex and instance unless wgpu validates it.
@compute @workgroup_size(BINS - BIN_HARDWARE)
fn write_draws(@builtin(local_invocation_index) draw: u32) {
    let bin = BIN_HARDWARE + draw;
    let range = bin_range(bin);
    atomicStore(&work.counters[HARDWARE_STARTS + bin], range.x);
    draws[draw] = vec4(3u * select(SMALL_CLUSTER, 128u, bin % 2u == 1u), range.y, 0u, 0u);
}
