// Requests the tiles that shading a view would sample, and writes nothing.

import package::blend::layers::{layer_key, layer_visible};
import package::shade::resolve::resolve;
import package::shade::surface::asset_surface;
import package::view::camera::{is_in_view, view};
import package::view::visibility::{visible_at, visible_depth};

@compute @workgroup_size(8, 8)
fn request_unshaded(@builtin(global_invocation_id) thread: vec3<u32>) {
    let pixel = thread.xy;
    if !is_in_view(pixel) {
        return;
    }
    if visible_depth(pixel) != 0.0 {
        _ = asset_surface(resolve(visible_at(pixel), pixel));
    }
    @if(LAYERED)
    for (var layer = 0u; layer <= view.layers && layer_key(pixel, layer) != 0u; layer++) {
        _ = asset_surface(resolve(layer_visible(pixel, layer), pixel));
    }
}
