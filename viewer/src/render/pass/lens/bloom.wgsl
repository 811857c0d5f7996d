// One step down a pyramid of ever smaller pictures, or back up it. The mean light stays the same.

@group(0) @binding(0) var source: texture_2d<f32>;
// On the way up, the picture of this size from the way down.
@group(0) @binding(1) var earlier: texture_2d<f32>;
@group(0) @binding(2) var bilinear: sampler;
@group(0) @binding(3) var result: texture_storage_2d<rgba16float, write>;

// What each level keeps of the glow that is left.
const LEVEL_SHARE = 0.3;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let size = textureDimensions(result);
    if any(id.xy >= size) {
        return;
    }
    let uv = (vec2<f32>(id.xy) + 0.5) / vec2<f32>(size);
    var sum = vec3(0.0);
    for (var corner = 0u; corner < 4u; corner++) {
        let offset = (vec2(f32(corner & 1u), f32(corner >> 1u)) - 0.5) * 1.5 / vec2<f32>(textureDimensions(source));
        sum += textureSampleLevel(source, bilinear, uv + offset, 0.0).rgb / 4.0;
    }
    if all(textureDimensions(earlier) == size) {
        sum = mix(sum, textureLoad(earlier, id.xy, 0).rgb, LEVEL_SHARE);
    }
    textureStore(result, id.xy, vec4(sum, 1.0));
}
