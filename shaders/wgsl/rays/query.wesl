// Stands in for `query.wgsl`, and reaches all that it uses.

import package::rays::primary::{Crossing, on_near_plane, stops_primary_ray, view_eye};

fn first_stop(pixel: vec2<u32>) -> Crossing {
    let is_stopped = stops_primary_ray(Crossing(), pixel);
    return Crossing(0u, 0u, 0u, 0u, is_stopped, distance(view_eye(), on_near_plane(pixel)));
}
