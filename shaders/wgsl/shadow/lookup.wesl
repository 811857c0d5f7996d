// How much of a light reaches a point, from 0 to 1. Points are relative to the eye.

import package::shadow::page::{PAGE_SIDE, PAGE_TEXELS};
import package::shadow::place::{
    LAST_LIGHT_LEVEL, PageId, SUN, SUN_DEPTH_STEP, SUN_FAR_TEXELS, air_texel, axes_of, key_of, last_level, level_for,
    page_at, parent_of, pixel_size, reaches, scale_of, seen_from, surface_texel, texel_in, texel_width,
};
import package::shadow::pool::{HAS_SLOT, MOST_PROBES, TABLE_ENTRIES, first_entry, shadow_pool};

// Marking errs towards a coarser level, and the air's pages may stand in for a surface's.
const LEVELS_TRIED = 5u;
// Bounds the slope that a surface is taken to have at grazing angles, where little light arrives anyway.
const LEAST_FACING = 0.125;
// Covers snapping, and the rounding of depth.
const ROUNDING_TEXELS = 0.25;

fn slot_with_key(key: u32) -> u32 {
    var at = first_entry(key);
    for (var probe = 0u; probe < MOST_PROBES; probe++) {
        let entry = shadow_pool.table[at];
        if entry.x == key || entry.x == 0u {
            return entry.y;
        }
        at = (at + 1u) % TABLE_ENTRIES;
    }
    return 0u;
}

struct Found {
    id: PageId,
    // The index of its first texel.
    start: u32,
    exists: bool,
}

// The finest page that holds a point, from the level that was asked for.
fn find_page(source: u32, asked: u32, point: vec3<f32>) -> Found {
    let coarsening = select(shadow_pool.coarsening.y, shadow_pool.coarsening.x, source == SUN);
    var id = page_at(source, min(asked + coarsening, last_level(source)), point);
    for (var tried = 0u; tried < LEVELS_TRIED; tried++) {
        let slot = slot_with_key(key_of(id));
        if slot >= HAS_SLOT {
            return Found(id, (slot - HAS_SLOT) * PAGE_TEXELS, true);
        }
        id = parent_of(id);
    }
    return Found();
}

fn depth_in(id: PageId, seen: vec3<f32>) -> f32 {
    if id.source == SUN {
        return (SUN_FAR_TEXELS - seen.z) * SUN_DEPTH_STEP;
    }
    let light = shadow_pool.lights[id.source];
    return light.near * max(1.0 / max(seen.z, 1e-30) - 1.0 / light.range, 0.0);
}

// How the depth of a plane changes from texel to texel.
fn plane_slope(id: PageId, seen: vec3<f32>, normal: vec3<f32>) -> vec2<f32> {
    let turned = normal * axes_of(id.source, id.face);
    if id.source == SUN {
        return turned.xy / min(turned.z, -LEAST_FACING) * SUN_DEPTH_STEP;
    }
    let offset = min(dot(turned, seen), -LEAST_FACING * length(seen));
    return turned.xy * shadow_pool.lights[id.source].near / (offset * scale_of(id.source, id.level));
}

// The receiver's cut and the page's each lie within their own error of the source, so a point that is
// lifted by both is clear of its own surface. Texels to the side are then held against the plane
// through it (Isidoro 2006, "Shadow Mapping: GPU-based Tips and Techniques").
fn surface_visibility(source: u32, point: vec3<f32>, normal: vec3<f32>) -> f32 {
    let found = find_page(source, level_for(source, point, surface_texel(source, point)), point);
    if !found.exists {
        return 1.0;
    }
    let id = found.id;
    let own_error = shadow_pool.frame.view_tau * pixel_size(point);
    let lift = own_error + (shadow_pool.frame.tau + ROUNDING_TEXELS) * texel_width(id, seen_from(id, point));
    let seen = seen_from(id, point + normal * lift);
    let depth = depth_in(id, seen);
    let slope = plane_slope(id, seen, normal);

    // A tent over 4×4 texels.
    let texel = texel_in(id, seen) - 0.5;
    let center = clamp(texel, vec2(1.0), vec2(f32(PAGE_SIDE) - 2.001));
    let corner = floor(center) - 1.0;
    let fraction = fract(center);
    let across = vec4(1.0, 2.0, 1.0, 0.0) + vec4(-1.0, -1.0, 1.0, 1.0) * fraction.x;
    let down = vec4(1.0, 2.0, 1.0, 0.0) + vec4(-1.0, -1.0, 1.0, 1.0) * fraction.y;
    let along_row = (corner.x - texel.x + vec4(0.0, 1.0, 2.0, 3.0)) * slope.x;
    let first = found.start + u32(corner.y) * PAGE_SIDE + u32(corner.x);
    var rows = vec4(0.0);
    for (var row = 0u; row < 4u; row++) {
        let at = first + row * PAGE_SIDE;
        let stored = vec4(
            shadow_pool.depths[at], shadow_pool.depths[at + 1u], shadow_pool.depths[at + 2u], shadow_pool.depths[at + 3u],
        );
        // Only ever nearer: a normal that is a little off then darkens nothing.
        let plane = depth + max(along_row + (corner.y - texel.y + f32(row)) * slope.y, vec4(0.0));
        rows = vec4(rows.yzw, dot(across, vec4<f32>(bitcast<vec4<f32>>(stored) <= plane)));
    }
    return saturate(dot(rows, down) / 16.0);
}

fn air_visibility(source: u32, level: u32, point: vec3<f32>) -> f32 {
    let found = find_page(source, level, point);
    if !found.exists {
        return 1.0;
    }
    let seen = seen_from(found.id, point);
    let texel = min(vec2<u32>(texel_in(found.id, seen)), vec2(PAGE_SIDE - 1u));
    return f32(bitcast<f32>(shadow_pool.depths[found.start + texel.y * PAGE_SIDE + texel.x]) <= depth_in(found.id, seen));
}

fn is_reached(light: u32, point: vec3<f32>) -> bool {
    return light < shadow_pool.frame.light_count && reaches(shadow_pool.lights[light], point, 0.0);
}

// For a surface that the view shows. `normal` has unit length.
fn sun_visibility(point: vec3<f32>, normal: vec3<f32>) -> f32 {
    if shadow_pool.frame.has_sun == 0u {
        return 1.0;
    }
    return surface_visibility(SUN, point, normal);
}

fn light_visibility(light: u32, point: vec3<f32>, normal: vec3<f32>) -> f32 {
    if !is_reached(light, point) {
        return 1.0;
    }
    return surface_visibility(light, point, normal);
}

// For any point in view and within the air's reach: coarse, and unfiltered.
fn sun_visibility_in_air(point: vec3<f32>) -> f32 {
    if shadow_pool.frame.has_sun == 0u || length(point) > shadow_pool.frame.air_reach {
        return 1.0;
    }
    return air_visibility(SUN, level_for(SUN, point, air_texel(point)), point);
}

fn light_visibility_in_air(light: u32, point: vec3<f32>) -> f32 {
    if !is_reached(light, point) || length(point) > shadow_pool.frame.air_reach {
        return 1.0;
    }
    return air_visibility(light, LAST_LIGHT_LEVEL, point);
}

// Never run: what it reaches is the text that a host imports.
@compute @workgroup_size(1)
fn imported() {
    _ = sun_visibility(vec3(0.0), vec3(0.0)) + light_visibility(0u, vec3(0.0), vec3(0.0));
    _ = sun_visibility_in_air(vec3(0.0)) + light_visibility_in_air(0u, vec3(0.0));
}
