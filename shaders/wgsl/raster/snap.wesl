// The screen grid that every rasterizer shares: 256 steps a pixel, y down. Where the hardware
// has fewer and takes part, vertices keep to those.

import package::scene::instance::{Instance, instance_has};
import package::scene::row::INSTANCE_MIRRORED;
import package::view::camera::{VIEW_MIRRORED, view, view_has};
import package::view::exact::pin2;

const SUBPIXEL_BITS = 8u;
const SUBPIXELS = 256;
// Pixels from the view's centre within which edge functions fit their integers.
const GUARD_BAND = 8192.0;

// Inside the near plane and the guard band, so it can be snapped without clipping.
fn is_snappable(clip: vec4<f32>) -> bool {
    let within = abs(clip.xy) * vec2<f32>(view.size) <= vec2(2.0 * GUARD_BAND * clip.w);
    return clip.z <= clip.w && clip.w > 0.0 && all(within);
}

fn steps_per_ndc() -> vec2<f32> {
    return vec2<f32>(view.size) * vec2(128.0, -128.0);
}

fn steps_from_center(clip: vec4<f32>) -> vec2<f32> {
    let cells = pin2(fma(pin2(clip.xy / clip.w), pin2(steps_per_ndc() / view.grid_step), vec2(0.5)));
    return floor(cells) * view.grid_step;
}

struct Snapped {
    // From the centre of the first pixel.
    point: vec2<i32>,
    depth: f32,
}

fn snap(clip: vec4<f32>) -> Snapped {
    let limit = vec2(GUARD_BAND * f32(SUBPIXELS));
    let steps = vec2<i32>(clamp(steps_from_center(clip), -limit, limit));
    return Snapped(steps + (vec2<i32>(view.size) - 1) * (SUBPIXELS / 2), clip.z / clip.w);
}

fn is_mirrored(instance: Instance) -> bool {
    return instance_has(instance, INSTANCE_MIRRORED) != view_has(VIEW_MIRRORED);
}
