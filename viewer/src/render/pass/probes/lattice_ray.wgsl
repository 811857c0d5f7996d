// Follows a ray from a probe to the first wall, cell by cell (Amanatides and Woo, "A fast voxel
// traversal algorithm for ray tracing", 1987). Reads `lattice` and `walls`.

// In place of a face: the ray has reached its end, or has left the lattice.
const OPEN = 0xfffffffeu;
const ESCAPED = 0xffffffffu;
const ENDLESS = 1e9;

struct Wall {
    face: u32,
    // In cells.
    distance: f32,
}

// The ray starts `offset` cells from its probe. `kind` is WALL or SHADOW_WALL.
fn first_wall(start: vec3<i32>, offset: vec3<f32>, direction: vec3<f32>, reach: f32, kind: u32) -> Wall {
    let is_rising = direction > vec3(0.0);
    let stride = 1.0 / max(abs(direction), vec3(1e-9));
    let sides = select(vec3(3u, 4u, 5u), vec3(0u, 1u, 2u), is_rising);
    var next = stride * (0.5 + select(offset, -offset, is_rising));
    var at = start;
    while all(vec3<u32>(at) < vec3<u32>(lattice.count)) {
        let nearest = min(next.x, min(next.y, next.z));
        if nearest > reach {
            return Wall(OPEN, reach);
        }
        let crosses = vec3(next.x == nearest, next.x > nearest && next.y == nearest, min(next.x, next.y) > nearest);
        let side = dot(sides, vec3<u32>(crosses));
        let probe = index_in(lattice.count, at);
        if (walls[probe] & (kind << side)) != 0u {
            return Wall(probe * 6u + side, nearest);
        }
        at += select(vec3(-1), vec3(1), is_rising) * vec3<i32>(crosses);
        next += select(vec3(0.0), stride, crosses);
    }
    return Wall(ESCAPED, ENDLESS);
}
