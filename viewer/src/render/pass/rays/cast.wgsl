// The light that comes back along a ray through the whole scene: the runtime's geometry, and the
// ordinary meshes. Surfaces are lit as if they were matte.

@group(2) @binding(0) var<storage> cubes: array<vec4<f32>>;
@group(2) @binding(1) var<storage> sky_light: SkyLight;
@group(2) @binding(2) var<storage> lights: array<Light>;
@group(2) @binding(3) var<storage> mesh_instances: array<Instance>;
// A position and a normal each.
@group(2) @binding(4) var<storage> mesh_vertices: array<array<f32, 6>>;
@group(2) @binding(5) var mesh_scene: acceleration_structure;

const FARTHEST = 1e9;

struct Cast {
    is_hit: bool,
    // It has met a surface from behind.
    is_inside: bool,
    distance: f32,
    radiance: vec3<f32>,
}

fn nearest_mesh(origin: vec3<f32>, direction: vec3<f32>, reach: f32) -> RayIntersection {
    var query: ray_query;
    rayQueryInitialize(&query, mesh_scene, RayDesc(RAY_FLAG_NONE, 0xffu, 0.0, reach, origin, direction));
    while rayQueryProceed(&query) {}
    return rayQueryGetCommittedIntersection(&query);
}

fn mesh_normal(hit: RayIntersection) -> vec3<f32> {
    let weights = vec3(1.0 - hit.barycentrics.x - hit.barycentrics.y, hit.barycentrics);
    var normal = vec3(0.0);
    for (var corner = 0u; corner < 3u; corner++) {
        let vertex = mesh_vertices[hit.instance_custom_data + 3u * hit.primitive_index + corner];
        normal += vec3(vertex[3], vertex[4], vertex[5]) * weights[corner];
    }
    return normalize((mesh_instances[hit.instance_index].normal_from_object * vec4(normal, 0.0)).xyz);
}

// The mean radiance that a surface gets from the probes, or else from the sky.
fn bounced_light(position: vec3<f32>, normal: vec3<f32>) -> vec3<f32> {
    let side = select(vec3(3u, 4u, 5u), vec3(0u, 1u, 2u), normal > vec3(0.0));
    let from_sky = mat3x3(sky_light.ambient[side.x], sky_light.ambient[side.y], sky_light.ambient[side.z]) * (normal * normal);
    let point = nearest_in(lattice, position + normal * 0.3 * lattice.cell);
    if point.w == 0.0 {
        return from_sky;
    }
    return mix(from_sky, cube_light(probe_near(point.xyz), normal).rgb, point.w);
}

// The sun comes last, so that the code that traces a shadow appears once.
fn direct_light(position: vec3<f32>, normal: vec3<f32>) -> vec3<f32> {
    let start = vgeo_ray_start(position, normal);
    var sum = vec3(0.0);
    for (var index = 0u; index <= frame.light_count; index++) {
        var offset = frame.to_sun * FARTHEST;
        var given = sky_light.sun;
        if index < frame.light_count {
            offset = lights[index].position - start;
            given = lamp_irradiance(lights[index], position);
        }
        let reach = length(offset);
        let direction = offset / max(reach, 1e-9);
        given *= dot(normal, direction);
        if brightest(given) > 0.0 && nearest_mesh(start, direction, reach).kind == RAY_QUERY_INTERSECTION_NONE
            && !vgeo_is_blocked(start, direction, reach) {
            sum += given;
        }
    }
    return sum;
}

fn cast_ray(origin: vec3<f32>, direction: vec3<f32>, reach: f32) -> Cast {
    let mesh = nearest_mesh(origin, direction, reach);
    let meets_mesh = mesh.kind != RAY_QUERY_INTERSECTION_NONE;
    let hit = vgeo_trace(origin, direction, select(reach, mesh.t, meets_mesh));
    var surface: vgeo_Surface;
    var found: Cast;
    if hit.is_hit {
        surface = vgeo_hit_surface(hit);
        found = Cast(true, !vgeo_hit_fragment(hit).front_facing, hit.distance, vec3(0.0));
    } else if meets_mesh {
        let normal = mesh_normal(mesh);
        surface.base_color = mesh_instances[mesh.instance_index].color;
        surface.emissive = mesh_instances[mesh.instance_index].emissive;
        surface.normal = faceForward(normal, direction, normal);
        found = Cast(true, dot(normal, direction) > 0.0, mesh.t, vec3(0.0));
    } else {
        return found;
    }
    let position = origin + direction * found.distance;
    let arriving = bounced_light(position, surface.normal) + direct_light(position, surface.normal) / PI;
    found.radiance = select(surface.emissive + surface.base_color * arriving, surface.base_color, surface.unlit);
    return found;
}
