// Tests against a view's clipping planes.

import package::scene::row::between_cells;
import package::view::camera::{page_defaults, view};

fn clip_plane(index: u32) -> vec4<f32> {
    @if(SHADOW_PAGES) {
        let plane = page_defaults.clip_planes[index];
        let eye = between_cells(view.eye_cell - page_defaults.eye_cell, view.eye_offset - page_defaults.eye_offset);
        return vec4(plane.xyz, dot(plane, vec4(eye, 1.0)));
    }
    @else return view.clip_planes[index];
}

// Whether a point, in clip space, is cut away.
fn is_clipped(clip: vec4<f32>) -> bool {
    for (var plane = 0u; plane < view.clip_plane_count; plane++) {
        if dot(clip_plane(plane), view.world_from_clip * clip) < 0.0 {
            return true;
        }
    }
    return false;
}

// How far inside the planes a box lies: its worst corner, and its best. Negative is cut away.
fn clip_clearance(center: vec3<f32>, half_axes: mat3x3<f32>) -> vec2<f32> {
    var least = vec2(1.0);
    for (var index = 0u; index < view.clip_plane_count; index++) {
        let plane = clip_plane(index);
        let reach = dot(abs(plane.xyz * half_axes), vec3(1.0));
        least = min(least, dot(plane, vec4(center, 1.0)) + vec2(-reach, reach));
    }
    return least;
}
