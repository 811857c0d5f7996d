// The view of a page.

import package::shadow::page::{PAGE_SIDE, PageView};
import package::shadow::place::{PAGE_INNER, PageId, SUN, SUN_DEPTH_STEP, SUN_FAR_TEXELS, axes_of, scale_of};
import package::shadow::pool::shadow_pool;
import package::view::camera::{VIEW_LOD_ORTHOGRAPHIC, VIEW_ORTHOGRAPHIC};

fn sun_page_view(id: PageId) -> PageView {
    let axes = axes_of(SUN, 0u);
    let scale = scale_of(SUN, id.level);
    let half = f32(PAGE_SIDE / 2u);
    let middle = vec2<f32>(id.page * i32(PAGE_INNER) + i32(PAGE_INNER / 2u));
    var page: PageView;
    page.clip_from_world = transpose(mat4x4(
        vec4(axes[0] * scale, -middle.x) / half,
        vec4(axes[1] * scale, -middle.y) / -half,
        vec4(axes[2] * -scale, SUN_FAR_TEXELS) * SUN_DEPTH_STEP,
        vec4(0.0, 0.0, 0.0, 1.0),
    ));
    page.world_from_clip = mat4x4(
        vec4(axes[0] * (half / scale), 0.0),
        vec4(axes[1] * (-half / scale), 0.0),
        vec4(axes[2] / (-scale * SUN_DEPTH_STEP), 0.0),
        vec4(axes * vec3(middle, SUN_FAR_TEXELS) / scale, 1.0),
    );
    page.cull_eye = vec4(-axes[2], 0.0);
    page.eye_cell = shadow_pool.levels[id.level].cell;
    page.eye_offset = shadow_pool.levels[id.level].offset;
    page.flags = VIEW_ORTHOGRAPHIC | VIEW_LOD_ORTHOGRAPHIC;
    return page;
}

fn light_page_view(id: PageId) -> PageView {
    let light = shadow_pool.lights[id.source];
    let axes = axes_of(id.source, id.face);
    let scale = scale_of(id.source, id.level);
    let half = f32(PAGE_SIDE / 2u);
    let middle = vec2<f32>(id.page * i32(PAGE_INNER) + i32(PAGE_INNER / 2u)) - scale;
    var page: PageView;
    page.clip_from_world = transpose(mat4x4(
        vec4(axes * vec3(scale, 0.0, -middle.x) / half, 0.0),
        vec4(axes * vec3(0.0, scale, -middle.y) / -half, 0.0),
        vec4(axes[2] / -light.range, 1.0) * light.near,
        vec4(axes[2], 0.0),
    ));
    page.world_from_clip = mat4x4(
        vec4(axes[0] * (half / scale), 0.0),
        vec4(axes[1] * (-half / scale), 0.0),
        vec4(0.0, 0.0, 0.0, 1.0 / light.near),
        vec4(axes * vec3(middle / scale, 1.0), 1.0 / light.range),
    );
    page.cull_eye = vec4(0.0, 0.0, 0.0, 1.0);
    page.eye_cell = light.cell;
    page.eye_offset = light.offset;
    page.lod_near = light.near;
    return page;
}

fn page_view(id: PageId) -> PageView {
    var page: PageView;
    if id.source == SUN {
        page = sun_page_view(id);
    } else {
        page = light_page_view(id);
    }
    page.lod_scale = scale_of(id.source, id.level);
    page.reach_per_error = min(page.lod_scale / max(shadow_pool.frame.tau, 1e-18), 1e18);
    page.cuts_apart = shadow_pool.frame.cuts_apart;
    page.epoch = shadow_pool.frame.epoch;
    return page;
}

// The other fields follow from these and the key.
fn is_same_view(a: PageView, b: PageView) -> bool {
    var same = all(a.eye_cell == b.eye_cell) && all(a.eye_offset == b.eye_offset) && a.epoch == b.epoch;
    for (var column = 0u; column < 4u; column++) {
        same = same && all(a.clip_from_world[column] == b.clip_from_world[column]);
    }
    return same;
}
