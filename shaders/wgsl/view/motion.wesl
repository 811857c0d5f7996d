// Where instances were in the last frame.

import package::scene::instance::Instance;
import package::scene::row::{INSTANCE_QUADS, between_cells};
import package::view::camera::view;
import package::view::instance::load_instance;

// Once the updates are in place, their buffer holds the rows that they replaced.
var<storage, read> instance_updates: array<vec4<u32>>;

fn load_previous_instance(index: u32) -> Instance {
    var instance = load_instance(index);
    let row = instance.previous * INSTANCE_QUADS;
    if instance.previous >= view.moved_instances || instance_updates[row + 4u].w != index {
        return instance;
    }
    let x = bitcast<vec4<f32>>(instance_updates[row]);
    let y = bitcast<vec4<f32>>(instance_updates[row + 1u]);
    let z = bitcast<vec4<f32>>(instance_updates[row + 2u]);
    let cell = bitcast<vec3<i32>>(instance_updates[row + 3u].xyz);
    instance.world_from_mesh = mat3x3(x.xyz, y.xyz, z.xyz);
    instance.translation = between_cells(cell - view.eye_cell, vec3(x.w, y.w, z.w) - view.eye_offset);
    return instance;
}
