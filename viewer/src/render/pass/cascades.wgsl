// The sun's shadow maps, which lie in the four quarters of one texture.

struct Cascades {
    // Orthographic, with reversed depth.
    clip_from_world: array<mat4x4<f32>, 4>,
    // The side of a texel in world units.
    texel: vec4<f32>,
    // The texels that each has drawn, from the corner of its quarter.
    width: vec4<f32>,
    height: vec4<f32>,
    count: u32,
    side: u32,
    // Whether any ordinary mesh casts a shadow.
    meshes: u32,
}
