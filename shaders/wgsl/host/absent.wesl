// Where a host's shader takes part in raster. These stand in where there is none, and cost nothing.
// `present.wesl` takes their place in the pipelines of a shader that moves or discards.

import package::scene::instance::Instance;
import package::view::lists::VISIBLE_HOSTED;

// Whether this pipeline is the one that draws a visible cluster.
fn is_own(item: vec2<u32>) -> bool {
    return (item.x & VISIBLE_HOSTED) == 0u;
}

fn may_move(instance: Instance) -> bool {
    return false;
}

// In the world, for a vertex at `local` in its mesh: in this frame or in the one before.
fn vertex_offset(instance: Instance, local: vec3<f32>, is_previous: bool) -> vec3<f32> {
    return vec3(0.0);
}

fn is_discarded(item: vec2<u32>, triangle: u32, pixel: vec2<u32>) -> bool {
    return false;
}
