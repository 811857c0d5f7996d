// Dims each pixel by its own fog, and adds the light of the blocks around it at about its distance.

@group(0) @binding(1) var<uniform> fog: Fog;
@group(0) @binding(2) var depth: texture_2d<f32>;
@group(0) @binding(3) var scattered: texture_2d<f32>;
@group(0) @binding(4) var before: texture_2d<f32>;
@group(0) @binding(5) var lit: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if any(id.xy >= frame.size) {
        return;
    }
    let pixel = vec2<i32>(id.xy);
    let ray = foggy_ray(pixel);
    var sum = vec4(0.0);
    for (var index = 0; index < 9; index++) {
        let block = pixel / BLOCK + vec2(index % 3, index / 3) - 1;
        let texel = textureLoad(scattered, clamp(block, vec2(0), vec2<i32>(textureDimensions(scattered)) - 1), 0);
        let near = 1.5 - abs((vec2<f32>(pixel) + 0.5) / f32(BLOCK) - 0.5 - vec2<f32>(block));
        let apart = min(abs(texel.a * fog.distance / ray.w - 1.0), 100.0);
        sum += vec4(texel.rgb, 1.0) * near.x * near.y / (0.002 + apart * apart);
    }
    let light = mix(sum.rgb / sum.a, textureLoad(before, pixel, 0).rgb, transmittance(ray.xyz, ray.w));
    textureStore(lit, pixel, vec4(light, 1.0));
}
