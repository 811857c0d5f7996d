// One level of radiance cascades (Sannikov, "Radiance cascades: a novel approach to calculating
// global illumination", 2023). Each level has half the probes along each axis, four times the
// directions, and rays twice as long, which it continues with those of the level above.

@group(0) @binding(1) var<uniform> lattice: Lattice;
@group(0) @binding(2) var<storage> walls: array<u32>;
@group(0) @binding(3) var<storage> face_light: array<vec3<f32>>;
@group(0) @binding(4) var sky_table: texture_2d<f32>;
@group(0) @binding(5) var bilinear: sampler;
@group(0) @binding(6) var<uniform> level: u32;
@group(0) @binding(7) var<storage> above: array<vec2<u32>>;
@group(0) @binding(8) var<storage, read_write> intervals: array<vec2<u32>>;

// In cells, where the first level's rays end.
const FIRST_REACH = 4.0;

struct Traced {
    radiance: vec3<f32>,
    // In cells: `reach` if the ray met nothing, and ENDLESS for the sky.
    distance: f32,
}

// What a ray from a probe meets within `reach` cells.
fn trace_ray(start: vec3<i32>, direction: vec3<f32>, reach: f32) -> Traced {
    let wall = first_wall(start, vec3(0.0), direction, reach, WALL);
    if wall.face == OPEN {
        return Traced(vec3(0.0), reach);
    }
    if wall.face == ESCAPED {
        return Traced(textureSampleLevel(sky_table, bilinear, sky_uv(direction), 0.0).rgb, ENDLESS);
    }
    return Traced(face_light[wall.face], wall.distance);
}

fn count_at(own_level: u32) -> vec3<i32> {
    return ((lattice.count - 2) >> vec3(own_level)) + 2;
}

fn place_at(own_level: u32, index: vec3<i32>) -> vec3<i32> {
    return min(index << vec3(own_level), lattice.count - 1);
}

fn parent_index(index: vec3<i32>, corner: u32) -> vec3<i32> {
    return (index + vec3<i32>(vec3(corner, corner >> 1u, corner >> 2u) & vec3(1u))) >> vec3(1u);
}

// A bit for each corner at which the level above has a probe that this one sees.
fn visible_parents(index: vec3<i32>) -> u32 {
    let own = place_at(level, index);
    let between = u32(dot(index & vec3(1), vec3(1, 2, 4)));
    var visible = 0u;
    for (var corner = 0u; corner < 8u; corner++) {
        let offset = vec3<f32>(place_at(level + 1u, parent_index(index, corner)) - own);
        if (corner & ~between) == 0u && first_wall(own, vec3(0.0), offset, 1.0, WALL).face >= OPEN {
            visible |= 1u << corner;
        }
    }
    return visible;
}

fn from_parents(index: vec3<i32>, parents: u32, direction: u32, directions: u32) -> Interval {
    var sum = vec4(0.0);
    var valid = 0.0;
    for (var bits = parents; bits != 0u; bits &= bits - 1u) {
        let parent = index_in(count_at(level + 1u), parent_index(index, firstTrailingBit(bits)));
        let interval = unpack_interval(above[parent * directions + direction]);
        sum += vec4(interval.radiance, interval.sky) * interval.valid;
        valid += interval.valid;
    }
    sum /= max(valid, 1e-6);
    return Interval(sum.rgb, sum.a, valid);
}

// A thread holds the mean of four rays, each of which is one direction of the level above.
@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let edge = 2u << level;
    let side = id.x / (edge * edge);
    let count = count_at(level);
    let index = place_in(count, id.y);
    if side >= 6u || index.z >= count.z {
        return;
    }
    let own = place_at(level, index);
    let end = FIRST_REACH * f32(1u << level);
    let start = select(end / 2.0, 0.0, level == 0u);
    var parents = 0u;
    if level + 1u < LEVELS {
        parents = visible_parents(index);
    }
    var sum = vec4(0.0);
    var valid = 0.0;
    var whole = 0.0;
    for (var ray = 0u; ray < 4u; ray++) {
        let tile = vec2(id.x % edge, id.x / edge % edge) * 2u + vec2(ray & 1u, ray >> 1u);
        let direction = tile_direction(side, tile, 2u * edge);
        let beyond = from_parents(index, parents, (side * 2u * edge + tile.y) * 2u * edge + tile.x, 24u * edge * edge);
        // With nothing to continue it, a ray goes all the way itself.
        let reach = select(ENDLESS / 2.0, end, beyond.valid > 0.3);
        let traced = follow_ray(own, direction.xyz, reach);
        var light = vec4(traced.radiance, f32(traced.distance == ENDLESS));
        if traced.distance == reach {
            light = vec4(beyond.radiance, beyond.sky);
        }
        let weight = direction.w * f32(traced.distance >= start);
        sum += light * weight;
        valid += weight;
        whole += direction.w;
    }
    sum /= max(valid, 1e-6);
    intervals[id.y * 6u * edge * edge + id.x] = pack_interval(Interval(sum.rgb, sum.a, valid / whole));
}
