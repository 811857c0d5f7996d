// Empties a view's visibility buffer and work lists.

@group(0) @binding(5) var<storage, read_write> visibility: array<vec4<u32>>;

@compute @workgroup_size(256)
fn clear(@builtin(global_invocation_id) thread: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    if thread.x < COUNTERS {
        atomicStore(&work.counters[thread.x], 0u);
    }
    for (var quad = thread.x; quad < arrayLength(&visibility); quad += 256u * groups.x) {
        visibility[quad] = vec4(0u);
    }
}
