// Completes depth and motion where an ordinary mesh or the sky shows.

@group(0) @binding(1) var mesh_depth: texture_depth_2d;
@group(0) @binding(2) var depth: texture_storage_2d<r32float, read_write>;
@group(0) @binding(3) var motion: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = vec2<i32>(id.xy);
    if any(id.xy >= frame.size) {
        return;
    }
    let nearest = textureLoad(mesh_depth, min(id.xy, textureDimensions(mesh_depth) - 1u), 0);
    if nearest < textureLoad(depth, pixel).r {
        return;
    }
    // Homogeneous, so that the sky at depth 0 needs no case of its own.
    let clip = frame.previous_clip_from_world * vec4(pixel_ray(vec2<f32>(pixel)), nearest / frame.near);
    let before = clip.xy / clip.w * vec2(0.5, -0.5) + 0.5;
    textureStore(depth, pixel, vec4(nearest));
    textureStore(motion, pixel, vec4(pixel_uv(vec2<f32>(pixel)) - before, 0.0, 0.0));
}
