// The debug views that show the rasterizers' counters.

import package::shade::legend::legend_color;
import package::shade::output::{begin_pixel, color_output, linear_from_srgb, store};
import package::shade::resolve::{Fragment, resolve};
import package::shade::settings::settings;
import package::view::camera::is_in_view;
import package::view::overdraw::{pixel_overdraw, tile_class, tile_overlap};
import package::view::visibility::{visible_at, visible_depth};

fn counter_color(in: Fragment) -> vec3<f32> {
    switch settings.debug_view {
        case 6u: { return legend_color(in, log2(max(f32(pixel_overdraw(in.pixel)), 1.0))); }
        case 7u: { return legend_color(in, log2(max(tile_overlap(in.pixel), 1.0))); }
        default: { return legend_color(in, f32(tile_class(in.pixel))); }
    }
}

@compute @workgroup_size(8, 8)
fn shade_counters(@builtin(global_invocation_id) thread: vec3<u32>) {
    let pixel = thread.xy;
    if is_in_view(pixel) && begin_pixel(pixel, visible_depth(pixel)) {
        store(pixel, color_output(linear_from_srgb(counter_color(resolve(visible_at(pixel), pixel)))), visible_depth(pixel));
    }
}
