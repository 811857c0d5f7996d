// Which page of which map holds a point. Points are relative to the eye.
//
// A source is a light's index, or SUN. A page's key is
//   for the sun:  01, 6 bits of level, then 12 each of y and x
//   for a light:  10, 10 bits of its index, 3 of face, 3 of level, then 7 each of y and x

import package::shadow::pool::{Light, SUN_LEVELS, shadow_pool};

const SUN = 0xffffffffu;
const KEY_SUN = 0x40000000u;
const KEY_LIGHT = 0x80000000u;
// Pages overlap by a border on each side, so that a filter reads only one of them.
const PAGE_BORDER = 4u;
const PAGE_INNER = 120u;
// The sun's level whose texels are one unit wide.
const UNIT_LEVEL = 32u;
// Anchors lie this many pages apart.
const ANCHOR_PAGES = 1024u;
// A point gets texels so large that it lies at most twice this many from the eye. So its page has a key.
const SUN_REACH_TEXELS = 65536.0;
// The sun's depth counts texels from this far beyond the anchor, and is scaled so far down that no
// caster is too near.
const SUN_FAR_TEXELS = 262144.0;
const SUN_DEPTH_STEP = 1.0f / 1099511627776.0f;
// A face is 128 pages wide at level 0, and one page at this.
const LAST_LIGHT_LEVEL = 7u;
// Texels for the air are this many times wider than for a surface, and no finer than this share of the distance.
const AIR_TEXELS = 8.0;
const AIR_TEXELS_A_DISTANCE = 128.0;
// Air counts as this share of its reach farther than it is, so that few levels serve it.
const AIR_START = 1.0 / 255.0;

struct PageId {
    source: u32,
    face: u32,
    level: u32,
    page: vec2<i32>,
}

fn key_of(id: PageId) -> u32 {
    if id.source == SUN {
        let page = vec2<u32>(id.page + 2048) & vec2(4095u);
        return KEY_SUN | (id.level << 24u) | (page.y << 12u) | page.x;
    }
    let page = vec2<u32>(id.page);
    return KEY_LIGHT | (id.source << 20u) | (id.face << 17u) | (id.level << 14u) | (page.y << 7u) | page.x;
}

fn page_with_key(key: u32) -> PageId {
    if key < KEY_LIGHT {
        return PageId(SUN, 0u, (key >> 24u) & 63u, vec2<i32>(vec2(key, key >> 12u) & vec2(4095u)) - 2048);
    }
    return PageId((key >> 20u) & 1023u, (key >> 17u) & 7u, (key >> 14u) & 7u, vec2<i32>(vec2(key, key >> 7u) & vec2(127u)));
}

fn last_level(source: u32) -> u32 {
    return select(LAST_LIGHT_LEVEL, SUN_LEVELS - 1u, source == SUN);
}

// The page of the next level that holds it, if there is such a level.
fn parent_of(id: PageId) -> PageId {
    if id.level == last_level(id.source) {
        return id;
    }
    let shift = select(vec2(0), shadow_pool.levels[id.level].from_parent, id.source == SUN);
    return PageId(id.source, id.face, id.level + 1u, (id.page + shift) >> vec2(1u));
}

// Right, down and forward.
fn axes_of(source: u32, face: u32) -> mat3x3<f32> {
    if source == SUN {
        return shadow_pool.frame.sun_axes;
    }
    let axis = vec3<f32>(vec3(face / 2u) == vec3(0u, 1u, 2u));
    let side = select(1.0, -1.0, face % 2u == 1u);
    return mat3x3(axis.zxy, side * axis.yzx, side * axis);
}

// The texels that one unit covers: for a light, one unit ahead of it.
fn scale_of(source: u32, level: u32) -> f32 {
    if source == SUN {
        return bitcast<f32>((127u + UNIT_LEVEL - level) << 23u);
    }
    return f32((PAGE_INNER / 2u) << (LAST_LIGHT_LEVEL - level));
}

