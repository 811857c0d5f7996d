// The lit colour of the opaque surface at each pixel.

import package::shade::light::{Point, lit_color, point, sunlight_at};
import package::shade::material::material;
import package::shade::output::{begin_pixel, color_output, store};
import package::shade::pixels::claim_pixel;
import package::shade::resolve::resolve;
import package::shade::settings::settings;
import package::view::camera::is_in_view;
import package::view::visibility::{visible_at, visible_depth};

@compute @workgroup_size(8, 8)
fn shade_lit(@builtin(global_invocation_id) thread: vec3<u32>) {
    let pixel = claim_pixel(thread.xy);
    if is_in_view(pixel) && begin_pixel(pixel, visible_depth(pixel)) {
        let in = resolve(visible_at(pixel), pixel);
        point = Point(sunlight_at(in), settings.sky, settings.ground, 1.0, 0.0);
        let surface = material(in);
        store(pixel, color_output(lit_color(in, surface)), visible_depth(pixel));
    }
}
