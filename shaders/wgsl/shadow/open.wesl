// Starts on the pages that are due: clears each, and lists the batches of instances that it may show.

import package::cull::append::{CULL_LANES, Outcome, append, begin_appending};
import package::cull::clear::visibility;
import package::cull::instances::cull_batch;
import package::scene::row::BATCH_INSTANCES;
import package::shadow::page::{PAGE_TEXELS, POOL_HEAD_WORDS, enter_page, shadow_slots};
import package::view::camera::page_defaults;

@compute @workgroup_size(CULL_LANES)
fn open_pages(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let pages = begin_appending(lane, shadow_slots.due_count);
    let threads = groups.x * CULL_LANES;
    let page_quads = PAGE_TEXELS / 4u;
    for (var quad = group.x * CULL_LANES + lane; quad < pages * page_quads; quad += threads) {
        visibility[POOL_HEAD_WORDS / 4u + shadow_slots.due[quad / page_quads] * page_quads + quad % page_quads] = vec4(0u);
    }

    let batches = (page_defaults.instance_count + BATCH_INSTANCES - 1u) / BATCH_INSTANCES;
    for (var first = group.x * CULL_LANES; first < pages * batches; first += threads) {
        var outcome: Outcome;
        if first + lane < pages * batches {
            enter_page(shadow_slots.due[(first + lane) / batches]);
            outcome = cull_batch((first + lane) % batches);
        }
        append(lane, outcome);
    }
}
