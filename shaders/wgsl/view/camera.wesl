// One view of one frame. "World" is relative to the eye, and depth is reversed: 1 at the near
// plane, 0 at the far one, whatever the host's convention.

struct View {
    clip_from_world: mat4x4<f32>,
    world_from_clip: mat4x4<f32>,
    // The last frame's camera, from this frame's world.
    previous_clip_from_world: mat4x4<f32>,
    // Differs from `clip_from_world` while the cull camera is frozen.
    cull_clip_from_world: mat4x4<f32>,
    // A point, or with w = 0 the direction towards an orthographic camera.
    cull_eye: vec4<f32>,
    eye_cell: vec3<i32>,
    flags: u32,
    eye_offset: vec3<f32>,
    // 2 for an id and a depth, 1 in a depth-only view.
    pixel_words: u32,
    lod_eye: vec3<f32>,
    // Pixels that one unit covers at distance 1, or at any distance when orthographic.
    lod_scale: f32,
    size: vec2<u32>,
    lod_near: f32,
    // The threshold that is drawn: `ideal_tau`, raised while the pool is short of room.
    tau: f32,
    ideal_tau: f32,
    // As `lod_scale`, for the camera that draws.
    pixel_scale: f32,
    // A cluster whose longest edge may be longer goes to the hardware rasterizer.
    crossover_px: f32,
    instance_count: u32,
    sorted_instances: u32,
    moved_instances: u32,
    // Clusters above its roots that each instance may draw after an overflow. For shadow pages, all together.
    fallback_share: u32,
    // Always 0; see `exact.wesl`.
    zero: u32,
    // Where the host's depth texture has this view's first pixel.
    occluder_origin: vec2<u32>,
    // Pixels by which the hardware rasterizer's viewport reaches past each side of the view.
    hardware_margin: vec2<u32>,
    // `lod_scale` over `tau`: the distance within which an error of one unit is too coarse.
    reach_per_error: f32,
    // Vertices snap to a grid of this many 256ths of a pixel: 1, unless the hardware's is coarser.
    grid_step: f32,
    // The 256ths of a pixel from a grid point within which the hardware is sure to snap to it.
    snap_slack: f32,
    // The blended layers that each pixel keeps in order, or 0.
    layers: u32,
    // A factor and a term that bring a box's nearest depth forward, before it is tested for occlusion.
    depth_slack: vec2<f32>,
    // It draws the instances whose masks share a bit with this.
    mask: u32,
    clip_plane_count: u32,
    // Each keeps the points whose product with it is not negative.
    clip_planes: array<vec4<f32>, 6>,
    // A bit for each material shader that discards, and for each that moves vertices.
    discarding_shaders: array<vec4<u32>, 2>,
    moving_shaders: array<vec4<u32>, 2>,
    // In x, the material shader of the instances that name none.
    default_shader: vec4<u32>,
    // For each Hi-Z level: its first texel, width and height.
    hiz_levels: array<vec4<u32>, 11>,
    // For each work list: its start in the first phase and in the second, and its capacity.
    lists: array<vec4<u32>, 34>,
}

@if(SHADOW_PAGES) var<private> view: View;
@else var<uniform> view: View;
// What all shadow pages share. Arrays are read from here, so that no lane needs a copy of them.
var<uniform> page_defaults: View;

const VIEW_ORTHOGRAPHIC = 1u;
// Front faces wind clockwise on the screen.
const VIEW_MIRRORED = 2u;
// The host's depth is 1 minus ours.
const VIEW_FORWARD_DEPTH = 4u;
const VIEW_SHADOW = 8u;
const VIEW_LOD_ORTHOGRAPHIC = 16u;
// The Hi-Z buffer holds the last frame.
const VIEW_HISTORY = 32u;
const VIEW_CULLING = 64u;
// Hardware bins exist, so clusters may be routed to them.
const VIEW_HARDWARE = 128u;
// The raster mode overrides the instances' rasterizer locks.
const VIEW_HARDWARE_ONLY = 256u;
// There are so few batches that testing them first would cost more than it saves.
const VIEW_FEW_BATCHES = 512u;
// Every material is drawn as two-sided.
const VIEW_BACK_FACES = 0x10000u;

fn view_has(flag: u32) -> bool {
    return (view.flags & flag) != 0u;
}

fn is_in_view(pixel: vec2<u32>) -> bool {
    return all(pixel < view.size);
}

fn project(clip_from_world: mat4x4<f32>, world: vec3<f32>) -> vec4<f32> {
    let depth_and_offset = fma(clip_from_world[2], vec4(world.z), clip_from_world[3]);
    let with_y = fma(clip_from_world[1], vec4(world.y), depth_and_offset);
    return fma(clip_from_world[0], vec4(world.x), with_y);
}

fn pixel_center_ndc(pixel: vec2<u32>) -> vec2<f32> {
    return (vec2<f32>(2u * pixel + 1u) - vec2<f32>(view.size)) / vec2<f32>(view.size) * vec2(1.0, -1.0);
}

// The perspective-correct weights of a triangle's corners at a point, before they are divided by
// their sum. Moving the corners to the point first keeps tiny triangles exact, and corners behind
// the eye need no clipping.
fn corner_weights(a: vec4<f32>, b: vec4<f32>, c: vec4<f32>, ndc: vec2<f32>) -> vec3<f32> {
    let w = vec3(a.w, b.w, c.w);
    let x = fma(vec3(-ndc.x), w, vec3(a.x, b.x, c.x));
    let y = fma(vec3(-ndc.y), w, vec3(a.y, b.y, c.y));
    return fma(x.yzx, y.zxy, -(x.zxy * y.yzx));
}

fn unproject(ndc: vec2<f32>, depth: f32) -> vec3<f32> {
    let point = view.world_from_clip * vec4(ndc, depth, 1.0);
    return point.xyz / point.w;
}

// Safe for vectors whose square would underflow.
fn unit_or(vector: vec3<f32>, fallback: vec3<f32>) -> vec3<f32> {
    let size = max(abs(vector.x), max(abs(vector.y), abs(vector.z)));
    return select(fallback, normalize(vector / size), size > 1e-36);
}
