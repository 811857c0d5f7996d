// An ordinary mesh, as the buffer `meshes` holds it.

struct Instance {
    world_from_object: mat4x4<f32>,
    normal_from_object: mat4x4<f32>,
    color: vec3<f32>,
    roughness: f32,
    emissive: vec3<f32>,
    metallic: f32,
}
