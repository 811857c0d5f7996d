// What the compute rasterizers do with a covered pixel: opaque, alpha-tested or blended.

import package::blend::insert::{BlendedTriangle, draw_blended, load_blended_triangle};
import package::gpu::stage::stage;
import package::host::absent::is_discarded;
import package::raster::alpha_test::{MaskedTriangle, load_masked_triangle, passes_alpha_test};
import package::raster::output::{count_fragment, is_hidden, write_visibility};
import package::view::camera::view;
import package::view::lists::{BLENDED_TILES, LIST_TILES};
import package::view::work::work;

@if(BLEND) alias Shading = BlendedTriangle;
@elif(ALPHA_TEST) alias Shading = MaskedTriangle;
@else alias Shading = u32;

// Only for a cluster with `VISIBLE_MASKED`.
fn load_shading(item: vec2<u32>, triangle: u32) -> Shading {
    @if(BLEND) return load_blended_triangle(item, triangle);
    @elif(ALPHA_TEST) return load_masked_triangle(item, triangle);
    @else return 0u;
}

fn is_cut_by_host(id: u32, pixel: vec2<u32>) -> bool {
    // Not `load_item`: the page, if there is one, has been entered.
    let item = work.items[id >> 7u];
    return is_discarded(vec2(item.x, item.y), id & 127u, pixel);
}

@if(BLEND)
fn draw_fragment(pixel: vec2<i32>, depth: f32, id: u32, masked: bool, shading: Shading) {
    if depth > 0.0 && !is_cut_by_host(id, vec2<u32>(pixel)) {
        draw_blended(vec2<u32>(pixel), depth, id, shading);
    }
}

@else
fn draw_fragment(pixel: vec2<i32>, depth: f32, id: u32, masked: bool, shading: Shading) {
    let index = u32(pixel.y) * view.size.x + u32(pixel.x);
    if depth > 0.0 {
        count_fragment(index);
        @if(ALPHA_TEST)
        if masked && (is_hidden(index, depth) || !passes_alpha_test(shading, vec2<u32>(pixel))
            || is_cut_by_host(id, vec2<u32>(pixel))) {
            return;
        }
        write_visibility(index, depth, id);
    }
}

// The counter of the tiles that this step draws. Both passes over blended clusters share one list.
fn tile_list() -> u32 {
    @if(BLEND) return BLENDED_TILES;
    @else return stage.phase + LIST_TILES;
}
