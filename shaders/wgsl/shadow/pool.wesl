// All that a shadow is looked up in: the lights, a table of this frame's pages, and the pages.

const SUN_LEVELS = 64u;
const MOST_LIGHTS = 1024u;
const TABLE_ENTRIES = 32768u;
// A table that is so full loses requests. It holds four times the pages of the largest pool.
const MOST_PROBES = 64u;
// Set in a table entry's value, whose other bits then are a slot.
const HAS_SLOT = 0x80000000u;

struct ShadowFrame {
    // Right, down and forward, as the sun looks.
    sun_axes: mat3x3<f32>,
    // The width of one of the view's pixels at the eye, and its growth with distance.
    pixel_size: vec2<f32>,
    has_sun: u32,
    light_count: u32,
    // The greatest width of a texel, in the view's pixels.
    sun_texel_px: f32,
    light_texel_px: f32,
    // The error of the pages' cuts in texels, and of the view's in pixels.
    tau: f32,
    view_tau: f32,
    air_reach: f32,
    epoch: u32,
    // Counts the frames of this pool, from 1.
    number: u32,
    slot_count: u32,
    // Pressure has raised `tau`. Pages then hold for one frame, so that they go on asking for their detail.
    is_pressed: u32,
    cuts_apart: f32,
    // The rows and the host's casters that have changed, each counted where it was and where it is.
    row_changes: u32,
    caster_changes: u32,
    // Where the host's depth texture has the view's first pixel.
    receivers_origin: vec2<u32>,
}

// The sun's maps are endless, and each level's texels are twice as wide as the last's. A level's pages
// count from its anchor, a corner of pages that lies near the eye and seldom moves.
struct SunLevel {
    // From the anchor, in texels along the sun's axes.
    eye: vec3<f32>,
    // The anchor, in the world.
    cell: vec3<i32>,
    offset: vec3<f32>,
    // From the next level's anchor to this one's, in this one's pages.
    from_parent: vec2<i32>,
}

// A point or spot light. Its maps are the faces of a cube along the world's axes.
struct Light {
    // From the eye.
    position: vec3<f32>,
    range: f32,
    direction: vec3<f32>,
    // Of half its cone, or -1.
    cosine: f32,
    cell: vec3<i32>,
    near: f32,
    offset: vec3<f32>,
}

struct Pool {
    frame: ShadowFrame,
    levels: array<SunLevel, SUN_LEVELS>,
    lights: array<Light, MOST_LIGHTS>,
    // The levels by which the sun's pages, and the lights', are coarser than asked, so as to fit.
    coarsening: vec2<u32>,
    // A hash table of keys and values.
    @align(16) table: array<vec2<u32>, TABLE_ENTRIES>,
    // Reversed, and 0 where nothing casts.
    @align(128) depths: array<u32>,
}

var<storage, read> shadow_pool: Pool;

// Knuth's multiplicative hashing.
fn first_entry(key: u32) -> u32 {
    return (key * 0x9e3779b9u) >> countLeadingZeros(TABLE_ENTRIES - 1u);
}
