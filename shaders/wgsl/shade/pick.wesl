// What lies under one pixel.

import package::blend::key::{KEY_TRANSMITS, key_alpha, key_depth};
import package::blend::layers::{layer_count, layer_key, layer_visible};
import package::shade::resolve::resolve;
import package::shade::settings::{SHADE_PICK_NEAREST, settings, settings_have};
import package::stream::tables::NONE;
import package::view::camera::{pixel_center_ndc, unproject};
import package::view::lists::VISIBLE_HOSTED;
import package::view::visibility::{Visible, visible_at, visible_depth};

struct Picked {
    relative_position: vec3<f32>,
    // NONE where nothing was drawn.
    instance: u32,
    normal: vec3<f32>,
    material: u32,
}

var<storage, read_write> picked: Picked;

// The layer that a pick stops at, or NONE: the first through which less than half can be seen. One
// that is clearer counts only with nothing behind it.
@if(LAYERED)
fn picked_layer(pixel: vec2<u32>) -> u32 {
    let count = layer_count(pixel);
    for (var layer = 0u; layer < count; layer++) {
        let key = layer_key(pixel, layer);
        if settings_have(SHADE_PICK_NEAREST) || (key_alpha(key) > 0.5 && (key & KEY_TRANSMITS) == 0u) {
            return layer;
        }
    }
    return select(NONE, 0u, count > 0u && visible_depth(pixel) == 0.0);
}

fn report(visible: Visible, depth: f32) {
    var in = resolve(visible, settings.origin);
    // Only the depth knows where a host's shader has moved the surface.
    if (visible.flags & VISIBLE_HOSTED) != 0u {
        in.relative_position = unproject(pixel_center_ndc(settings.origin), depth);
    }
    picked = Picked(in.relative_position, in.instance, in.normal, in.material);
}

@compute @workgroup_size(1)
fn pick() {
    let pixel = settings.origin;
    picked.instance = NONE;
    @if(LAYERED)
    if picked_layer(pixel) != NONE {
        report(layer_visible(pixel, picked_layer(pixel)), key_depth(layer_key(pixel, picked_layer(pixel))));
        return;
    }
    if visible_depth(pixel) != 0.0 {
        report(visible_at(pixel), visible_depth(pixel));
    }
}
