// The radiance that leaves each face: its own, and what it reflects of the sun, the lamps and the
// light that its probe had after the bounce before.

@group(0) @binding(1) var<uniform> lattice: Lattice;
@group(0) @binding(2) var<storage> walls: array<u32>;
@group(0) @binding(3) var<storage> faces: array<Face>;
@group(0) @binding(4) var<storage> cubes: array<vec4<f32>>;
@group(0) @binding(5) var<storage> sky_light: SkyLight;
@group(0) @binding(6) var<storage> lights: array<Light>;
@group(0) @binding(7) var<storage, read_write> face_light: array<vec3<f32>>;

fn is_lit(at: vec3<i32>, offset: vec3<f32>, direction: vec3<f32>, reach: f32) -> bool {
    return first_wall(at, offset, direction, reach, SHADOW_WALL).face >= OPEN;
}

// At a surface `offset` cells from a probe.
fn direct_irradiance(at: vec3<i32>, offset: vec3<f32>, normal: vec3<f32>) -> vec3<f32> {
    let position = lattice.origin + (vec3<f32>(at) + offset) * lattice.cell;
    var sum = vec3(0.0);
    if dot(normal, frame.to_sun) > 0.0 && is_lit(at, offset, frame.to_sun, ENDLESS) {
        sum = sky_light.sun * dot(normal, frame.to_sun);
    }
    for (var index = 0u; index < frame.light_count; index++) {
        let light = lights[index];
        let to_light = normalize(light.position - position + 1e-12);
        // A face stands for a whole cell's side, which a lamp close to its middle does not light evenly.
        let away = position - to_light * max(0.4 * lattice.cell - distance(light.position, position), 0.0);
        let given = lamp_irradiance(light, away) * dot(normal, to_light);
        if brightest(given) > 0.0 && is_lit(at, offset, to_light, distance(light.position, position) / lattice.cell - 0.5) {
            sum += given;
        }
    }
    return sum;
}

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let at = vec3(i32(id.x), i32(id.y) % lattice.count.y, i32(id.y) / lattice.count.y);
    if any(at >= lattice.count) {
        return;
    }
    let probe = index_in(lattice.count, at);
    for (var bits = walls[probe] % SHADOW_WALL; bits != 0u; bits &= bits - 1u) {
        let side = firstTrailingBit(bits);
        let face = faces[probe * 6u + side];
        let normal = plane_normal(face.plane);
        let offset = plane_offset(face.plane, side_axis(side));
        let arriving = cube_light(probe, normal).rgb + direct_irradiance(at, offset, normal) / PI;
        let own = unpack4x8unorm(face.emissive).rgb * face.emissive_strength;
        face_light[probe * 6u + side] = min(own + unpack4x8unorm(face.albedo).rgb * arriving, vec3(1000.0));
    }
}
