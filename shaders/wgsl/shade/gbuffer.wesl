// The surface as a deferred renderer stores it.

import package::host::absent::may_move;
import package::scene::instance::{Instance, world_position};
import package::shade::material::material;
import package::shade::output::{Outputs, begin_pixel, store};
import package::shade::pixels::claim_pixel;
import package::shade::resolve::{Fragment, corner_offsets, resolve};
import package::shade::settings::{SHADE_OCTAHEDRAL_NORMALS, SHADE_UNSIGNED_NORMALS, settings, settings_have};
import package::shade::surface::Surface;
import package::view::camera::{is_in_view, project, unit_or, view};
import package::view::instance::load_instance;
import package::view::motion::load_previous_instance;
import package::view::visibility::{Visible, visible_at, visible_depth};

fn encode_normal(world: vec3<f32>) -> vec3<f32> {
    var normal = normalize(settings.normal_axes * world);
    if settings_have(SHADE_OCTAHEDRAL_NORMALS) {
        let flat = normal.xy / dot(abs(normal), vec3(1.0));
        let folded = (1.0 - abs(flat.yx)) * select(vec2(-1.0), vec2(1.0), flat >= vec2(0.0));
        normal = vec3(select(flat, folded, normal.z < 0.0), 0.0);
    }
    return select(normal, normal * 0.5 + 0.5, settings_have(SHADE_UNSIGNED_NORMALS));
}

fn place_on(instance: Instance, visible: Visible, in: Fragment, is_previous: bool) -> vec3<f32> {
    var place = world_position(instance, in.local_position);
    if may_move(instance) {
        place += corner_offsets(instance, visible, is_previous) * in.barycentrics;
    }
    return place;
}

// Both ends are projected in the same way, so that a still point's motion is exactly zero.
fn screen_motion(visible: Visible, in: Fragment) -> vec2<f32> {
    let now = project(view.clip_from_world, place_on(load_instance(visible.instance), visible, in, false));
    let was = place_on(load_previous_instance(visible.instance), visible, in, true);
    let before = project(view.previous_clip_from_world, was);
    let moved = (now.xy / now.w - before.xy / max(before.w, 1e-4 * now.w)) * vec2(0.5, -0.5);
    return (moved - settings.jitter_change / vec2<f32>(view.size)) * settings.motion_scale;
}

fn surface_outputs(visible: Visible, pixel: vec2<u32>) -> Outputs {
    let in = resolve(visible, pixel);
    var surface = material(in);
    if surface.unlit {
        // A black metal reflects no light.
        surface = Surface(vec3(0.0), surface.normal, 1.0, 1.0, 1.0, surface.base_color, true);
    }
    return Outputs(
        vec4(surface.base_color, 1.0),
        vec4(encode_normal(unit_or(surface.normal, in.normal)), 1.0),
        vec4(surface.occlusion, surface.roughness, surface.metallic, 1.0),
        vec4(surface.emissive, 1.0),
        vec4(screen_motion(visible, in), 0.0, 1.0),
    );
}

@compute @workgroup_size(8, 8)
fn write_gbuffer(@builtin(global_invocation_id) thread: vec3<u32>) {
    let pixel = claim_pixel(thread.xy);
    if is_in_view(pixel) && begin_pixel(pixel, visible_depth(pixel)) {
        store(pixel, surface_outputs(visible_at(pixel), pixel), visible_depth(pixel));
    }
}
