// What lies under one pixel.

import package::shade::resolve::resolve;
import package::shade::settings::settings;
import package::stream::tables::NONE;
import package::view::visibility::{visible_at, visible_depth};

struct Picked {
    relative_position: vec3<f32>,
    // NONE where nothing was drawn.
    instance: u32,
    normal: vec3<f32>,
    material: u32,
}

var<storage, read_write> picked: Picked;

@compute @workgroup_size(1)
fn pick() {
    picked.instance = NONE;
    if visible_depth(settings.origin) != 0.0 {
        let in = resolve(visible_at(settings.origin), settings.origin);
        picked = Picked(in.relative_position, in.instance, in.normal, in.material);
    }
}
