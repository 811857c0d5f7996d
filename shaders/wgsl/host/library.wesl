// Never run. It reaches all that a host's shader may use, which is then added to each of that shader's pipelines.

import package::host::present::{hosted_is_discarded, hosted_is_own, hosted_may_move, hosted_vertex_offset};
import package::scene::instance::Instance;
import package::shade::light::{point, reflected};
import package::shade::resolve::Fragment;
import package::shade::surface::asset_surface;

@compute @workgroup_size(1)
fn link_library() {
    _ = point;
    _ = reflected(Fragment(), asset_surface(Fragment()), vec3(1.0));
    _ = hosted_is_own(vec2(0u)) && hosted_may_move(Instance()) && hosted_is_discarded(vec2(0u), 0u, vec2(0u));
    _ = hosted_vertex_offset(Instance(), vec3(0.0), false);
}
