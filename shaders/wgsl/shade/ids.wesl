// Which placement and node each pixel shows. Both count from 1, and stay within what a float holds exactly.

import package::blend::layers::{nearest_depth, nearest_visible};
import package::scene::instance::instance_ids;
import package::shade::output::{Outputs, begin_pixel, store};
import package::shade::settings::{SHADE_PICK_NEAREST, settings_have};
import package::view::camera::is_in_view;
import package::view::visibility::{visible_at, visible_depth};

@compute @workgroup_size(8, 8)
fn write_ids(@builtin(global_invocation_id) thread: vec3<u32>) {
    let pixel = thread.xy;
    if !is_in_view(pixel) {
        return;
    }
    let depth = select(visible_depth(pixel), nearest_depth(pixel), settings_have(SHADE_PICK_NEAREST));
    if begin_pixel(pixel, depth) {
        var visible = visible_at(pixel);
        if settings_have(SHADE_PICK_NEAREST) {
            visible = nearest_visible(pixel);
        }
        var outputs: Outputs;
        outputs[0] = vec4(vec2<f32>(instance_ids(visible.instance)), 0.0, 1.0);
        store(pixel, outputs, depth);
    }
}
