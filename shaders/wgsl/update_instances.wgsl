// Swaps changed rows into place. What is left in their stead is the last frame's transform.

@group(0) @binding(4) var<storage, read_write> instances: array<vec4<u32>>;
@group(0) @binding(12) var<storage, read_write> updates: array<vec4<u32>>;

@compute @workgroup_size(256)
fn update_instances(@builtin(global_invocation_id) thread: vec3<u32>) {
    if thread.x >= scene.update_count {
        return;
    }
    let update = thread.x * INSTANCE_QUADS;
    let rest = updates[update + 4u];
    let index = rest.w;
    let row = index * INSTANCE_QUADS;
    for (var quad = 0u; quad < 4u; quad++) {
        let old = instances[row + quad];
        instances[row + quad] = updates[update + quad];
        if (rest.y & INSTANCE_NEW) == 0u {
            updates[update + quad] = old;
        }
    }
    instances[row + 4u] = vec4(rest.xyz, thread.x);
    instances[row + 5u] = updates[update + 5u];

    var position = index;
    if index < scene.sorted_instances {
        position = instance_order[scene.sorted_instances + index];
    }
    batch_bounds[BATCH_QUADS * (position / BATCH_INSTANCES)].w = 1u;
}
