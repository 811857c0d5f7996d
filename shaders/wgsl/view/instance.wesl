// Instances as a view sees them: from its eye.

import package::scene::instance::{Instance, load_instance_from, world_position};
import package::stream::cluster::{Cluster, mesh_position};
import package::stream::material::MATERIAL_QUADS;
import package::stream::tables::{Mesh, NONE};
import package::view::camera::{project, view};

fn load_instance(index: u32) -> Instance {
    return load_instance_from(index, view.eye_cell, view.eye_offset);
}

// The address in the tables of the material that the cluster is drawn with.
fn material_address(instance: Instance, mesh: Mesh, cluster: Cluster) -> u32 {
    let own = mesh.materials + MATERIAL_QUADS * cluster.material;
    return select(instance.material, own, instance.material == NONE);
}

fn clip_position(instance: Instance, mesh: Mesh, cluster: Cluster, vertex: u32) -> vec4<f32> {
    return project(view.clip_from_world, world_position(instance, mesh_position(mesh, cluster, vertex)));
}
