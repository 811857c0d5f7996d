// Stands in for `cast_ray.wgsl` where there are no ray queries.

fn follow_ray(start: vec3<i32>, direction: vec3<f32>, reach: f32) -> Traced {
    return trace_ray(start, direction, reach);
}
