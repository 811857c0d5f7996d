// Where the picture does not show what a ray meets, follows it through the scene.

@group(0) @binding(7) var<uniform> lattice: Lattice;
@group(0) @binding(8) var<storage> walls: array<u32>;
@group(0) @binding(9) var<storage> faces: array<Face>;

fn complete_ray(seen: vec4<f32>, position: vec3<f32>, normal: vec3<f32>, direction: vec3<f32>) -> vec4<f32> {
    if seen.a == 1.0 {
        return seen;
    }
    let found = cast_ray(vgeo_ray_start(position, normal), direction, FARTHEST);
    return select(seen, vec4(mix(found.radiance, seen.rgb, seen.a), 1.0), found.is_hit);
}
