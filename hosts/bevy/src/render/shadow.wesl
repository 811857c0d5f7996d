// Lays a sheet into a shadow map. What lies before the map's near plane is flattened onto it.

import bevy_vgeo::render::sheet::{Covered, cover_box, depth_at};

@vertex
fn vertex(@builtin(vertex_index) index: u32) -> Covered {
    return cover_box(index);
}

@fragment
fn fragment(in: Covered) -> @builtin(frag_depth) f32 {
    return min(depth_at(vec2<u32>(in.pixel)) * f32(constants::REACH), 1.0);
}
