// Depth alone, which a shadow view pushes away from its light.

import package::shade::output::{Outputs, begin_pixel, store};
import package::shade::settings::{SHADE_SHADOW, settings, settings_have};
import package::stream::tables::load_mesh;
import package::view::camera::{VIEW_ORTHOGRAPHIC, is_in_view, pixel_center_ndc, project, unproject, view, view_has};
import package::view::instance::{cuts_apart, load_instance};
import package::view::visibility::{visible_at, visible_depth};

// Bounds the push at grazing angles, where little light arrives anyway.
const LEAST_COSINE = 0.15;
// Covers a receiver that lies off its texel's centre, and a filter that reads the next texel.
const FILTER_REACH_PX = 1.5;

// The change in depth a pixel along an axis. Of the two neighbours, one may lie on another surface.
fn depth_slope(pixel: vec2<u32>, axis: vec2<u32>, depth: f32) -> f32 {
    let after = visible_depth(min(pixel + axis, view.size - 1u)) - depth;
    let before = depth - visible_depth(max(pixel, axis) - axis);
    let lacks_after = any(pixel + axis >= view.size);
    return select(after, before, lacks_after || (abs(before) < abs(after) && all(pixel >= axis)));
}

// The light's cut and the receiver's each lie within their own error of the source, so they are
// within the sum of both of each other: along the ray, that sum over the cosine of incidence.
fn pushed_depth(pixel: vec2<u32>, depth: f32) -> f32 {
    let point = unproject(pixel_center_ndc(pixel), depth);
    let ray = -normalize(select(-point, view.world_from_clip[2].xyz, view_has(VIEW_ORTHOGRAPHIC)));
    let clip = project(view.clip_from_world, point);
    let texel = clip.w / view.pixel_scale;
    let along_ray = view.clip_from_world * vec4(ray, 0.0);
    let depth_per_texel = abs(along_ray.z - depth * along_ray.w) / view.pixel_scale;
    let slope = vec2(depth_slope(pixel, vec2(1u, 0u), depth), depth_slope(pixel, vec2(0u, 1u), depth));
    let tangent = min(length(slope) / depth_per_texel, 1.0 / LEAST_COSINE);

    let seen_error = settings.receiver_error + settings.receiver_error_slope * distance(point, settings.receiver_eye);
    var apart = settings.shadow_error_px * texel + seen_error;
    // A shadow view keeps ids only in a scene that needs them for this.
    if view.pixel_words == 2u {
        let instance = load_instance(visible_at(pixel).instance);
        apart = cuts_apart(instance, load_mesh(instance.mesh), apart);
    }
    let push = apart * sqrt(1.0 + tangent * tangent) + texel * (FILTER_REACH_PX * tangent + 0.25);
    let pushed = clip + along_ray * push;
    return min(max(pushed.z / pushed.w, 1e-30), depth);
}

@compute @workgroup_size(8, 8)
fn write_depth(@builtin(global_invocation_id) thread: vec3<u32>) {
    let pixel = thread.xy;
    if !is_in_view(pixel) {
        return;
    }
    var depth = visible_depth(pixel);
    if depth != 0.0 && settings_have(SHADE_SHADOW) {
        depth = pushed_depth(pixel, depth);
    }
    if begin_pixel(pixel, depth) {
        store(pixel, Outputs(), depth);
    }
}
