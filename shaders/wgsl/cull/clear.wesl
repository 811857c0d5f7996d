// Empties a view's visibility buffer and work lists.

import package::view::lists::COUNTERS;
import package::view::work::work;

var<storage, read_write> visibility: array<vec4<u32>>;

fn clear_visibility(thread: u32, threads: u32) {
    for (var quad = thread; quad < arrayLength(&visibility); quad += threads) {
        visibility[quad] = vec4(0u);
    }
}

@compute @workgroup_size(256)
fn clear(@builtin(global_invocation_id) thread: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    if thread.x < COUNTERS {
        atomicStore(&work.counters[thread.x], 0u);
    }
    clear_visibility(thread.x, 256u * groups.x);
}
