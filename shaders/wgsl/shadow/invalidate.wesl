// Marks the pages that a changed caster was in, or is in now.

import package::cull::bounds::instance_box;
import package::cull::route::is_drawn;
import package::shadow::casters::{caster_box, host_casters, is_in_page};
import package::shadow::page::{enter_page, mark_stale, shadow_slots};
import package::shadow::pool::shadow_pool;
import package::stream::tables::load_mesh;
import package::view::instance::load_instance;
import package::view::motion::load_replaced_instance;

// The slots that one lane holds its change against.
const SLOTS_A_LANE = 64u;

fn touches_page(change: u32) -> bool {
    if change >= shadow_pool.frame.row_changes {
        return is_in_page(caster_box(host_casters[change - shadow_pool.frame.row_changes]));
    }
    var instance = load_replaced_instance(change / 2u);
    if change % 2u == 1u {
        instance = load_instance(instance.index);
    }
    if !is_drawn(instance) {
        return false;
    }
    let mesh = load_mesh(instance.mesh);
    return is_in_page(instance_box(instance, mesh.min, mesh.max));
}

@compute @workgroup_size(64)
fn invalidate(@builtin(global_invocation_id) thread: vec3<u32>) {
    if thread.x >= shadow_pool.frame.row_changes + shadow_pool.frame.caster_changes {
        return;
    }
    let end = min((thread.y + 1u) * SLOTS_A_LANE, shadow_pool.frame.slot_count);
    for (var slot = thread.y * SLOTS_A_LANE; slot < end; slot++) {
        if shadow_slots.slots[slot].key != 0u && atomicLoad(&shadow_slots.slots[slot].is_stale) == 0u {
            enter_page(slot);
            if touches_page(thread.x) {
                mark_stale();
            }
        }
    }
}
