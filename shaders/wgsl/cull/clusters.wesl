// Applies the cut rule to each candidate cluster, culls it, and bins it for a rasterizer.

import package::cull::append::{CULL_LANES, Outcome, append, begin_appending, culled, drawn};
import package::cull::bounds::{Box, IN_SIGHT, OCCLUDED, test_box};
import package::cull::cut::{is_root_error, is_too_coarse, is_wanted, projected_error, urgency};
import package::cull::route::{box_radius, cluster_address, cluster_box, route};
import package::gpu::stage::stage;
import package::scene::instance::{Instance, instance_has};
import package::scene::row::{INSTANCE_FORCE_ROOT, INSTANCE_KEEPS_ANGLES};
import package::stream::cluster::{Cluster, load_cluster};
import package::stream::feedback::report_page;
import package::stream::pool::pool_quad;
import package::stream::tables::{NONE, load_group, load_mesh, page_address};
import package::view::camera::{VIEW_CULLING, view, view_has};
import package::view::instance::load_instance;
import package::view::lists::{
    CLUSTERS_OUTSIDE, CULLED_BY_CONE, CULLED_BY_ERROR, LIST_CLUSTERS, SECOND_PHASE, VISIBLE_TWO_SIDED, VISIBLE_WAITING,
    item_index,
};
import package::view::work::{list_length, load_item};

// Snapping can turn a face that is seen nearly edge-on.
const CONE_MARGIN = 0.02;

fn faces_away(instance: Instance, cluster: Cluster, box: Box) -> bool {
    let cone = unpack4x8snorm(pool_quad(cluster.address + 1u).w);
    let keeps_angles = instance_has(instance, INSTANCE_KEEPS_ANGLES) && instance.max_offset == 0.0;
    if cone.w >= 1.0 || !keeps_angles || !view_has(VIEW_CULLING) {
        return false;
    }
    let axis = normalize(instance.world_from_mesh * cone.xyz);
    let from_eye = box.center * view.cull_eye.w - view.cull_eye.xyz;
    let radius = box_radius(box) * view.cull_eye.w;
    return dot(from_eye, axis) - radius >= (cone.w + CONE_MARGIN) * (length(from_eye) + radius);
}

fn cull_cluster(job: vec2<u32>) -> Outcome {
    let instance = load_instance(job.x);
    let mesh = load_mesh(instance.mesh);
    let group = load_group(mesh, job.y >> 5u);
    let is_root = is_root_error(group.lod_error);
    let error_px = projected_error(instance, group.lod_sphere, group.lod_error);
    if !is_root && !is_too_coarse(instance, group) {
        return culled(CULLED_BY_ERROR);
    }

    let cluster = load_cluster(cluster_address(page_address(group.page), group, job.y & 31u));
    var wanted_page = NONE;
    var finer_error_px = 0.0;
    var refines = false;
    if cluster.finer_group < mesh.group_count && !instance_has(instance, INSTANCE_FORCE_ROOT) {
        let finer = load_group(mesh, cluster.finer_group);
        finer_error_px = projected_error(instance, finer.lod_sphere, finer.lod_error);
        refines = is_too_coarse(instance, finer);
        wanted_page = select(NONE, finer.page, refines || is_wanted(finer_error_px));
    }
    let box = cluster_box(instance, mesh, cluster);
    let verdict = test_box(box);
    // A page that replaces a cluster in sight is in use, even when all of it is culled: evicting
    // it would bring the cluster back, and the cluster would ask for it again.
    if verdict == IN_SIGHT && wanted_page != NONE {
        report_page(wanted_page, urgency(finer_error_px));
    }
    if refines && page_address(wanted_page) != NONE {
        return culled(CULLED_BY_ERROR);
    }
    if verdict < OCCLUDED || (verdict == OCCLUDED && stage.phase != 0u) {
        return culled(CLUSTERS_OUTSIDE + verdict);
    }

    var destination = route(instance, mesh, cluster);
    if (destination.flags & VISIBLE_TWO_SIDED) == 0u && faces_away(instance, cluster, box) {
        return culled(CULLED_BY_CONE);
    }
    if verdict == OCCLUDED {
        return Outcome(SECOND_PHASE + LIST_CLUSTERS, 1u, job);
    }
    if !is_root {
        report_page(group.page, urgency(error_px));
    }
    destination.flags |= select(0u, VISIBLE_WAITING, refines);
    return drawn(job.x, cluster, destination);
}

@compute @workgroup_size(CULL_LANES)
fn cull_clusters(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let list = stage.phase + LIST_CLUSTERS;
    let length = begin_appending(lane, list_length(list));
    for (var first = group.x * CULL_LANES; first < length; first += groups.x * CULL_LANES) {
        var outcome: Outcome;
        if first + lane < length {
            outcome = cull_cluster(load_item(item_index(list, first + lane)));
        }
        append(lane, outcome);
    }
}
