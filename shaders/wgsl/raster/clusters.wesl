// The compute rasterizer: a lane draws a small triangle itself, and queues tiles for a large or
// clipped one.

import package::gpu::stage::stage;
import package::host::absent::is_own;
import package::raster::coverage::{
    PixelBox, TILE_SIDE_MASKED, TILE_SIDE_OPAQUE, clip_corners, clipped_pixels, fill_bias, is_backface_culled, is_small,
    pixels_between, tile_side,
};
import package::raster::fragment::{draw_fragment, load_shading, tile_list};
import package::raster::snap::{SUBPIXELS, Snapped, is_mirrored, is_snappable, snap};
import package::stream::cluster::{load_cluster, triangle_vertices};
import package::stream::tables::{NONE, load_mesh};
import package::view::instance::{clip_position, load_instance};
import package::view::lists::{
    BIN_BLENDED, BIN_COMPUTE, BIN_COMPUTE_MASKED, LIST_TILES, SMALL_CLUSTER, VISIBLE_INSTANCE, item_index,
    list_capacity,
};
import package::view::work::{bin_range, counter, load_item, store_item, work};

// The pair of bins that it draws.
@if(BLEND) const RASTER_BIN = BIN_BLENDED;
@elif(ALPHA_TEST) const RASTER_BIN = BIN_COMPUTE_MASKED;
@else const RASTER_BIN = BIN_COMPUTE;

const RASTER_LANES = 64u;
// Small clusters that share a workgroup.
const SHARING = 4u;
// While there are workgroups to spare, up to this many share a job's rows. Else the frame would wait
// for the lane with the largest triangles.
const MOST_SPREAD = 8u;
// The x of a vertex that needs clipping.
const UNSNAPPED = -0x40000000;
// Pixels; far above the rounding of a span's ends.
const SPAN_MARGIN = 0.001;

var<workgroup> snapped: array<Snapped, 128>;
var<workgroup> ranges: vec4<u32>;
// Where alpha counts most triangles are large, and atomics on one address run in series: so a job
// gathers its large triangles, and reserves their tiles together. Opaque ones are too few to pay for that.
const GATHERS = RASTER_BIN != BIN_COMPUTE;
var<workgroup> larges: array<Large, 1u + 127u * u32(GATHERS)>;
var<workgroup> large_count: atomic<u32>;
var<workgroup> tile_count: atomic<u32>;
var<workgroup> first_tile: u32;

struct Large {
    id: u32,
    // The first tile's corner, and their number across and down: x in the low half, and y in the high.
    corner: u32,
    tiles: u32,
    // Among the tiles that are reserved with its own.
    offset: u32,
}

// Where that many tiles go in the list, or NONE if it has no room for them.
fn reserve_tiles(count: u32) -> u32 {
    // Past the capacity nothing reads the list, and the counter must not wrap.
    if counter(tile_list()) >= 0x40000000u {
        return NONE;
    }
    let start = atomicAdd(&work.counters[tile_list()], count);
    return select(start, NONE, start + count > list_capacity(LIST_TILES));
}

fn put_tiles(large: Large, start: u32) {
    if start == NONE {
        return;
    }
    let side = u32(select(TILE_SIDE_MASKED, TILE_SIDE_OPAQUE, RASTER_BIN == BIN_COMPUTE));
    var at = item_index(LIST_TILES, start + large.offset);
    for (var y = 0u; y < (large.tiles >> 16u); y++) {
        for (var x = 0u; x < (large.tiles & 0xffffu); x++) {
            store_item(at, vec2(large.id, large.corner + (x | (y << 16u)) * side));
            at++;
        }
    }
}

