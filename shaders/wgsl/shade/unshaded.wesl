// Requests the tiles that shading a view would sample, and writes nothing.

import package::shade::resolve::resolve;
import package::shade::surface::asset_surface;
import package::view::camera::is_in_view;
import package::view::visibility::{visible_at, visible_depth};

@compute @workgroup_size(8, 8)
fn request_unshaded(@builtin(global_invocation_id) thread: vec3<u32>) {
    if is_in_view(thread.xy) && visible_depth(thread.xy) != 0.0 {
        _ = asset_surface(resolve(visible_at(thread.xy), thread.xy));
    }
}
