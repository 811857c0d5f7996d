// Draws large and clipped triangles, tile by tile. Each of a workgroup's first lanes sets up one tile,
// and then all its lanes share out the pixels of each.

import package::host::absent::is_own;
import package::raster::coverage::{
    PixelBox, clip_corners, clipped_pixels, crossing, fill_bias, is_backface_culled, is_small, pixels_between,
    tile_side,
};
import package::raster::fragment::{Shading, draw_fragment, load_shading, tile_list};
import package::raster::snap::{GUARD_BAND, SUBPIXELS, SUBPIXEL_BITS, Snapped, is_mirrored, is_snappable, snap};
import package::stream::cluster::load_cluster;
import package::stream::tables::NONE;
import package::view::camera::view;
import package::view::instance::load_instance;
import package::view::lists::{
    BIN_BLENDED, BIN_COMPUTE, BIN_HARDWARE, LIST_TILES, VISIBLE_INSTANCE, VISIBLE_MASKED, item_index, list_capacity,
};
import package::view::work::{bin_range, counter, load_item};

// The bins whose triangles it draws.
@if(BLEND) const FIRST_BIN = BIN_BLENDED;
@else const FIRST_BIN = BIN_COMPUTE;
@if(BLEND) const END_BIN = BIN_HARDWARE;
@else const END_BIN = BIN_BLENDED;

const TILE_LANES = 64u;
// The tiles that are set up together.
const TILE_BATCH = 16u;
// Edge values past this keep their sign over a whole tile.
const FAR_FROM_EDGE = 0x40000000;

// The part of a triangle that lies in one tile.
struct Part {
    // The edge functions at `first`.
    edges: vec3<i32>,
    id: u32,
    dx: vec3<i32>,
    // The pixels of its box, and those of one row.
    pixels: u32,
    dy: vec3<i32>,
    width: u32,
    first: vec2<i32>,
    // The farthest corner, where depth is small and its precision matters most.
    base: vec2<i32>,
    slopes: vec2<f32>,
    // The least and the greatest.
    depths: vec2<f32>,
    masked: bool,
}

var<workgroup> parts: array<Part, TILE_BATCH>;
var<workgroup> shadings: array<Shading, TILE_BATCH>;
// How many jobs there are, and whether they come from a search.
var<workgroup> job_count: vec2<u32>;
// The last turn after which some job had parts left.
var<workgroup> unfinished_turn: atomic<u32>;

// floor((dx·y - dy·x + bias) / 256), which needs 46 bits. A float says whether it is small; if it
// is, wrapping 32-bit arithmetic gives it exactly.
fn edge_values(dx: vec3<i32>, dy: vec3<i32>, x: vec3<i32>, y: vec3<i32>) -> vec3<i32> {
    let shift = vec3(SUBPIXEL_BITS);
    let fraction = vec3(SUBPIXELS - 1);
    let along = dx * (y & fraction);
    let across = -dy * (x & fraction);
    let carry = ((along & fraction) + (across & fraction) + fill_bias(dx, dy)) >> shift;
    let exact = dx * (y >> shift) - dy * (x >> shift) + (along >> shift) + (across >> shift) + carry;
    let rough = (vec3<f32>(dx) * vec3<f32>(y) - vec3<f32>(dy) * vec3<f32>(x)) / f32(SUBPIXELS);
    let far = vec3<i32>(sign(rough)) * FAR_FROM_EDGE;
    return select(far, exact, abs(rough) < vec3(f32(FAR_FROM_EDGE)));
}

fn signed_area(u: vec2<i32>, v: vec2<i32>) -> f32 {
    let rough = f32(u.x) * f32(v.y) - f32(u.y) * f32(v.x);
    return select(rough, f32(u.x * v.y - u.y * v.x), abs(rough) < f32(FAR_FROM_EDGE));
}

