// Which pixel a thread of a material's 8×8 workgroup shades. The built-in material runs over the
// whole view, as does a host's that every instance has. Any other runs over its bin.

import package::shade::bins::{BIN_GROUP_PIXELS, BIN_ROW_GROUPS, SHADERS, bin_texel};
import package::shade::material::SHADER;
import package::shade::settings::settings;
import package::view::camera::{is_in_view, view};
import package::view::instance::{load_instance, shader_of};
import package::view::visibility::{Visible, visible_at, visible_depth};

var sorted_pixels: texture_2d<u32>;

// 0 for the built-in shader.
fn host_shader_of(visible: Visible) -> u32 {
    let shader = shader_of(load_instance(visible.instance));
    return select(0u, shader, shader <= settings.host_shaders);
}

// Past the view's size if it has none.
@if(HOST_MATERIAL)
fn claim_pixel(thread: vec2<u32>) -> vec2<u32> {
    let group = thread / 8u;
    let rank = (group.y * BIN_ROW_GROUPS + group.x) * BIN_GROUP_PIXELS + thread.y % 8u * 8u + thread.x % 8u;
    if rank >= textureLoad(sorted_pixels, bin_texel(SHADERS + SHADER), 0).x {
        return view.size;
    }
    let start = textureLoad(sorted_pixels, bin_texel(SHADER), 0).x;
    let packed = textureLoad(sorted_pixels, bin_texel(start + rank), 0).x;
    return vec2(packed & 0xffffu, packed >> 16u);
}

@else
fn claim_pixel(thread: vec2<u32>) -> vec2<u32> {
    let may_be_hosts = settings.host_shaders != 0u && is_in_view(thread) && visible_depth(thread) != 0.0;
    return select(thread, view.size, may_be_hosts && host_shader_of(visible_at(thread)) != 0u);
}