fn queue_large(item: vec2<u32>, id: u32, pixels: PixelBox) {
    // The second pass over blended clusters finds the first one's list.
    if any(pixels.last < pixels.first) || (RASTER_BIN == BIN_BLENDED && stage.round != 0u) {
        return;
    }
    let corner = vec2<u32>(pixels.first);
    let tiles = vec2<u32>((pixels.last - pixels.first) / tile_side(item) + 1);
    var large = Large(id, corner.x | (corner.y << 16u), tiles.x | (tiles.y << 16u), 0u);
    if GATHERS {
        large.offset = atomicAdd(&tile_count, tiles.x * tiles.y);
        larges[atomicAdd(&large_count, 1u)] = large;
    } else {
        put_tiles(large, reserve_tiles(tiles.x * tiles.y));
    }
}

// Every lane calls it, once the job's triangles are drawn. It is also a barrier.
fn put_gathered(lane: u32) {
    let count = workgroupUniformLoad(&large_count);
    if count == 0u {
        return;
    }
    if lane == 0u {
        atomicStore(&large_count, 0u);
        first_tile = reserve_tiles(atomicExchange(&tile_count, 0u));
    }
    workgroupBarrier();
    for (var index = lane; index < count; index += RASTER_LANES) {
        put_tiles(larges[index], first_tile);
    }
}

// It draws the rows whose number over `rows.y`, a power of two, leaves `rows.x`.
fn draw_triangle(item: vec2<u32>, id: u32, rows: vec2<i32>, mirrored: bool, a: Snapped, second: Snapped, third: Snapped) {
    let low = min(min(a.point, second.point), third.point);
    let high = max(max(a.point, second.point), third.point);
    var pixels = pixels_between(low, high);
    if low.x == UNSNAPPED || !is_small(item, a.point, second.point, third.point) {
        if rows.x != 0 {
            return;
        }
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
        queue_large(item, id, pixels);
        return;
    }
    pixels.first.y += (rows.x - pixels.first.y) & (rows.y - 1);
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

    let shading = load_shading(item, id & 127u);
    // Floats find each row's span, erring wide; the integers still decide each pixel.
    let step = -dy * SUBPIXELS;
    let pixels_per_value = -1.0 / select(vec3<f32>(step), vec3(1e-9), step == vec3(0));
    let width = f32(pixels.last.x - pixels.first.x);
    for (var y = pixels.first.y; y <= pixels.last.y; y += rows.y) {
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
                draw_fragment(vec2(pixels.first.x + x, y), depth, id, true, shading);
            }
            edges += step;
        }
        row += dx * (SUBPIXELS * rows.y);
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
        atomicStore(&large_count, 0u);
        atomicStore(&tile_count, 0u);
    }
    let both = workgroupUniformLoad(&ranges);
    let small = both.xy;
    let full = both.zw;
    let jobs = full.y + (small.y + SHARING - 1u) / SHARING;
    let spread_bits = firstLeadingBit(clamp(groups.x / max(jobs, 1u), 1u, MOST_SPREAD));
    for (var share = group.x; share < (jobs << spread_bits); share += groups.x) {
        let job = share >> spread_bits;
        let rows = vec2<i32>(vec2(share - (job << spread_bits), 1u << spread_bits));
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
        let item = load_item(slot);
        let instance = load_instance(item.x & VISIBLE_INSTANCE);
        let mesh = load_mesh(instance.mesh);
        let cluster = load_cluster(item.y);
        let first = select(128u, lane & (lanes - 1u), busy && is_own(item));

        for (var vertex = first; vertex < cluster.vertex_count; vertex += lanes) {
            let clip = clip_position(instance, mesh, cluster, vertex);
            var point = snap(clip);
            point.point.x = select(UNSNAPPED, point.point.x, is_snappable(clip));
            snapped[(first_vertex + vertex) & 127u] = point;
        }
        workgroupBarrier();
        for (var triangle = first; triangle < cluster.triangle_count; triangle += lanes) {
            let at = (first_vertex + triangle_vertices(cluster, triangle)) & vec3(127u);
            let id = (slot << 7u) | triangle;
            draw_triangle(item, id, rows, is_mirrored(instance), snapped[at.x], snapped[at.y], snapped[at.z]);
        }
        if GATHERS {
            put_gathered(lane);
        } else {
            workgroupBarrier();
        }
    }
}
