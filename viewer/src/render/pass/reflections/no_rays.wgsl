// Stands in for `cast_ray.wgsl` where there are no ray queries.

fn complete_ray(seen: vec4<f32>, position: vec3<f32>, normal: vec3<f32>, direction: vec3<f32>) -> vec4<f32> {
    return seen;
}
