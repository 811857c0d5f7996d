// Swaps changed rows into place. The old ones are left in their stead, and each of a pair names the other.

import package::scene::hierarchy::{batch_bounds, instance_order, scene};
import package::scene::row::{BATCH_INSTANCES, BATCH_QUADS, INSTANCE_QUADS};

var<storage, read_write> instances: array<vec4<u32>>;
var<storage, read_write> instance_updates: array<vec4<u32>>;

@compute @workgroup_size(256)
fn update_instances(@builtin(global_invocation_id) thread: vec3<u32>) {
    if thread.x >= scene.update_count {
        return;
    }
    let update = thread.x * INSTANCE_QUADS;
    let index = instance_updates[update + 4u].w;
    let row = index * INSTANCE_QUADS;
    for (var quad = 0u; quad < INSTANCE_QUADS; quad++) {
        var old = instances[row + quad];
        var content = instance_updates[update + quad];
        if quad == 4u {
            old.w = index;
            content.w = thread.x;
        }
        instances[row + quad] = content;
        instance_updates[update + quad] = old;
    }

    var position = index;
    if index < scene.sorted_instances {
        position = instance_order[scene.sorted_instances + index];
    }
    batch_bounds[BATCH_QUADS * (position / BATCH_INSTANCES)].w = 1u;
}
