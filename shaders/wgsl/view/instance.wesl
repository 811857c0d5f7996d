// Instances as a view sees them: from its eye.

import package::host::absent::{may_move, vertex_offset};
import package::scene::instance::{Instance, instance_has, load_instance_from};
import package::scene::row::INSTANCE_FORCE_ROOT;
import package::shadow::lookup::LEAST_FACING;
import package::shadow::page::{current_slot, shadow_slots};
import package::stream::attributes::{cluster_flags, vertex_frame};
import package::stream::cluster::{Cluster, mesh_position};
import package::stream::material::MATERIAL_QUADS;
import package::stream::tables::{Mesh, NONE, load_group};
import package::view::camera::{unit_or, view};
import package::view::exact::{pin3, pin4};

fn load_instance(index: u32) -> Instance {
    return load_instance_from(index, view.eye_cell, view.eye_offset);
}

// 0 for the built-in material shader.
fn shader_of(instance: Instance) -> u32 {
    return select(instance.shader, view.default_shader.x, instance.shader == 0u);
}

// The address in the tables of the material that the cluster is drawn with.
fn material_address(instance: Instance, mesh: Mesh, cluster: Cluster) -> u32 {
    let own = mesh.materials + MATERIAL_QUADS * cluster.material;
    return select(instance.material, own, instance.material == NONE);
}

// How far two cuts of an instance may lie apart, if those of an ordinary one may by `usual`. No cut is
// coarser than the roots, and with `force_root` all views draw the same one.
fn cuts_apart(instance: Instance, mesh: Mesh, usual: f32) -> f32 {
    var root_error = mesh.unread_error;
    if mesh.root_groups < mesh.group_count {
        root_error = load_group(mesh, mesh.root_groups).lod_error;
    }
    let most = select(2.0 * root_error * instance.scale, 0.0, instance_has(instance, INSTANCE_FORCE_ROOT));
    return max(usual, min(usual / max(instance.error_scale, 1e-9), most));
}

// An instance that is drawn coarser than the threshold has cuts that lie farther apart than a lookup
// allows for. So it moves away from the light by the rest, over the cosine of incidence.
fn coarse_caster_push(instance: Instance, mesh: Mesh, cluster: Cluster, vertex: u32, world: vec3<f32>) -> vec3<f32> {
    let ray = world * view.cull_eye.w - view.cull_eye.xyz;
    let allowed = shadow_slots.slots[current_slot].view.cuts_apart * length(ray) / view.lod_scale;
    let apart = cuts_apart(instance, mesh, allowed);
    let ahead = unit_or(ray, vec3(0.0));
    let normal = unit_or(instance.world_from_mesh * vertex_frame(cluster, cluster_flags(cluster), vertex).normal, ahead);
    return ahead * ((apart - allowed) / max(abs(dot(normal, ahead)), LEAST_FACING));
}

// Every rasterizer must find the same place for a vertex that clusters share.
fn clip_position(instance: Instance, mesh: Mesh, cluster: Cluster, vertex: u32) -> vec4<f32> {
    let local = mesh_position(mesh, cluster, vertex);
    let axes = instance.world_from_mesh;
    var world = pin3(fma(axes[2], local.zzz, pin3(instance.translation)));
    world = pin3(fma(axes[1], local.yyy, world));
    world = pin3(fma(axes[0], local.xxx, world));
    if may_move(instance) {
        world = pin3(world + vertex_offset(instance, local, false));
    }
    @if(SHADOW_PAGES)
    if instance.error_scale < 1.0 {
        world += coarse_caster_push(instance, mesh, cluster, vertex, world);
    }
    var clip = pin4(fma(view.clip_from_world[2], world.zzzz, view.clip_from_world[3]));
    clip = pin4(fma(view.clip_from_world[1], world.yyyy, clip));
    return pin4(fma(view.clip_from_world[0], world.xxxx, clip));
}
