// Instances as a view sees them: from its eye.

import package::host::absent::{may_move, vertex_offset};
import package::scene::instance::{Instance, load_instance_from};
import package::stream::cluster::{Cluster, mesh_position};
import package::stream::material::MATERIAL_QUADS;
import package::stream::tables::{Mesh, NONE};
import package::view::camera::view;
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
    var clip = pin4(fma(view.clip_from_world[2], world.zzzz, view.clip_from_world[3]));
    clip = pin4(fma(view.clip_from_world[1], world.yyyy, clip));
    return pin4(fma(view.clip_from_world[0], world.xxxx, clip));
}
