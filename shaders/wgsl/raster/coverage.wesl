// What the two compute rasterizers agree on: which draws a triangle, and the fill rule.

import package::raster::snap::{SUBPIXELS, SUBPIXEL_BITS, snap};
import package::stream::cluster::{load_cluster, triangle_vertices};
import package::stream::tables::load_mesh;
import package::view::camera::view;
import package::view::instance::{clip_position, load_instance};
import package::view::lists::{VISIBLE_INSTANCE, VISIBLE_MASKED, VISIBLE_TWO_SIDED};

// A lane draws a triangle alone only if its box is no wider or taller than this, in pixels, and its
// area no more than the next. Else the frame would wait for that lane, most of all where each pixel
// waits for an alpha mask.
const SMALL_SIDE = 48;
const SMALL_AREA = 200;
const SMALL_MASKED_AREA = 8;

// The pixels each way of a large triangle's tiles.
const TILE_SIDE_OPAQUE = 64;
const TILE_SIDE_MASKED = 32;

fn tile_side(item: vec2<u32>) -> i32 {
    return select(TILE_SIDE_OPAQUE, TILE_SIDE_MASKED, (item.x & VISIBLE_MASKED) != 0u);
}

// Inclusive; empty if `last < first` on an axis.
struct PixelBox {
    first: vec2<i32>,
    last: vec2<i32>,
}

fn pixels_between(low: vec2<i32>, high: vec2<i32>) -> PixelBox {
    return PixelBox(
        max((low + (SUBPIXELS - 1)) >> vec2(SUBPIXEL_BITS), vec2(0)),
        min(high >> vec2(SUBPIXEL_BITS), vec2<i32>(view.size) - 1),
    );
}

fn is_small(item: vec2<u32>, a: vec2<i32>, b: vec2<i32>, c: vec2<i32>) -> bool {
    let turn = (b - a) * (c - a).yx;
    let most = select(SMALL_AREA, SMALL_MASKED_AREA, (item.x & VISIBLE_MASKED) != 0u);
    return all(max(max(a, b), c) - min(min(a, b), c) <= vec2(SMALL_SIDE * SUBPIXELS))
        && abs(turn.x - turn.y) <= 2 * SUBPIXELS * SUBPIXELS * most;
}

// With y down, a positive area is clockwise.
fn is_backface_culled(clockwise: bool, mirrored: bool, item: vec2<u32>) -> bool {
    return clockwise != mirrored && (item.x & VISIBLE_TWO_SIDED) == 0u;
}

// For the edges of a clockwise triangle: 0 on top and left edges, which own their pixels, else -1.
fn fill_bias(dx: vec3<i32>, dy: vec3<i32>) -> vec3<i32> {
    return select(vec3(-1), vec3(0), select(dy, -dx, dy == vec3(0)) < vec3(0));
}

// Always interpolated from the inside, so that both triangles of an edge get the same point.
fn crossing(inside: vec4<f32>, outside: vec4<f32>, inside_by: f32, outside_by: f32) -> vec4<f32> {
    return fma(outside - inside, vec4(inside_by / (inside_by - outside_by)), inside);
}

// Holds the part of a triangle that lies in front of the near plane and in the view.
fn clipped_pixels(corners: mat3x4<f32>) -> PixelBox {
    var low = vec2(2.0);
    var high = vec2(-2.0);
    var previous = corners[2];
    for (var i = 0u; i < 3u; i++) {
        let corner = corners[i];
        let inside_by = corner.w - corner.z;
        let previous_by = previous.w - previous.z;
        if inside_by >= 0.0 {
            low = min(low, corner.xy / corner.w);
            high = max(high, corner.xy / corner.w);
        }
        if (inside_by >= 0.0) != (previous_by >= 0.0) {
            var cut = crossing(previous, corner, previous_by, inside_by);
            if inside_by >= 0.0 {
                cut = crossing(corner, previous, inside_by, previous_by);
            }
            low = min(low, cut.xy / max(cut.w, 1e-30));
            high = max(high, cut.xy / max(cut.w, 1e-30));
        }
        previous = corner;
    }
    let top_left = snap(vec4(clamp(vec2(low.x, high.y), vec2(-2.0), vec2(2.0)), 0.0, 1.0)).point;
    let bottom_right = snap(vec4(clamp(vec2(high.x, low.y), vec2(-2.0), vec2(2.0)), 0.0, 1.0)).point;
    return pixels_between(top_left - SUBPIXELS / 4, bottom_right + SUBPIXELS / 4);
}

fn clip_corners(item: vec2<u32>, triangle: u32) -> mat3x4<f32> {
    let instance = load_instance(item.x & VISIBLE_INSTANCE);
    let mesh = load_mesh(instance.mesh);
    let cluster = load_cluster(item.y);
    let vertices = triangle_vertices(cluster, triangle);
    return mat3x4(
        clip_position(instance, mesh, cluster, vertices.x),
        clip_position(instance, mesh, cluster, vertices.y),
        clip_position(instance, mesh, cluster, vertices.z),
    );
}
