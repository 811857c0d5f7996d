// The compute rasterizer: a lane draws a small triangle itself, and queues tiles for a large or
// clipped one.

import package::gpu::stage::stage;
import package::raster::alpha_test::{MaskedTriangle, load_masked_triangle};
import package::raster::coverage::{
    PixelBox, TILE, clip_corners, clipped_pixels, draw_fragment, fill_bias, is_backface_culled, is_small,
    pixels_between,
};
import package::raster::snap::{SUBPIXELS, Snapped, is_mirrored, is_snappable, snap};
import package::stream::cluster::{load_cluster, triangle_vertices};
import package::stream::tables::load_mesh;
import package::view::instance::{clip_position, load_instance};
import package::view::lists::{
    BIN_COMPUTE, BIN_COMPUTE_MASKED, LIST_TILES, SMALL_CLUSTER, VISIBLE_INSTANCE, item_index, list_capacity,
};
import package::view::work::{bin_range, counter, put_item, work};

// The pair of bins that it draws.
@if(ALPHA_TEST) const RASTER_BIN = BIN_COMPUTE_MASKED;
@else const RASTER_BIN = BIN_COMPUTE;

const RASTER_LANES = 64u;
// Small clusters that share a workgroup.
const SHARING = 4u;
// The x of a vertex that needs clipping.
const UNSNAPPED = -0x40000000;
// Pixels; far above the rounding of a span's ends.
const SPAN_MARGIN = 0.001;

var<workgroup> snapped: array<Snapped, 128>;
var<workgroup> ranges: vec4<u32>;

fn queue_tiles(id: u32, pixels: PixelBox) {
    if any(pixels.last < pixels.first) {
        return;
    }
    let tiles = vec2<u32>((pixels.last - pixels.first) / TILE + 1);
    let list = stage.phase + LIST_TILES;
    // Past the capacity nothing reads the list, and the counter must not wrap.
    if counter(list) > 0x7fffffffu {
        return;
    }
    let start = atomicAdd(&work.counters[list], tiles.x * tiles.y);
    if start + tiles.x * tiles.y > list_capacity(list) {
        return;
    }
    for (var i = 0u; i < tiles.x * tiles.y; i++) {
        let corner = vec2<u32>(pixels.first) + vec2(i % tiles.x, i / tiles.x) * u32(TILE);
        put_item(list, start + i, vec2(id, corner.x | (corner.y << 16u)));
    }
}

fn draw_triangle(item: vec2<u32>, id: u32, mirrored: bool, a: Snapped, second: Snapped, third: Snapped) {
    let low = min(min(a.point, second.point), third.point);
    let high = max(max(a.point, second.point), third.point);
    var pixels = pixels_between(low, high);
    if low.x == UNSNAPPED || !is_small(low, high) {
        if low.x == UNSNAPPED {
            pixels = clipped_pixels(clip_corners(item, id & 127u));
        } else {
            // Floats are enough to drop the faces that clearly look away.
            let turn = vec2<f32>(second.point - a.point) * vec2<f32>(third.point - a.point).yx;
            let clear = abs(turn.x - turn.y) > 1e-6 * abs(turn.x);
            if clear && is_backface_culled(turn.x > turn.y, mirrored, item) {
                return;
            }
        }
        queue_tiles(id, pixels);
        return;
    }
    let turn = (second.point - a.point) * (third.point - a.point).yx;
    let area = turn.x - turn.y;
    if any(pixels.last < pixels.first) || area == 0 || is_backface_culled(area > 0, mirrored, item) {
        return;
    }
    var b = second;
    var c = third;
    if area < 0 {
        b = third;
        c = second;
    }

    // Edge i lies opposite corner i.
    let from_x = vec3(b.point.x, c.point.x, a.point.x);
    let from_y = vec3(b.point.y, c.point.y, a.point.y);
    let dx = from_x.yzx - from_x;
    let dy = from_y.yzx - from_y;
    let bias = fill_bias(dx, dy);
    let origin = pixels.first * SUBPIXELS;
    var row = dx * (origin.y - from_y) - dy * (origin.x - from_x) + bias;
    let slopes = (vec2(b.depth, c.depth) - a.depth) / f32(abs(area));

    var mask: MaskedTriangle;
    if RASTER_BIN == BIN_COMPUTE_MASKED {
        mask = load_masked_triangle(item, id & 127u);
    }
    // Floats find each row's span, erring wide; the integers still decide each pixel.
    let step = -dy * SUBPIXELS;
    let pixels_per_value = -1.0 / select(vec3<f32>(step), vec3(1e-9), step == vec3(0));
    let width = f32(pixels.last.x - pixels.first.x);
    for (var y = pixels.first.y; y <= pixels.last.y; y++) {
        let crossings = vec3<f32>(row) * pixels_per_value;
        let starts = select(vec3(0.0), crossings, step >= vec3(0));
        let ends = select(crossings, vec3(width), step >= vec3(0));
        let start = i32(ceil(clamp(max(max(starts.x, starts.y), starts.z) - SPAN_MARGIN, 0.0, width + 1.0)));
        let end = i32(floor(clamp(min(min(ends.x, ends.y), ends.z) + SPAN_MARGIN, -1.0, width)));
        var edges = row + step * start;
        for (var x = start; x <= end; x++) {
            if (edges.x | edges.y | edges.z) >= 0 {
                let weights = vec2<f32>(edges.yz - bias.yz);
                let depth = fma(weights.x, slopes.x, fma(weights.y, slopes.y, a.depth));
                draw_fragment(vec2(pixels.first.x + x, y), depth, id, RASTER_BIN == BIN_COMPUTE_MASKED, mask);
            }
            edges += step;
        }
        row += dx * SUBPIXELS;
    }
}

@compute @workgroup_size(RASTER_LANES)
fn raster_clusters(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    if lane == 0u {
        ranges = vec4(bin_range(RASTER_BIN), bin_range(RASTER_BIN + 1u));
    }
    let both = workgroupUniformLoad(&ranges);
    let small = both.xy;
    let full = both.zw;
    for (var job = group.x; job < full.y + (small.y + SHARING - 1u) / SHARING; job += groups.x) {
        var lanes = RASTER_LANES;
        var first_vertex = 0u;
        var slot = item_index(RASTER_BIN + 1u, full.x + job);
        var busy = true;
        if job >= full.y {
            lanes = RASTER_LANES / SHARING;
            let member = lane / (RASTER_LANES / SHARING);
            let position = (job - full.y) * SHARING + member;
            first_vertex = member * SMALL_CLUSTER;
            busy = position < small.y;
            slot = item_index(RASTER_BIN, small.x + min(position, small.y - 1u));
        }
        let item = work.items[slot];
        let instance = load_instance(item.x & VISIBLE_INSTANCE);
        let mesh = load_mesh(instance.mesh);
        let cluster = load_cluster(item.y);
        let first = select(128u, lane & (lanes - 1u), busy);

        for (var vertex = first; vertex < cluster.vertex_count; vertex += lanes) {
            let clip = clip_position(instance, mesh, cluster, vertex);
            var point = snap(clip);
            point.point.x = select(UNSNAPPED, point.point.x, is_snappable(clip));
            snapped[(first_vertex + vertex) & 127u] = point;
        }
        workgroupBarrier();
        for (var triangle = first; triangle < cluster.triangle_count; triangle += lanes) {
            let at = (first_vertex + triangle_vertices(cluster, triangle)) & vec3(127u);
            draw_triangle(item, (slot << 7u) | triangle, is_mirrored(instance), snapped[at.x], snapped[at.y], snapped[at.z]);
        }
        workgroupBarrier();
    }
}
