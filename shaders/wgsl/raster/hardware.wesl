// The hardware rasterizer: one instance a cluster, with vertices pulled from the pool.

import package::gpu::stage::stage;
import package::raster::alpha_test::{load_masked_triangle, passes_alpha_test};
import package::raster::output::{count_fragment, is_hidden, write_visibility};
import package::raster::snap::{is_mirrored, is_snappable, steps_from_center, steps_per_ndc};
import package::stream::cluster::{load_cluster, triangle_vertices};
import package::stream::tables::load_mesh;
import package::view::camera::{VIEW_HARDWARE_ONLY, view, view_has};
import package::view::instance::{clip_position, load_instance};
import package::view::lists::{BIN_HARDWARE, HARDWARE_STARTS, VISIBLE_INSTANCE, VISIBLE_TWO_SIDED, item_index};
import package::view::visibility::work;

struct Rasterized {
    @builtin(position) @invariant position: vec4<f32>,
    @location(0) @interpolate(flat) id: u32,
}

@vertex
fn pull_vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) position: u32) -> Rasterized {
    let bin = BIN_HARDWARE + stage.round;
    let triangle = index / 3u;
    let slot = item_index(bin, work.counters[HARDWARE_STARTS + bin] + position);
    let item = work.items[slot];
    let cluster = load_cluster(item.y);
    if triangle >= cluster.triangle_count {
        return Rasterized(vec4(2.0, 2.0, 0.0, 1.0), 0u);
    }
    let instance = load_instance(item.x & VISIBLE_INSTANCE);
    let corner = select(index % 3u, 2u - index % 3u, is_mirrored(instance));
    var clip = clip_position(instance, load_mesh(instance.mesh), cluster, triangle_vertices(cluster, triangle)[corner]);
    // The hardware could round a vertex that lies between two steps away from a compute neighbour's,
    // so it is nudged towards that one. Moving it all the way would tilt a long, clipped triangle.
    if !view_has(VIEW_HARDWARE_ONLY) && is_snappable(clip) {
        let off_grid = fma(clip.xy / clip.w, steps_per_ndc(), -steps_from_center(clip));
        let nudge = clamp(off_grid, vec2(-view.snap_slack), vec2(view.snap_slack)) - off_grid;
        clip = vec4(fma(nudge / steps_per_ndc(), vec2(clip.w), clip.xy), clip.zw);
    }
    let shrink = vec2<f32>(view.size) / vec2<f32>(view.size + 2u * view.hardware_margin);
    return Rasterized(vec4(clip.xy * shrink, clip.zw), (slot << 7u) | triangle);
}

fn pixel_index(fragment: Rasterized) -> u32 {
    return u32(fragment.position.y) * view.size.x + u32(fragment.position.x);
}

@fragment
fn draw_opaque(fragment: Rasterized) {
    if fragment.position.z > 0.0 {
        count_fragment(pixel_index(fragment));
        write_visibility(pixel_index(fragment), fragment.position.z, fragment.id);
    }
}

@fragment
fn draw_masked(fragment: Rasterized, @builtin(front_facing) front: bool) {
    let item = work.items[fragment.id >> 7u];
    if fragment.position.z <= 0.0 || (!front && (item.x & VISIBLE_TWO_SIDED) == 0u) {
        return;
    }
    count_fragment(pixel_index(fragment));
    if !is_hidden(pixel_index(fragment), fragment.position.z)
        && passes_alpha_test(load_masked_triangle(item, fragment.id & 127u), vec2<u32>(fragment.position.xy)) {
        write_visibility(pixel_index(fragment), fragment.position.z, fragment.id);
    }
}