fn part_in_tile(item: vec2<u32>, id: u32, corner: vec2<i32>, a: Snapped, second: Snapped, third: Snapped) -> Part {
    let mirrored = is_mirrored(load_instance(item.x & VISIBLE_INSTANCE));
    let area = signed_area(second.point - a.point, third.point - a.point);
    if area == 0.0 || is_backface_culled(area > 0.0, mirrored, item) {
        return Part();
    }
    var b = second;
    var c = third;
    if area < 0.0 {
        b = third;
        c = second;
    }
    let pixels = pixels_between(min(min(a.point, b.point), c.point), max(max(a.point, b.point), c.point));
    let first = max(pixels.first, corner);
    let last = min(pixels.last, corner + (tile_side(item) - 1));

    let from_x = vec3(b.point.x, c.point.x, a.point.x);
    let from_y = vec3(b.point.y, c.point.y, a.point.y);
    let dx = from_x.yzx - from_x;
    let dy = from_y.yzx - from_y;
    let at_first = edge_values(dx, dy, first.x * SUBPIXELS - from_x, first.y * SUBPIXELS - from_y);
    let extent = last - first;
    let greatest = at_first + max(dx, vec3(0)) * extent.y - min(dy, vec3(0)) * extent.x;
    if any(extent < vec2(0)) || any(greatest < vec3(0)) {
        return Part();
    }

    var base = a;
    if b.depth < base.depth {
        base = b;
    }
    if c.depth < base.depth {
        base = c;
    }
    let rises = (vec2(b.depth, c.depth) - a.depth) / abs(area);
    let slopes = vec2(-dot(rises, vec2<f32>(dy.yz)), dot(rises, vec2<f32>(dx.yz)));
    let nearest = min(max(max(a.depth, b.depth), c.depth), 1.0);
    let size = vec2<u32>(extent + 1);
    return Part(
        at_first, id, dx, size.x * size.y, dy, size.x, first, base.point, slopes, vec2(base.depth, nearest),
        (item.x & VISIBLE_MASKED) != 0u,
    );
}

// Draws the pixels of a part from the `first`, in steps of a workgroup.
fn fill(index: u32, first: u32) {
    let part = parts[index];
    @if(SHADOW_PAGES) _ = load_item(part.id >> 7u);
    let rows_a_pixel = 1.0 / f32(part.width);
    for (var n = first; n < part.pixels; n += TILE_LANES) {
        let y = i32((f32(n) + 0.5) * rows_a_pixel);
        let x = i32(n) - y * i32(part.width);
        let edges = part.edges + part.dx * y - part.dy * x;
        if (edges.x | edges.y | edges.z) >= 0 {
            let pixel = part.first + vec2(x, y);
            let offset = vec2<f32>(pixel * SUBPIXELS - part.base);
            let depth = fma(offset.x, part.slopes.x, fma(offset.y, part.slopes.y, part.depths.x));
            draw_fragment(pixel, min(max(depth, part.depths.x), part.depths.y), part.id, part.masked, shadings[index]);
        }
    }
}

// The near plane, then the four sides of the guard band.
fn inside_by(plane: u32, clip: vec4<f32>) -> f32 {
    if plane == 0u {
        return clip.w - clip.z;
    }
    let reach = 2.0 * GUARD_BAND / vec2<f32>(view.size);
    let axis = select(vec2(clip.x, reach.x), vec2(clip.y, reach.y), plane > 2u);
    return fma(axis.y, clip.w, select(axis.x, -axis.x, plane % 2u == 0u));
}

// Each plane can add a corner to a triangle.
const MOST_CORNERS = 8u;

// Not a struct with its count: FXC cannot write to an array in a local struct at a variable index.
alias Polygon = array<vec4<f32>, MOST_CORNERS>;

// Returns how many corners are left. Sutherland and Hodgman 1974, "Reentrant Polygon Clipping".
fn clip_triangle(polygon: ptr<function, Polygon>) -> u32 {
    var count = 3u;
    for (var plane = 0u; plane < 5u && count > 0u; plane++) {
        var kept: Polygon;
        var kept_count = 0u;
        var previous = (*polygon)[count - 1u];
        for (var i = 0u; i < count; i++) {
            let corner = (*polygon)[i];
            let corner_by = inside_by(plane, corner);
            let previous_by = inside_by(plane, previous);
            if (corner_by >= 0.0) != (previous_by >= 0.0) && kept_count < MOST_CORNERS {
                var cut = crossing(previous, corner, previous_by, corner_by);
                if corner_by >= 0.0 {
                    cut = crossing(corner, previous, corner_by, previous_by);
                }
                kept[kept_count] = cut;
                kept_count++;
            }
            if corner_by >= 0.0 && kept_count < MOST_CORNERS {
                kept[kept_count] = corner;
                kept_count++;
            }
            previous = corner;
        }
        *polygon = kept;
        count = kept_count;
    }
    return count;
}

