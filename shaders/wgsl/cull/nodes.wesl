// One round of the traversal of the meshes' trees.

import package::cull::append::{CULL_LANES, Outcome, append, begin_appending, culled};
import package::cull::bounds::{IN_SIGHT, OCCLUDED, instance_box, test_box};
import package::cull::cut::{VISIT_MARGIN, is_root_error, is_wanted, may_be_too_coarse, projected_error, urgency};
import package::gpu::stage::stage;
import package::stream::feedback::report_page;
import package::stream::tables::{NONE, load_group, load_mesh, load_tree_node, page_address};
import package::view::instance::load_instance;
import package::view::lists::{CULLED_BY_ERROR, LIST_CLUSTERS, LIST_NODES, NODES_OUTSIDE, SECOND_PHASE, item_index};
import package::view::work::{list_length, load_item};

fn cull_node(job: vec2<u32>) -> Outcome {
    let instance = load_instance(job.x);
    let mesh = load_mesh(instance.mesh);
    let node = load_tree_node(mesh, job.y);
    let error_px = projected_error(instance, node.lod_sphere, node.lod_error);
    if !is_root_error(node.lod_error) && !is_wanted(error_px * VISIT_MARGIN) {
        return culled(CULLED_BY_ERROR);
    }
    let verdict = test_box(instance_box(instance, node.min, node.max));
    if verdict == OCCLUDED && stage.phase == 0u {
        return Outcome(SECOND_PHASE + LIST_NODES, 1u, job);
    }
    if verdict != IN_SIGHT {
        return culled(NODES_OUTSIDE + verdict);
    }
    if node.child_count > 0u {
        return Outcome(stage.phase + LIST_NODES + stage.round + 1u, node.child_count, vec2(job.x, node.first));
    }
    let group = load_group(mesh, node.first);
    if !is_root_error(node.lod_error) {
        report_page(group.page, urgency(error_px));
        if !may_be_too_coarse(error_px * VISIT_MARGIN) {
            return culled(CULLED_BY_ERROR);
        }
    }
    let count = select(group.cluster_count, 0u, page_address(group.page) == NONE);
    return Outcome(stage.phase + LIST_CLUSTERS, count, vec2(job.x, node.first << 5u));
}

@compute @workgroup_size(CULL_LANES)
fn cull_nodes(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let list = stage.phase + LIST_NODES + stage.round;
    let length = begin_appending(lane, list_length(list));
    for (var first = group.x * CULL_LANES; first < length; first += groups.x * CULL_LANES) {
        var outcome: Outcome;
        if first + lane < length {
            outcome = cull_node(load_item(item_index(list, first + lane)));
        }
        append(lane, outcome);
    }
}
