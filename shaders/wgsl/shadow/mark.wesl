// Asks for the pages in which a view's pixels, and the air before them, will look up their shadows.

import package::blend::key::key_depth;
import package::blend::layers::{layer_count, layer_key};
import package::cull::bounds::{Box, footprint};
import package::cull::occluder::{host_sample, host_samples};
import package::shadow::page::PAGE_SIDE;
import package::shadow::place::{
    AIR_START, LAST_LIGHT_LEVEL, PAGE_INNER, PageId, SUN, air_distance, air_texel, axes_of, key_of, level_for, page_at,
    pixel_size, reaches, scale_of, seen_from, surface_texel, texel_in, texel_width,
};
import package::shadow::pool::{MOST_LIGHTS, first_entry, shadow_pool};
import package::shadow::requests::{MARKING_ROUND, request};
import package::view::camera::{VIEW_ORTHOGRAPHIC, pixel_center_ndc, unproject, view, view_has};
import package::view::visibility::visible_depth;

const MARK_SIDE = 16u;
// A host finds a pixel's point with other rounding. So what lies this near another page or level asks for that too.
const TEXEL_SLACK = 0.25;
const SLACK = 0.02;
// The air is sampled along the rays of pixels this far apart, in steps of an eighth of an octave.
const AIR_SPACING = 32u;
const AIR_STEPS = 65u;
const AIR_STEP_SHARE = 0.06;
// From a face's middle to its corner.
const FACE_ANGLE = 0.956;

// Keys that the workgroup has just asked for.
var<workgroup> recent_keys: array<atomic<u32>, 64>;
// The bits of the tile's nearest depth, and the inverted bits of its farthest.
var<workgroup> tile_depths: array<atomic<u32>, 2>;
var<workgroup> tile_lights: array<atomic<u32>, MOST_LIGHTS / 32u>;

fn mark_page(id: PageId) {
    let key = key_of(id);
    let at = first_entry(key) % 64u;
    if atomicLoad(&recent_keys[at]) != key && atomicExchange(&recent_keys[at], key) != key {
        request(key, MARKING_ROUND);
    }
}

// The pages within `texels` of a point.
fn mark_around(source: u32, level: u32, point: vec3<f32>, texels: f32) {
    let id = page_at(source, level, point);
    mark_page(id);
    let seen = seen_from(id, point);
    let from_middle = abs(texel_in(id, seen) - f32(PAGE_SIDE / 2u));
    if max(from_middle.x, from_middle.y) + texels >= f32(PAGE_INNER / 2u) {
        let steps = axes_of(source, id.face) * (texels * texel_width(id, seen));
        for (var corner = 0u; corner < 4u; corner++) {
            let side = vec2(f32(corner & 1u), f32(corner >> 1u)) * 2.0 - 1.0;
            mark_page(page_at(source, level, point + steps * vec3(side, 0.0)));
        }
    }
}

fn mark_surface(source: u32, point: vec3<f32>) {
    mark_around(source, level_for(source, point, surface_texel(source, point) * (1.0 + SLACK)), point, TEXEL_SLACK);
}

// A pixel's surfaces are the opaque one, then the host's samples, then its blended layers.
fn surface_count(pixel: vec2<u32>) -> u32 {
    var count = 1u + host_samples();
    @if(LAYERED) count += layer_count(pixel);
    return count;
}

// 0 where there is none.
fn surface_depth(pixel: vec2<u32>, surface: u32) -> f32 {
    if surface == 0u {
        return visible_depth(pixel);
    }
    @if(LAYERED)
    if surface > host_samples() {
        return key_depth(layer_key(pixel, surface - 1u - host_samples()));
    }
    return host_sample(shadow_pool.frame.receivers_origin + pixel, surface - 1u);
}

