// Where instances were in the last frame.

import package::scene::instance::{Instance, InstanceQuads, instance_has, instance_in};
import package::scene::row::{INSTANCE_NEW, INSTANCE_QUADS};
import package::view::camera::view;
import package::view::instance::load_instance;

// Once the updates are in place, their buffer holds the rows that they replaced.
var<storage, read> instance_updates: array<vec4<u32>>;

// The row that one of this frame's updates replaced. Its `index` is that row's.
fn load_replaced_instance(update: u32) -> Instance {
    let row = update * INSTANCE_QUADS;
    let quads = InstanceQuads(
        mat3x4(
            bitcast<vec4<f32>>(instance_updates[row]),
            bitcast<vec4<f32>>(instance_updates[row + 1u]),
            bitcast<vec4<f32>>(instance_updates[row + 2u]),
        ),
        instance_updates[row + 3u], instance_updates[row + 4u], instance_updates[row + 6u],
    );
    return instance_in(quads, quads.rest.w, view.eye_cell, view.eye_offset);
}

fn load_previous_instance(index: u32) -> Instance {
    var instance = load_instance(index);
    if instance.previous >= view.moved_instances || instance_has(instance, INSTANCE_NEW) {
        return instance;
    }
    let replaced = load_replaced_instance(instance.previous);
    if replaced.index == index {
        instance.world_from_mesh = replaced.world_from_mesh;
        instance.translation = replaced.translation;
    }
    return instance;
}