fn pixel_size(point: vec3<f32>) -> f32 {
    return shadow_pool.frame.pixel_size.x + shadow_pool.frame.pixel_size.y * length(point);
}

fn floor_log2(value: f32) -> i32 {
    return i32((bitcast<u32>(value) >> 23u) & 255u) - 127;
}

// The coarsest level whose texels at a point are no wider than `size`.
fn level_for(source: u32, point: vec3<f32>, size: f32) -> u32 {
    if source == SUN {
        return u32(clamp(floor_log2(size) + i32(UNIT_LEVEL), 0, i32(SUN_LEVELS) - 1));
    }
    let ahead = abs(point - shadow_pool.lights[source].position);
    let texels = size * scale_of(source, 0u) / max(max(ahead.x, ahead.y), max(ahead.z, 1e-30));
    return u32(clamp(floor_log2(texels), 0, i32(LAST_LIGHT_LEVEL)));
}

// The widest texel that a surface may get.
fn surface_texel(source: u32, point: vec3<f32>) -> f32 {
    if source == SUN {
        return max(pixel_size(point) * shadow_pool.frame.sun_texel_px, length(point) / SUN_REACH_TEXELS);
    }
    return pixel_size(point) * shadow_pool.frame.light_texel_px;
}

fn air_distance(point: vec3<f32>) -> f32 {
    return length(point) + shadow_pool.frame.air_reach * AIR_START;
}

// The widest texel of the sun's that the air may get.
fn air_texel(point: vec3<f32>) -> f32 {
    return max(AIR_TEXELS * surface_texel(SUN, point), air_distance(point) / AIR_TEXELS_A_DISTANCE);
}

// With `slack`, a share by which it errs towards yes.
fn reaches(light: Light, point: vec3<f32>, slack: f32) -> bool {
    let offset = point - light.position;
    let distance = length(offset);
    return distance < light.range * (1.0 + slack) && dot(offset, light.direction) >= (light.cosine - slack) * distance;
}

// Along a page's axes: for the sun in texels from the anchor, and for a light in units from itself.
fn seen_from(id: PageId, point: vec3<f32>) -> vec3<f32> {
    if id.source == SUN {
        return point * axes_of(SUN, 0u) * scale_of(SUN, id.level) + shadow_pool.levels[id.level].eye;
    }
    return (point - shadow_pool.lights[id.source].position) * axes_of(id.source, id.face);
}

// In texels from the corner of a page's border. `seen` comes from `seen_from`.
fn texel_in(id: PageId, seen: vec3<f32>) -> vec2<f32> {
    let corner = vec2<f32>(id.page * i32(PAGE_INNER) - i32(PAGE_BORDER));
    if id.source == SUN {
        return seen.xy - corner;
    }
    return (seen.xy / max(seen.z, 1e-30) + 1.0) * scale_of(id.source, id.level) - corner;
}

// The width in the world of a texel there.
fn texel_width(id: PageId, seen: vec3<f32>) -> f32 {
    return select(length(seen), 1.0, id.source == SUN) / scale_of(id.source, id.level);
}

fn page_at(source: u32, level: u32, point: vec3<f32>) -> PageId {
    var id = PageId(source, 0u, level, vec2(0));
    if source != SUN {
        let offset = point - shadow_pool.lights[source].position;
        let size = abs(offset);
        let axis = select(select(2u, 1u, size.y >= size.z), 0u, size.x >= max(size.y, size.z));
        id.face = 2u * axis + u32(offset[axis] < 0.0);
    }
    let page = floor((texel_in(id, seen_from(id, point)) - f32(PAGE_BORDER)) / f32(PAGE_INNER));
    id.page = vec2<i32>(page);
    if source != SUN {
        id.page = clamp(id.page, vec2(0), vec2(i32(1u << (LAST_LIGHT_LEVEL - level)) - 1));
    }
    return id;
}
