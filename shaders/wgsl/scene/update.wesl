// Swaps changed rows into place. What is left in their stead is the last frame's transform.

import package::scene::hierarchy::{batch_bounds, instance_order, scene};
import package::scene::row::{BATCH_INSTANCES, BATCH_QUADS, INSTANCE_NEW, INSTANCE_QUADS};

var<storage, read_write> instances: array<vec4<u32>>;
var<storage, read_write> instance_updates: array<vec4<u32>>;

@compute @workgroup_size(256)
fn update_instances(@builtin(global_invocation_id) thread: vec3<u32>) {
    if thread.x >= scene.update_count {
        return;
    }
    let update = thread.x * INSTANCE_QUADS;
    let rest = instance_updates[update + 4u];
    let index = rest.w;
    let row = index * INSTANCE_QUADS;
    for (var quad = 0u; quad < 4u; quad++) {
        let old = instances[row + quad];
        instances[row + quad] = instance_updates[update + quad];
        if (rest.y & INSTANCE_NEW) == 0u {
            instance_updates[update + quad] = old;
        }
    }
    instances[row + 4u] = vec4(rest.xyz, thread.x);
    instances[row + 5u] = instance_updates[update + 5u];
    instances[row + 6u] = instance_updates[update + 6u];

    var position = index;
    if index < scene.sorted_instances {
        position = instance_order[scene.sorted_instances + index];
    }
    batch_bounds[BATCH_QUADS * (position / BATCH_INSTANCES)].w = 1u;
}
