// Lays the shaded layers over a storage texture. No kernel can both read and write one of the host's
// formats, so this one mixes and `store.wesl` stores.

import package::blend::backdrop::{backdrop, mixed_colors};
import package::blend::film::{film_of, mean_passed};
import package::blend::layers::{layer_count, layer_key};
import package::shade::output::{encode_color, linear_from_srgb};
import package::shade::settings::{SHADE_ENCODE_SRGB, settings, settings_have};
import package::view::camera::is_in_view;

@compute @workgroup_size(8, 8)
fn mix_layers(@builtin(global_invocation_id) thread: vec3<u32>) {
    let pixel = thread.xy;
    if is_in_view(pixel) && layer_key(pixel, 0u) != 0u {
        let film = film_of(pixel, 0u, layer_count(pixel));
        let behind = textureLoad(backdrop, pixel + settings.origin);
        let linear = select(behind.rgb, linear_from_srgb(behind.rgb), settings_have(SHADE_ENCODE_SRGB));
        let color = min(film.added + film.passed * linear, vec3(65504.0));
        textureStore(mixed_colors, pixel, encode_color(vec4(color, 1.0 - mean_passed(film) * (1.0 - behind.a))));
    }
}