// Every lane calls it.
fn find_tile_lights(tile: vec2<u32>, lane: u32, pixel: vec2<u32>, surfaces: u32) {
    for (var surface = 0u; surface < surfaces; surface++) {
        let depth = surface_depth(pixel, surface);
        if depth > 0.0 {
            atomicMax(&tile_depths[0], bitcast<u32>(depth));
            atomicMax(&tile_depths[1], ~bitcast<u32>(depth));
        }
    }
    workgroupBarrier();
    let depths = bitcast<vec2<f32>>(vec2(atomicLoad(&tile_depths[0]), ~atomicLoad(&tile_depths[1])));
    if depths.x > 0.0 && lane < shadow_pool.frame.light_count {
        var low = vec3(3e38);
        var high = vec3(-3e38);
        for (var corner = 0u; corner < 8u; corner++) {
            let corner_pixel = tile * MARK_SIDE + (vec2(corner, corner >> 1u) & vec2(1u)) * (MARK_SIDE - 1u);
            let point = unproject(pixel_center_ndc(corner_pixel), depths[corner >> 2u]);
            low = min(low, point);
            high = max(high, point);
        }
        for (var index = lane; index < shadow_pool.frame.light_count; index += MARK_SIDE * MARK_SIDE) {
            let light = shadow_pool.lights[index];
            if distance(clamp(light.position, low, high), light.position) < light.range * (1.0 + SLACK) {
                atomicOr(&tile_lights[index / 32u], 1u << (index % 32u));
            }
        }
    }
    workgroupBarrier();
}

@compute @workgroup_size(MARK_SIDE, MARK_SIDE)
fn mark_surfaces(
    @builtin(global_invocation_id) thread: vec3<u32>,
    @builtin(workgroup_id) tile: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    if lane < 64u {
        atomicStore(&recent_keys[lane], 0u);
        atomicStore(&tile_lights[lane / 2u], 0u);
        atomicStore(&tile_depths[lane / 32u], 0u);
    }
    workgroupBarrier();
    let pixel = min(thread.xy, view.size - 1u);
    let surfaces = surface_count(pixel);
    let light_count = shadow_pool.frame.light_count;
    if light_count > 0u {
        find_tile_lights(tile.xy, lane, pixel, surfaces);
    }
    for (var surface = 0u; surface < surfaces; surface++) {
        let depth = surface_depth(pixel, surface);
        if depth <= 0.0 {
            continue;
        }
        let point = unproject(pixel_center_ndc(pixel), depth);
        if shadow_pool.frame.has_sun != 0u {
            mark_surface(SUN, point);
        }
        for (var word = 0u; 32u * word < light_count; word++) {
            for (var bits = atomicLoad(&tile_lights[word]); bits != 0u; bits &= bits - 1u) {
                let light = 32u * word + firstTrailingBit(bits);
                if reaches(shadow_pool.lights[light], point, SLACK) {
                    mark_surface(light, point);
                }
            }
        }
    }
}

fn mark_sunlit_air(pixel: vec2<u32>, step: u32) {
    let reach = shadow_pool.frame.air_reach;
    let travelled = reach * ((1.0 + AIR_START) * exp2(-f32(step) / 8.0) - AIR_START);
    let on_near_plane = unproject(pixel_center_ndc(pixel), 1.0);
    var point = normalize(on_near_plane) * travelled;
    if view_has(VIEW_ORTHOGRAPHIC) {
        let ahead = -normalize(view.world_from_clip[2].xyz);
        point = on_near_plane + ahead * (travelled - dot(on_near_plane, ahead));
    }
    let level = level_for(SUN, point, air_texel(point) * (1.0 + 2.0 * AIR_STEP_SHARE));
    let to_next = AIR_STEP_SHARE * air_distance(point) + f32(AIR_SPACING) * pixel_size(point);
    mark_around(SUN, level, point, to_next * scale_of(SUN, level));
}

// The air has one page for each face that the light's cone meets.
fn mark_lit_air(source: u32) {
    let light = shadow_pool.lights[source];
    let around = Box(light.position, mat3x3(1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0) * light.range);
    if footprint(around, view.clip_from_world).outside || length(light.position) - light.range > shadow_pool.frame.air_reach {
        return;
    }
    for (var face = 0u; face < 6u; face++) {
        if acos(clamp(dot(axes_of(source, face)[2], light.direction), -1.0, 1.0)) < acos(light.cosine) + FACE_ANGLE {
            mark_page(PageId(source, face, LAST_LIGHT_LEVEL, vec2(0)));
        }
    }
}

// A workgroup for each ray.
@compute @workgroup_size(AIR_STEPS)
fn mark_air(
    @builtin(workgroup_id) ray: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    atomicStore(&recent_keys[lane % 64u], 0u);
    workgroupBarrier();
    if shadow_pool.frame.has_sun != 0u {
        mark_sunlit_air(min(ray.xy * AIR_SPACING, view.size - 1u), lane);
    }
    if all(ray.xy == vec2(0u)) {
        for (var light = lane; light < shadow_pool.frame.light_count; light += AIR_STEPS) {
            mark_lit_air(light);
        }
    }
}
