// A lattice of probes, and the walls between them. Sides count +X, +Y, +Z, -X, -Y, -Z.

struct Lattice {
    // The first probe.
    origin: vec3<f32>,
    cell: f32,
    // Zero where there are no probes.
    count: vec3<i32>,
}

// The surface that makes a wall.
struct Face {
    // Its normal, and how far along the link it lies.
    plane: u32,
    albedo: u32,
    emissive: u32,
    emissive_strength: f32,
}

// The bits of a probe's word, of which the first two are shifted by a side and the last by an octant.
const WALL = 1u;
const SHADOW_WALL = 1u << 6u;
const BURIED = 1u << 12u;
const DIAGONAL_WALL = 1u << 13u;

fn side_axis(side: u32) -> vec3<f32> {
    return vec3<f32>(vec3(side % 3u) == vec3(0u, 1u, 2u)) * select(-1.0, 1.0, side < 3u);
}

fn index_in(count: vec3<i32>, at: vec3<i32>) -> u32 {
    return u32(at.x + (at.y + at.z * count.y) * count.x);
}

// Its Z is past the last if the index is.
fn place_in(count: vec3<i32>, index: u32) -> vec3<i32> {
    let flat = i32(index);
    return vec3(flat % count.x, flat / count.x % count.y, flat / (count.x * count.y));
}

// The point of a lattice that is nearest to a position, in cells. In w is the probes' share of the
// light there: 1 within the lattice, and 0 two cells outside it.
fn nearest_in(probes: Lattice, position: vec3<f32>) -> vec4<f32> {
    let point = (position - probes.origin) / probes.cell;
    let inside = clamp(point, vec3(0.0), vec3<f32>(max(probes.count - 1, vec3(0))));
    return vec4(inside, saturate(1.0 - distance(point, inside) / 2.0) * f32(probes.count.x > 0));
}

fn plane_normal(plane: u32) -> vec3<f32> {
    return normalize(unpack4x8unorm(plane).xyz * 2.0 - 1.0);
}

// From its probe to where it crosses a link, in cells.
fn plane_offset(plane: u32, link: vec3<f32>) -> vec3<f32> {
    return link * unpack4x8unorm(plane).w;
}
