// Culls batches of instances, then the instances of those that remain.

import package::cull::append::{CULL_LANES, Outcome, append, begin_appending, culled, drawn, put_run, reserve};
import package::cull::bounds::{IN_SIGHT, OCCLUDED, instance_box, test_box};
import package::cull::cut::{VISIT_MARGIN, is_wanted, projected_error, urgency};
import package::cull::route::{cluster_address, is_drawn, route};
import package::gpu::stage::stage;
import package::scene::instance::{Instance, instance_has};
import package::scene::row::{BATCH_INSTANCES, BATCH_QUADS, INSTANCE_FORCE_ROOT, between_cells};
import package::stream::cluster::load_cluster;
import package::stream::feedback::report_page;
import package::stream::tables::{Mesh, NONE, load_group, load_mesh, load_tree_node, page_address};
import package::view::camera::{VIEW_FEW_BATCHES, view, view_has};
import package::view::instance::load_instance;
import package::view::lists::{
    INSTANCES_OUTSIDE, LISTS, LIST_BATCHES, LIST_CLUSTERS, LIST_DEFERRED, LIST_NODES, SECOND_PHASE, item_index,
};
import package::view::work::{counter, list_length, load_item, work};

var<storage, read> batch_bounds: array<vec4<u32>>;
var<storage, read> instance_order: array<u32>;

// An instance that needs no more groups than this below its roots skips the traversal.
const DIRECT_GROUPS = 4u;

fn every_batch() -> u32 {
    return (view.instance_count + BATCH_INSTANCES - 1u) / BATCH_INSTANCES;
}

fn batch_member(batch: u32, member: u32) -> u32 {
    let position = batch * BATCH_INSTANCES + member;
    if position < view.sorted_instances {
        return instance_order[position];
    }
    return position;
}

fn cull_batch(batch: u32) -> Outcome {
    let cell = bitcast<vec3<i32>>(batch_bounds[BATCH_QUADS * batch].xyz);
    let low = bitcast<vec3<f32>>(batch_bounds[BATCH_QUADS * batch + 1u].xyz);
    let high = bitcast<vec3<f32>>(batch_bounds[BATCH_QUADS * batch + 2u].xyz);
    if low.x > high.x {
        return Outcome();
    }
    var frame: Instance;
    frame.world_from_mesh = mat3x3(1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0);
    frame.translation = between_cells(cell - view.eye_cell, -view.eye_offset);
    frame.scale = 1.0;
    let verdict = test_box(instance_box(frame, low, high));
    if verdict == IN_SIGHT {
        return Outcome(stage.phase + LIST_BATCHES, 1u, vec2(batch, 0u));
    }
    return Outcome(LIST_DEFERRED, u32(verdict == OCCLUDED && stage.phase == 0u), vec2(batch, 0u));
}

@compute @workgroup_size(CULL_LANES)
fn cull_batches(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let length = begin_appending(lane, select(counter(LIST_DEFERRED), every_batch(), stage.phase == 0u));
    var job = group.x * CULL_LANES + lane;
    var outcome: Outcome;
    if job < length {
        if stage.phase != 0u {
            job = load_item(item_index(LIST_DEFERRED, job)).x;
        }
        outcome = cull_batch(job);
    }
    append(lane, outcome);
}

// The clusters of a group, if they can be drawn.
fn resident_clusters(mesh: Mesh, index: u32) -> u32 {
    let group = load_group(mesh, index);
    return select(group.cluster_count, 0u, page_address(group.page) == NONE);
}

// For the list of clusters, the item's second word is the number of leading groups to expand.
fn cull_instance(index: u32) -> Outcome {
    let instance = load_instance(index);
    if !is_drawn(instance) {
        return Outcome();
    }
    let mesh = load_mesh(instance.mesh);
    let verdict = test_box(instance_box(instance, mesh.min, mesh.max));
    if verdict == OCCLUDED && stage.phase == 0u {
        return Outcome(SECOND_PHASE + LIST_DEFERRED, 1u, vec2(index, 0u));
    }
    if verdict != IN_SIGHT {
        return culled(INSTANCES_OUTSIDE + verdict);
    }

    if mesh.unread_error > 0.0 && !instance_has(instance, INSTANCE_FORCE_ROOT) {
        let unread_px = projected_error(instance, mesh.lod_sphere, mesh.unread_error);
        if is_wanted(unread_px * VISIT_MARGIN) {
            report_page(mesh.beacon, urgency(unread_px));
        }
    }

    var groups = mesh.root_groups;
    var clusters = mesh.root_clusters;
    let available = select(mesh.group_count, groups, instance_has(instance, INSTANCE_FORCE_ROOT));
    for (; groups < available; groups++) {
        let lod_error = load_group(mesh, groups).lod_error;
        if !is_wanted(projected_error(instance, mesh.lod_sphere, lod_error) * VISIT_MARGIN) {
            break;
        }
        if groups == mesh.root_groups + DIRECT_GROUPS {
            let root = load_tree_node(mesh, 0u);
            return Outcome(stage.phase + LIST_NODES, root.child_count, vec2(index, root.first));
        }
        clusters += resident_clusters(mesh, groups);
    }
    if groups == 1u && clusters == 1u {
        let root = load_group(mesh, 0u);
        let cluster = load_cluster(cluster_address(page_address(root.page), root, 0u));
        return drawn(index, cluster, route(instance, mesh, cluster));
    }
    return Outcome(stage.phase + LIST_CLUSTERS, clusters, vec2(index, groups));
}

fn put_leading_groups(outcome: Outcome, first_position: u32) {
    let mesh = load_mesh(load_instance(outcome.item.x).mesh);
    var position = first_position;
    for (var group = 0u; group < outcome.item.y; group++) {
        let count = resident_clusters(mesh, group);
        put_run(outcome.list, position, count, vec2(outcome.item.x, group << 5u));
        position += count;
    }
}

@compute @workgroup_size(CULL_LANES)
fn cull_instances(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    var batches = list_length(stage.phase + LIST_BATCHES);
    let takes_all = stage.phase == 0u && view_has(VIEW_FEW_BATCHES);
    if takes_all {
        batches = every_batch();
        if group.x == 0u && lane == 0u {
            atomicStore(&work.counters[LIST_BATCHES], batches);
        }
    }
    var deferred = 0u;
    if stage.phase != 0u {
        deferred = counter(SECOND_PHASE + LIST_DEFERRED);
    }
    let jobs = begin_appending(lane, batches + (deferred + CULL_LANES - 1u) / CULL_LANES);
    for (var job = group.x; job < jobs; job += groups.x) {
        var index = NONE;
        if takes_all {
            index = job * BATCH_INSTANCES + lane;
        } else if job < batches {
            index = batch_member(load_item(item_index(stage.phase + LIST_BATCHES, job)).x, lane);
        } else if (job - batches) * CULL_LANES + lane < deferred {
            index = load_item(item_index(SECOND_PHASE + LIST_DEFERRED, (job - batches) * CULL_LANES + lane)).x;
        }
        var outcome: Outcome;
        if index < view.instance_count {
            outcome = cull_instance(index);
        }
        let position = reserve(lane, outcome);
        if outcome.list % LISTS == LIST_CLUSTERS {
            put_leading_groups(outcome, position);
        } else {
            put_run(outcome.list, position, outcome.count, outcome.item);
        }
    }
}
