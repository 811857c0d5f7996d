// A rectangle of water. A *place* on it is X and Z from its corner.

const GRAVITY = 9.81;
const REFRACTIVE_INDEX = 1.333;
// The texels of the caustics along a cell, and what a texel holds under flat water.
const CAUSTIC_TEXELS = 2u;
const CAUSTIC_ONE = 4096.0;

struct Water {
    // Its least X and Z, at the height of its surface at rest.
    corner: vec3<f32>,
    depth: f32,
    // The share of light that is left after one unit.
    color: vec3<f32>,
    // Drops a second.
    rain: f32,
    size: vec2<f32>,
    wind: vec2<f32>,
    cells: vec2<u32>,
    // In seconds: the time of its first step, and the length of each.
    start: f32,
    step: f32,
    drop_count: u32,
    box_count: u32,
}

fn cell_size() -> vec2<f32> {
    return water.size / vec2<f32>(water.cells);
}

fn clamp_cell(cell: vec2<i32>) -> vec2<i32> {
    return clamp(cell, vec2(0), vec2<i32>(water.cells) - 1);
}

// From the sun's ray's entry to where it meets the bed, for a surface with this normal.
fn sun_drift(normal: vec3<f32>) -> vec2<f32> {
    let ray = refract(-normalize(max(frame.to_sun, vec3(-1.0, 0.05, -1.0))), normal, 1.0 / REFRACTIVE_INDEX);
    return ray.xz / max(-ray.y, 0.1) * water.depth;
}

// Of a texel of `surface`, which holds the height and its slopes along X and Z.
fn water_normal(texel: vec4<f32>) -> vec3<f32> {
    return normalize(vec3(-texel.y, 1.0, -texel.z));
}
