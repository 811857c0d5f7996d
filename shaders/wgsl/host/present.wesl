// The functions of `absent.wesl`, for a host's shader that moves or discards. They lose the `hosted_` of
// their names when they take those functions' place; see `host.rs`.

import package::host::discards::discards;
import package::host::offset::offset;
import package::host::vertex::Vertex;
import package::scene::instance::{Instance, instance_data, world_position};
import package::scene::row::between_cells;
import package::shade::material::SHADER;
import package::shade::resolve::resolve;
import package::view::camera::view;
import package::view::exact::{pin, pin3};
import package::view::instance::{load_instance, shader_of};
import package::view::lists::{VISIBLE_HOSTED, VISIBLE_INSTANCE};
import package::view::visibility::visible_in;

fn hosted_is_own(item: vec2<u32>) -> bool {
    return (item.x & VISIBLE_HOSTED) != 0u && shader_of(load_instance(item.x & VISIBLE_INSTANCE)) == SHADER;
}

fn hosted_may_move(instance: Instance) -> bool {
    return instance.max_offset > 0.0 && shader_of(instance) == SHADER;
}

// What goes in and comes out is pinned, so that the host's arithmetic is the same wherever it is inlined.
fn hosted_vertex_offset(instance: Instance, local: vec3<f32>, is_previous: bool) -> vec3<f32> {
    let from_cell = pin3(pin3(world_position(instance, pin3(local))) + view.eye_offset);
    let position = pin3(between_cells(view.eye_cell, from_cell));
    let wanted = pin3(offset(Vertex(position, pin3(local), instance.index, instance_data(instance.index), is_previous)));
    let distance = pin(length(wanted));
    // Culling counts on the bound. No comparison holds for a NaN.
    let within = wanted * (instance.max_offset / max(distance, instance.max_offset));
    return pin3(select(vec3(0.0), within, distance < 1e30));
}

fn hosted_is_discarded(item: vec2<u32>, triangle: u32, pixel: vec2<u32>) -> bool {
    return discards(resolve(visible_in(item, triangle), pixel));
}
