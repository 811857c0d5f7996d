// Refracts four of the sun's rays for each texel down to the bed, and counts where they land. A
// texel lies where its ray would have entered flat water.

@group(0) @binding(1) var<uniform> water: Water;
@group(0) @binding(2) var surface: texture_2d<f32>;
@group(0) @binding(3) var bilinear: sampler;
@group(0) @binding(4) var<storage, read_write> caustics: array<atomic<u32>>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let texels = water.cells * CAUSTIC_TEXELS;
    if any(id.xy >= texels * 2u) {
        return;
    }
    let uv = (vec2<f32>(id.xy) + 0.5) / vec2<f32>(texels * 2u);
    let drift = sun_drift(water_normal(textureSampleLevel(surface, bilinear, uv, 0.0))) - sun_drift(vec3(0.0, 1.0, 0.0));
    let landing = (uv + drift / water.size) * vec2<f32>(texels) - 0.5;
    for (var corner = 0u; corner < 4u; corner++) {
        let texel = floor(landing) + vec2(f32(corner & 1u), f32(corner >> 1u));
        let near = 1.0 - abs(landing - texel);
        // What leaves past an edge comes back, as from the water that would be there.
        let last = vec2<f32>(texels - 1u);
        let at = vec2<u32>(clamp(min(max(texel, -1.0 - texel), 2.0 * last + 1.0 - texel), vec2(0.0), last));
        atomicAdd(&caustics[at.y * texels.x + at.x], u32(near.x * near.y * CAUSTIC_ONE / 4.0 + 0.5));
    }
}
