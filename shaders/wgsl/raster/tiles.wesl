// Draws large and clipped triangles, a workgroup for each 64×64 tile of each.

import package::gpu::stage::stage;
import package::raster::alpha_test::{MaskedTriangle, load_masked_triangle};
import package::raster::coverage::{
    PixelBox, TILE, clip_corners, clipped_pixels, crossing, draw_fragment, fill_bias, is_backface_culled, is_small,
    pixels_between,
};
import package::raster::snap::{GUARD_BAND, SUBPIXELS, SUBPIXEL_BITS, Snapped, is_mirrored, is_snappable, snap};
import package::stream::cluster::load_cluster;
import package::stream::tables::NONE;
import package::view::camera::view;
import package::view::instance::load_instance;
import package::view::lists::{BIN_HARDWARE, LIST_TILES, VISIBLE_INSTANCE, VISIBLE_MASKED, item_index, list_capacity};
import package::view::work::{bin_range, counter, work};

const BLOCK = 8;
// Edge values past this keep their sign over a whole tile.
const FAR_FROM_EDGE = 0x40000000;

struct TileJob {
    item: vec2<u32>,
    id: u32,
    mirrored: bool,
    corner: vec2<i32>,
    lane: vec2<i32>,
}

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

fn fill_tile(job: TileJob, a: Snapped, second: Snapped, third: Snapped) {
    let area = signed_area(second.point - a.point, third.point - a.point);
    if area == 0.0 || is_backface_culled(area > 0.0, job.mirrored, job.item) {
        return;
    }
    var b = second;
    var c = third;
    if area < 0.0 {
        b = third;
        c = second;
    }
    let pixels = pixels_between(min(min(a.point, b.point), c.point), max(max(a.point, b.point), c.point));
    let first = max(pixels.first, job.corner);
    let last = min(pixels.last, job.corner + (TILE - 1));

    let from_x = vec3(b.point.x, c.point.x, a.point.x);
    let from_y = vec3(b.point.y, c.point.y, a.point.y);
    let dx = from_x.yzx - from_x;
    let dy = from_y.yzx - from_y;
    let at_first = edge_values(dx, dy, first.x * SUBPIXELS - from_x, first.y * SUBPIXELS - from_y);
    let extent = last - first;
    let greatest = at_first + max(dx, vec3(0)) * extent.y - min(dy, vec3(0)) * extent.x;
    if any(extent < vec2(0)) || any(greatest < vec3(0)) {
        return;
    }

    // Depth is taken from the farthest corner, where it is small and its precision matters most.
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

    let masked = (job.item.x & VISIBLE_MASKED) != 0u;
    var mask: MaskedTriangle;
    if masked {
        mask = load_masked_triangle(job.item, job.id & 127u);
    }
    for (var y = job.lane.y; y <= extent.y; y += BLOCK) {
        for (var x = job.lane.x; x <= extent.x; x += BLOCK) {
            let edges = at_first + dx * y - dy * x;
            if (edges.x | edges.y | edges.z) >= 0 {
                let pixel = first + vec2(x, y);
                let offset = vec2<f32>(pixel * SUBPIXELS - base.point);
                let depth = fma(offset.x, slopes.x, fma(offset.y, slopes.y, base.depth));
                draw_fragment(pixel, min(max(depth, base.depth), nearest), job.id, masked, mask);
            }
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

// Draws one tile of a triangle or, with `corner` NONE, all that the cluster rasterizer left of it.
fn draw_large(id: u32, corner: u32, lane: vec2<i32>) {
    let item = work.items[id >> 7u];
    let corners = clip_corners(item, id & 127u);
    let snappable = is_snappable(corners[0]) && is_snappable(corners[1]) && is_snappable(corners[2]);
    var a = snap(corners[0]);
    var b = snap(corners[1]);
    var c = snap(corners[2]);

    let tile = vec2<i32>(vec2(corner & 0xffffu, corner >> 16u));
    var pixels = PixelBox(tile, tile);
    if corner == NONE {
        let low = min(min(a.point, b.point), c.point);
        let high = max(max(a.point, b.point), c.point);
        pixels = pixels_between(low, high);
        if !snappable {
            pixels = clipped_pixels(corners);
        } else if is_small(low, high) {
            return;
        }
    }

    var polygon: Polygon;
    var count = 3u;
    if !snappable {
        polygon[0] = corners[0];
        polygon[1] = corners[1];
        polygon[2] = corners[2];
        count = clip_triangle(&polygon);
    }
    let mirrored = is_mirrored(load_instance(item.x & VISIBLE_INSTANCE));
    for (var fan = 2u; fan < count; fan++) {
        if !snappable {
            a = snap(polygon[0]);
            b = snap(polygon[fan - 1u]);
            c = snap(polygon[fan]);
        }
        for (var y = pixels.first.y; y <= pixels.last.y; y += TILE) {
            for (var x = pixels.first.x; x <= pixels.last.x; x += TILE) {
                fill_tile(TileJob(item, id, mirrored, vec2(x, y), lane), a, b, c);
            }
        }
    }
}

// The id of the n-th possible triangle of the compute bins, or NONE if its cluster has fewer.
fn nth_triangle(n: u32) -> u32 {
    var position = n >> 7u;
    for (var bin = 0u; bin < BIN_HARDWARE; bin++) {
        let range = bin_range(bin);
        if position < range.y {
            let slot = item_index(bin, range.x + position);
            let exists = (n & 127u) < load_cluster(work.items[slot].y).triangle_count;
            return select(NONE, (slot << 7u) | (n & 127u), exists);
        }
        position -= range.y;
    }
    return NONE;
}

// If the tile list overflowed, this searches every cluster for what should have been in it: slow
// for the frames until the list has grown, but complete.
@compute @workgroup_size(BLOCK, BLOCK)
fn raster_tiles(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_id) lane: vec3<u32>,
) {
    let list = stage.phase + LIST_TILES;
    var jobs = counter(list);
    let searching = jobs > list_capacity(list);
    if searching {
        jobs = (bin_range(0u).y + bin_range(1u).y + bin_range(2u).y + bin_range(3u).y) << 7u;
    }
    for (var n = group.x; n < jobs; n += groups.x) {
        var job = vec2(NONE);
        if searching {
            job.x = nth_triangle(n);
        } else {
            job = work.items[item_index(list, n)];
        }
        if job.x != NONE {
            draw_large(job.x, job.y, vec2<i32>(lane.xy));
        }
    }
}
