// A cascade's rays through the scene itself, which has what is finer than the lattice.

@group(0) @binding(9) var<storage> faces: array<Face>;

fn follow_ray(start: vec3<i32>, direction: vec3<f32>, reach: f32) -> Traced {
    let found = cast_ray(lattice.origin + vec3<f32>(start) * lattice.cell, direction, min(reach * lattice.cell, FARTHEST));
    // A probe close to a surface may be on its other side in the rays' cut.
    if found.is_inside {
        return trace_ray(start, direction, reach);
    }
    if found.is_hit {
        return Traced(min(found.radiance, vec3(1000.0)), found.distance / lattice.cell);
    }
    if reach < ENDLESS / 2.0 {
        return Traced(vec3(0.0), reach);
    }
    return Traced(textureSampleLevel(sky_table, bilinear, sky_uv(direction), 0.0).rgb, ENDLESS);
}
