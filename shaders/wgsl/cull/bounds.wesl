// Tests a box against the frustum, the pixel centres and the Hi-Z buffer.

import package::gpu::stage::stage;
import package::scene::instance::{Instance, world_position};
import package::view::camera::{VIEW_CULLING, VIEW_HISTORY, project, view, view_has};
import package::view::clip::clip_clearance;

var<storage, read> hiz: array<f32>;

// Added to a kind's OUTSIDE list, the first three name the count to which a culled box goes.
const OUTSIDE = 0u;
const SUBPIXEL = 1u;
const OCCLUDED = 2u;
const IN_SIGHT = 3u;

// Pixels for each step of the grid. Snapping moves a vertex by a quarter of this; the rest is for rounding.
const PIXEL_MARGIN = 1.0 / 128.0;

struct Box {
    center: vec3<f32>,
    half_axes: mat3x3<f32>,
}

fn instance_box(instance: Instance, low: vec3<f32>, high: vec3<f32>) -> Box {
    let center = 0.5 * (low + high);
    let half = 0.5 * (high - low);
    // The box and the vertices in it are rounded differently.
    let reach = abs(center) + half + abs(instance.translation) / max(instance.scale, 1e-30);
    let padded = half + 5e-7 * (reach.x + reach.y + reach.z);
    let axes = instance.world_from_mesh;
    var half_axes = mat3x3(axes[0] * padded.x, axes[1] * padded.y, axes[2] * padded.z);
    if instance.max_offset > 0.0 {
        let grown = abs(half_axes[0]) + abs(half_axes[1]) + abs(half_axes[2]) + instance.max_offset;
        half_axes = mat3x3(grown.x, 0.0, 0.0, 0.0, grown.y, 0.0, 0.0, 0.0, grown.z);
    }
    return Box(world_position(instance, center), half_axes);
}

struct Footprint {
    outside: bool,
    // It reaches through the near plane, so it has no rectangle.
    unbounded: bool,
    // The pixels whose centres it may cover; empty if `last < first` on an axis.
    first: vec2<i32>,
    last: vec2<i32>,
    nearest_depth: f32,
}

fn side_distances(clip: vec4<f32>) -> vec4<f32> {
    return clip.w + vec4(clip.xy, -clip.xy);
}

fn end_distances(clip: vec4<f32>) -> vec2<f32> {
    return vec2(clip.w - clip.z, clip.z);
}

fn footprint(box: Box, clip_from_world: mat4x4<f32>) -> Footprint {
    let center = project(clip_from_world, box.center);
    let x = clip_from_world * vec4(box.half_axes[0], 0.0);
    let y = clip_from_world * vec4(box.half_axes[1], 0.0);
    let z = clip_from_world * vec4(box.half_axes[2], 0.0);
    let sides = side_distances(center) + abs(side_distances(x)) + abs(side_distances(y)) + abs(side_distances(z));
    let end_reach = abs(end_distances(x)) + abs(end_distances(y)) + abs(end_distances(z));

    var result: Footprint;
    result.outside = any(sides < vec4(0.0)) || any(end_distances(center) + end_reach < vec2(0.0));
    result.unbounded = end_distances(center).x <= end_reach.x
        || center.w <= abs(x.w) + abs(y.w) + abs(z.w);
    if result.outside || result.unbounded {
        return result;
    }
    var low = vec3(1e30);
    var high = vec3(-1e30);
    for (var corner = 0u; corner < 8u; corner++) {
        let side = select(vec3(-1.0), vec3(1.0), (vec3(corner) & vec3(1u, 2u, 4u)) != vec3(0u));
        let clip = center + side.x * x + side.y * y + side.z * z;
        let ndc = clip.xyz * (1.0 / clip.w);
        low = min(low, ndc);
        high = max(high, ndc);
    }
    let size = vec2<f32>(view.size);
    let top_left = (vec2(low.x, -high.y) * 0.5 + 0.5) * size;
    let bottom_right = (vec2(high.x, -low.y) * 0.5 + 0.5) * size;
    let margin = PIXEL_MARGIN * view.grid_step;
    result.first = vec2<i32>(clamp(ceil(top_left - (0.5 + margin)), vec2(0.0), size));
    result.last = vec2<i32>(clamp(floor(bottom_right - (0.5 - margin)), vec2(-1.0), size - 1.0));
    result.nearest_depth = high.z * view.depth_slack.x + view.depth_slack.y;
    return result;
}

fn covers_no_center(area: Footprint) -> bool {
    return !area.unbounded && any(area.last < area.first);
}

// Reads the finest level at which the footprint spans at most four texels each way.
fn is_occluded(area: Footprint) -> bool {
    if area.outside || area.unbounded || covers_no_center(area) {
        return false;
    }
    let first = vec2<u32>(area.first);
    let last = vec2<u32>(area.last);
    var level = firstLeadingBit(max(last.x - first.x, last.y - first.y) | 2u) - 1u;
    level += u32(any((last >> vec2(level)) - (first >> vec2(level)) > vec2(3u)));
    if level > 10u {
        return false;
    }
    let texels = view.hiz_levels[level];
    let columns = min((first.x >> level) + vec4(0u, 1u, 2u, 3u), vec4(last.x >> level));
    for (var y = first.y >> level; y <= last.y >> level; y++) {
        let at = texels.x + y * texels.y + columns;
        if min(min(hiz[at.x], hiz[at.y]), min(hiz[at.z], hiz[at.w])) <= area.nearest_depth {
            return false;
        }
    }
    return true;
}

// In the first phase OCCLUDED is a guess from the last frame, which the second phase checks.
fn test_box(box: Box) -> u32 {
    if !view_has(VIEW_CULLING) {
        return IN_SIGHT;
    }
    var area = footprint(box, view.cull_clip_from_world);
    if area.outside || clip_clearance(box.center, box.half_axes).y < 0.0 {
        return OUTSIDE;
    }
    if covers_no_center(area) {
        return SUBPIXEL;
    }
    @if(SHADOW_PAGES) return IN_SIGHT;
    @else {
        if stage.phase == 0u {
            if !view_has(VIEW_HISTORY) {
                return IN_SIGHT;
            }
            area = footprint(box, view.previous_clip_from_world);
        }
        return select(IN_SIGHT, OCCLUDED, is_occluded(area));
    }
}
