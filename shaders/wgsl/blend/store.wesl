// Stores what `mix.wesl` has mixed into the host's texture.

import package::blend::layers::layer_key;
import package::shade::output::{Outputs, store};
import package::view::camera::is_in_view;

var mixed_colors: texture_2d<f32>;

@compute @workgroup_size(8, 8)
fn store_mixed(@builtin(global_invocation_id) thread: vec3<u32>) {
    let pixel = thread.xy;
    if is_in_view(pixel) && layer_key(pixel, 0u) != 0u {
        let mixed = textureLoad(mixed_colors, pixel, 0);
        store(pixel, Outputs(mixed, vec4(0.0), vec4(0.0), vec4(0.0), vec4(0.0)), 0.0);
    }
}
