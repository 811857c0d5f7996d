// Fits a box around each batch of instances whose members have changed.

import package::scene::hierarchy::{batch_bounds, instance_order, scene};
import package::scene::instance::{instance_has, instances, load_instance_from, world_position};
import package::scene::row::{BATCH_INSTANCES, BATCH_QUADS, INSTANCE_ENABLED, INSTANCE_QUADS};
import package::stream::tables::load_mesh;

var<workgroup> lows: array<vec3<f32>, BATCH_INSTANCES>;
var<workgroup> highs: array<vec3<f32>, BATCH_INSTANCES>;
var<workgroup> is_stale: u32;

fn instance_at(position: u32) -> u32 {
    if position < scene.sorted_instances {
        return instance_order[position];
    }
    return position;
}

@compute @workgroup_size(BATCH_INSTANCES)
fn refit(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    for (var batch = group.x; batch * BATCH_INSTANCES < scene.instance_count; batch += groups.x) {
        if lane == 0u {
            is_stale = batch_bounds[BATCH_QUADS * batch].w | scene.refit_all;
        }
        if workgroupUniformLoad(&is_stale) == 0u {
            continue;
        }
        let cell = instances[instance_at(batch * BATCH_INSTANCES) * INSTANCE_QUADS + 3u].xyz;
        let position = batch * BATCH_INSTANCES + lane;
        var low = vec3(3e38);
        var high = vec3(-3e38);
        if position < scene.instance_count {
            let instance = load_instance_from(instance_at(position), bitcast<vec3<i32>>(cell), vec3(0.0));
            if instance_has(instance, INSTANCE_ENABLED) {
                let mesh = load_mesh(instance.mesh);
                let center = world_position(instance, 0.5 * (mesh.min + mesh.max));
                let axes = instance.world_from_mesh;
                let half = mat3x3(abs(axes[0]), abs(axes[1]), abs(axes[2])) * (0.5 * (mesh.max - mesh.min));
                let padded = half + instance.max_offset + 1e-6 * (half + abs(center) + abs(instance.translation));
                low = center - padded;
                high = center + padded;
            }
        }
        for (var width = BATCH_INSTANCES / 2u; width > 0u; width /= 2u) {
            if lane >= width && lane < 2u * width {
                lows[lane] = low;
                highs[lane] = high;
            }
            workgroupBarrier();
            if lane < width {
                low = min(low, lows[lane + width]);
                high = max(high, highs[lane + width]);
            }
        }
        if lane == 0u {
            batch_bounds[BATCH_QUADS * batch] = vec4(cell, 0u);
            batch_bounds[BATCH_QUADS * batch + 1u] = bitcast<vec4<u32>>(vec4(low, 0.0));
            batch_bounds[BATCH_QUADS * batch + 2u] = bitcast<vec4<u32>>(vec4(high, 0.0));
        }
    }
}
