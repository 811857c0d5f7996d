// Decides whether an instance takes part in a view, and which bin draws a cluster.

import package::cull::bounds::{Box, instance_box};
import package::scene::instance::{Instance, instance_has};
import package::scene::row::{
    INSTANCE_CASTS_SHADOW, INSTANCE_ENABLED, INSTANCE_LOCK_COMPUTE, INSTANCE_LOCK_HARDWARE, INSTANCE_WAITING,
};
import package::shadow::page::mark_stale;
import package::stream::cluster::{CLUSTER_QUADS, Cluster};
import package::stream::material::{BLENDED, MASKED, TWO_SIDED, load_material};
import package::stream::pool::pool_quad;
import package::stream::tables::{Group, Mesh};
import package::view::camera::{
    VIEW_BACK_FACES, VIEW_HARDWARE, VIEW_HARDWARE_ONLY, VIEW_ORTHOGRAPHIC, VIEW_SHADOW, page_defaults, project, view,
    view_has,
};
import package::view::clip::clip_clearance;
import package::view::instance::{material_address, shader_of};
import package::view::lists::{
    BIN_BLENDED, BIN_COMPUTE, BIN_COMPUTE_MASKED, BIN_HARDWARE, BIN_HARDWARE_MASKED, BIN_HARDWARE_TWO_SIDED,
    SMALL_CLUSTER, VISIBLE_HARDWARE, VISIBLE_HOSTED, VISIBLE_MASKED, VISIBLE_TWO_SIDED,
};

fn is_drawn(instance: Instance) -> bool {
    return instance_has(instance, INSTANCE_ENABLED) && (instance.mask & view.mask) != 0u
        && (instance_has(instance, INSTANCE_CASTS_SHADOW) || !view_has(VIEW_SHADOW));
}

fn has_bit(bits: vec4<u32>, index: u32) -> bool {
    return ((bits[(index >> 5u) & 3u] >> (index & 31u)) & 1u) != 0u;
}

fn may_discard(instance: Instance) -> bool {
    let shader = shader_of(instance);
    @if(SHADOW_PAGES) return has_bit(page_defaults.discarding_shaders[shader >> 7u], shader);
    @else return has_bit(view.discarding_shaders[shader >> 7u], shader);
}

// Whether the host's shader decides what it covers, which may then differ in every frame.
fn is_hosted(instance: Instance) -> bool {
    let shader = shader_of(instance);
    @if(SHADOW_PAGES) let moving = page_defaults.moving_shaders[shader >> 7u];
    @else let moving = view.moving_shaders[shader >> 7u];
    return may_discard(instance) || (instance.max_offset > 0.0 && has_bit(moving, shader));
}

fn cluster_address(page: u32, group: Group, member: u32) -> u32 {
    return page + CLUSTER_QUADS * (group.first_cluster + member);
}

fn cluster_box(instance: Instance, mesh: Mesh, cluster: Cluster) -> Box {
    let extent = vec3<i32>(pool_quad(cluster.address + 1u).xyz);
    return instance_box(
        instance, vec3<f32>(cluster.corner) * mesh.step, vec3<f32>(cluster.corner + extent) * mesh.step,
    );
}

// Bounds the radius only where the axes are at right angles.
fn box_radius(box: Box) -> f32 {
    let axes = box.half_axes;
    return sqrt(dot(axes[0], axes[0]) + dot(axes[1], axes[1]) + dot(axes[2], axes[2]));
}

fn wants_hardware(instance: Instance, mesh: Mesh, cluster: Cluster) -> bool {
    if !view_has(VIEW_HARDWARE) || view_has(VIEW_HARDWARE_ONLY) {
        return view_has(VIEW_HARDWARE_ONLY);
    }
    if instance_has(instance, INSTANCE_LOCK_HARDWARE | INSTANCE_LOCK_COMPUTE) {
        return instance_has(instance, INSTANCE_LOCK_HARDWARE);
    }
    let box = cluster_box(instance, mesh, cluster);
    let edge = bitcast<f32>(pool_quad(cluster.address + 3u).z) * mesh.step * instance.scale;
    var nearest = 1.0;
    if !view_has(VIEW_ORTHOGRAPHIC) {
        nearest = max(project(view.clip_from_world, box.center).w - box_radius(box), 1e-20);
    }
    return edge * view.pixel_scale / nearest > view.crossover_px;
}

fn may_be_clipped(instance: Instance, mesh: Mesh, cluster: Cluster) -> bool {
    if view.clip_plane_count == 0u {
        return false;
    }
    let box = cluster_box(instance, mesh, cluster);
    return clip_clearance(box.center, box.half_axes).x < 0.0;
}

struct Route {
    bin: u32,
    // `VISIBLE_` bits.
    flags: u32,
    // A blended cluster casts no shadow.
    is_drawn: bool,
}

fn route(instance: Instance, mesh: Mesh, cluster: Cluster) -> Route {
    let material = load_material(material_address(instance, mesh, cluster)).flags;
    let two_sided = (material & TWO_SIDED) != 0u || view_has(VIEW_BACK_FACES);
    let masked = (material & (MASKED | BLENDED)) != 0u || may_discard(instance) || may_be_clipped(instance, mesh, cluster);
    let blended = (material & BLENDED) != 0u;
    let hosted = is_hosted(instance);
    if hosted {
        mark_stale();
    }
    let hardware = !blended && !hosted && wants_hardware(instance, mesh, cluster);
    var pair = select(select(BIN_COMPUTE, BIN_COMPUTE_MASKED, masked), BIN_BLENDED, blended);
    if hardware {
        pair = select(select(BIN_HARDWARE, BIN_HARDWARE_TWO_SIDED, two_sided), BIN_HARDWARE_MASKED, masked);
    }
    return Route(
        pair + u32(max(cluster.triangle_count, cluster.vertex_count) > SMALL_CLUSTER),
        u32(two_sided) * VISIBLE_TWO_SIDED + u32(masked) * VISIBLE_MASKED + u32(hardware) * VISIBLE_HARDWARE
            + u32(hosted) * VISIBLE_HOSTED,
        !(blended && view_has(VIEW_SHADOW)) && !instance_has(instance, INSTANCE_WAITING),
    );
}