// Sets up the n-th part of a job at `index`, and returns how many it has. A job is one tile of a
// triangle or, with `corner` NONE, all that the cluster rasterizer left of it. Clipping makes it a
// fan, each triangle of which has a part in each tile.
fn set_up(index: u32, id: u32, corner: u32, n: u32) -> u32 {
    let item = load_item(id >> 7u);
    if !is_own(item) {
        return 0u;
    }
    let corners = clip_corners(item, id & 127u);
    let snappable = is_snappable(corners[0]) && is_snappable(corners[1]) && is_snappable(corners[2]);
    var a = snap(corners[0]);
    var b = snap(corners[1]);
    var c = snap(corners[2]);

    let tile = vec2<i32>(vec2(corner & 0xffffu, corner >> 16u));
    var pixels = PixelBox(tile, tile);
    if corner == NONE {
        pixels = pixels_between(min(min(a.point, b.point), c.point), max(max(a.point, b.point), c.point));
        if !snappable {
            pixels = clipped_pixels(corners);
        }
        if any(pixels.last < pixels.first) || (snappable && is_small(item, a.point, b.point, c.point)) {
            return 0u;
        }
    }
    let across = vec2<u32>((pixels.last - pixels.first) / tile_side(item) + 1);
    let tiles = across.x * across.y;

    var triangles = 1u;
    if !snappable {
        var polygon: Polygon;
        polygon[0] = corners[0];
        polygon[1] = corners[1];
        polygon[2] = corners[2];
        triangles = max(clip_triangle(&polygon), 2u) - 2u;
        let fan = min(n / tiles, MOST_CORNERS - 3u);
        a = snap(polygon[0]);
        b = snap(polygon[fan + 1u]);
        c = snap(polygon[fan + 2u]);
    }
    if n < triangles * tiles {
        let at = pixels.first + vec2<i32>(vec2(n % across.x, n % tiles / across.x)) * tile_side(item);
        let part = part_in_tile(item, id, at, a, b, c);
        parts[index] = part;
        if part.masked {
            shadings[index] = load_shading(item, id & 127u);
        }
    }
    return triangles * tiles;
}

fn possible_triangles() -> u32 {
    var clusters = 0u;
    for (var bin = FIRST_BIN; bin < END_BIN; bin++) {
        clusters += bin_range(bin).y;
    }
    return clusters << 7u;
}

// The id of the n-th possible triangle, or NONE if its cluster has fewer.
fn nth_triangle(n: u32) -> u32 {
    var position = n >> 7u;
    for (var bin = FIRST_BIN; bin < END_BIN; bin++) {
        let range = bin_range(bin);
        if position < range.y {
            let slot = item_index(bin, range.x + position);
            let exists = (n & 127u) < load_cluster(load_item(slot).y).triangle_count;
            return select(NONE, (slot << 7u) | (n & 127u), exists);
        }
        position -= range.y;
    }
    return NONE;
}

// If the tile list overflowed, this searches every cluster for what should have been in it: slow
// for the frames until the list has grown, but complete.
@compute @workgroup_size(TILE_LANES)
fn raster_tiles(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    if lane == 0u {
        job_count = vec2(counter(tile_list()), 0u);
        if job_count.x > list_capacity(LIST_TILES) {
            job_count = vec2(possible_triangles(), 1u);
        }
        atomicStore(&unfinished_turn, 0u);
    }
    let jobs = workgroupUniformLoad(&job_count);
    var turn = 0u;
    // Neighbours in the list are alike in size, so they go to different workgroups.
    for (var start = group.x; start < jobs.x; start += TILE_BATCH * groups.x) {
        let batch = min((jobs.x - start - 1u) / groups.x + 1u, TILE_BATCH);
        var job = vec2(NONE);
        if lane < batch && jobs.y != 0u {
            job.x = nth_triangle(start + lane * groups.x);
        } else if lane < batch {
            job = load_item(item_index(LIST_TILES, start + lane * groups.x));
        }
        var is_unfinished = true;
        for (var n = 0u; is_unfinished; n++) {
            turn++;
            if lane < batch {
                parts[lane].pixels = 0u;
            }
            if job.x != NONE && set_up(lane, job.x, job.y, n) > n + 1u {
                atomicStore(&unfinished_turn, turn);
            }
            is_unfinished = workgroupUniformLoad(&unfinished_turn) == turn;
            // Each part starts at the lane where the last one ended.
            var first = lane;
            for (var index = 0u; index < batch; index++) {
                if first < parts[index].pixels {
                    fill(index, first);
                }
                first = (first - parts[index].pixels) % TILE_LANES;
            }
            workgroupBarrier();
        }
    }
}
