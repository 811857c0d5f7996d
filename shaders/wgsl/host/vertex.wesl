// What a host's `vgeo_offset` is given. Clusters that share a vertex agree on all of it, so nothing can
// crack: that is why it has no normal, colour or UV, which differ across a seam.

struct Vertex {
    // In the world, before it is moved.
    position: vec3<f32>,
    // From the centre that the cooker gave the mesh.
    local_position: vec3<f32>,
    instance: u32,
    data: vec4<f32>,
    // The offset that it had in the last frame is wanted, for its motion.
    is_previous: bool,
}
