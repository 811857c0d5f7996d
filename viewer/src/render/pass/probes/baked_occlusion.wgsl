// Writes `occlusion` from the bake, with no bounced light: the probes have that.

@group(0) @binding(1) var<uniform> lattice: Lattice;
@group(0) @binding(2) var depth: texture_2d<f32>;
// How open the surfaces in a texel are, and whether it has any.
@group(0) @binding(3) var baked: texture_3d<f32>;
@group(0) @binding(4) var bilinear: sampler;
@group(0) @binding(5) var occlusion: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if any(id.xy >= frame.size) {
        return;
    }
    let position = pixel_position(vec2<i32>(id.xy), textureLoad(depth, id.xy, 0).r);
    let share = (position - lattice.origin) / (lattice.cell * vec3<f32>(lattice.count - 1));
    let size = vec3<f32>(textureDimensions(baked));
    let texel = textureSampleLevel(baked, bilinear, (saturate(share) * (size - 1.0) + 0.5) / size, 0.0);
    let open = select(1.0, (texel.r + 0.01) / (texel.g + 0.01), all(share == saturate(share)));
    textureStore(occlusion, id.xy, vec4(0.0, 0.0, 0.0, open));
}
