// After an overflow, clears the view and selects a cut that is sure to fit: each instance takes as
// many of its coarsest groups as its share of the bins allows. Any such prefix is a valid cut.

import package::cull::bounds::{covers_no_center, footprint, instance_box};
import package::cull::clear::clear_visibility;
import package::cull::cut::is_too_coarse;
import package::cull::instances::batch_member;
import package::cull::route::{cluster_address, is_drawn, route};
import package::scene::instance::{Instance, instance_has};
import package::scene::row::{BATCH_INSTANCES, INSTANCE_FORCE_ROOT};
import package::shadow::page::{enter_page, mark_stale, shadow_slots};
import package::stream::cluster::load_cluster;
import package::stream::tables::{Mesh, NONE, load_group, load_mesh, page_address};
import package::view::camera::{VIEW_CULLING, page_defaults, view, view_has};
import package::view::instance::load_instance;
import package::view::lists::{
    BINS, COUNT_TRIANGLES, FALLBACK, LISTS, LIST_BATCHES, LIST_CLUSTERS, LIST_NODES, OVERFLOWED, SECOND_PHASE,
    VISIBLE_FALLBACK, item_index, list_capacity,
};
import package::view::work::{counter, list_length, load_item, put_item, work};

// One lane walks them all.
const FALLBACK_GROUPS = 256u;

var<workgroup> overflows: atomic<u32>;

fn has_overflowed(list: u32) -> bool {
    if list < BINS {
        let pair = list & ~1u;
        let small = counter(pair) + counter(SECOND_PHASE + pair);
        return small + counter(pair + 1u) + counter(SECOND_PHASE + pair + 1u) > list_capacity(list);
    }
    let is_queue = list == LIST_BATCHES || (list % LISTS >= LIST_NODES && list % LISTS <= LIST_CLUSTERS);
    return is_queue && counter(list) > list_capacity(list);
}

fn is_selected(instance: Instance, mesh: Mesh, index: u32, prefix: u32) -> bool {
    if index >= prefix {
        return false;
    }
    let group = load_group(mesh, index);
    return index < mesh.root_groups || (is_too_coarse(instance, group) && page_address(group.page) != NONE);
}

fn select_prefix(index: u32, share: u32) {
    let instance = load_instance(index);
    if !is_drawn(instance) {
        return;
    }
    let mesh = load_mesh(instance.mesh);
    let area = footprint(instance_box(instance, mesh.min, mesh.max), view.cull_clip_from_world);
    if view_has(VIEW_CULLING) && (area.outside || covers_no_center(area)) {
        return;
    }
    var prefix = mesh.root_groups;
    var spare = select(share, 0u, instance_has(instance, INSTANCE_FORCE_ROOT));
    for (; prefix < min(mesh.group_count, mesh.root_groups + FALLBACK_GROUPS); prefix++) {
        let clusters = load_group(mesh, prefix).cluster_count;
        if clusters > spare {
            break;
        }
        spare -= clusters;
    }

    for (var g = 0u; g < prefix; g++) {
        if !is_selected(instance, mesh, g, prefix) {
            continue;
        }
        let group = load_group(mesh, g);
        for (var member = 0u; member < group.cluster_count; member++) {
            let cluster = load_cluster(cluster_address(page_address(group.page), group, member));
            let destination = route(instance, mesh, cluster);
            if destination.is_drawn && !is_selected(instance, mesh, cluster.finer_group, prefix) {
                let list = FALLBACK + destination.bin;
                let item = vec2(index | destination.flags | VISIBLE_FALLBACK, cluster.address);
                put_item(list, atomicAdd(&work.counters[list], 1u), item);
                atomicAdd(&work.counters[FALLBACK + COUNT_TRIANGLES], cluster.triangle_count);
            }
        }
    }
}

// Nothing has been drawn into pages yet. All of them share the bins.
@if(SHADOW_PAGES)
fn select_prefixes(thread: u32, threads: u32) {
    for (var page = thread; page < shadow_slots.due_count; page += threads) {
        enter_page(shadow_slots.due[page]);
        mark_stale();
    }
    let places = list_length(LIST_BATCHES) * BATCH_INSTANCES;
    let listed = min(places, shadow_slots.due_count * page_defaults.instance_count);
    for (var place = thread; place < places; place += threads) {
        let batch = load_item(item_index(LIST_BATCHES, place / BATCH_INSTANCES)).x;
        let index = batch_member(batch, place % BATCH_INSTANCES);
        if index < view.instance_count {
            select_prefix(index, view.fallback_share / listed);
        }
    }
}

@else
fn select_prefixes(thread: u32, threads: u32) {
    clear_visibility(thread, threads);
    for (var index = thread; index < view.instance_count; index += threads) {
        select_prefix(index, view.fallback_share);
    }
}

@compute @workgroup_size(64)
fn fall_back(
    @builtin(global_invocation_id) thread: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    if lane == 0u {
        atomicStore(&overflows, 0u);
    }
    workgroupBarrier();
    if has_overflowed(lane) {
        atomicStore(&overflows, 1u);
    }
    workgroupBarrier();
    if atomicLoad(&overflows) == 0u {
        return;
    }
    if thread.x == 0u {
        atomicStore(&work.counters[OVERFLOWED], 1u);
    }
    select_prefixes(thread.x, 64u * groups.x);
}
