// Ordinary meshes, into a depth buffer and the G-buffer.

@group(0) @binding(1) var<storage> instances: array<Instance>;
@group(0) @binding(2) var virtual_depth: texture_2d<f32>;

struct Varyings {
    @builtin(position) @invariant clip: vec4<f32>,
    @location(0) normal: vec3<f32>,
    @location(1) @interpolate(flat) instance: u32,
}

@vertex
fn for_camera(
    @location(0) position: vec3<f32>,
    @location(1) normal: vec3<f32>,
    @builtin(instance_index) index: u32,
) -> Varyings {
    let clip = frame.clip_from_world * (instances[index].world_from_object * vec4(position, 1.0));
    return Varyings(clip, (instances[index].normal_from_object * vec4(normal, 0.0)).xyz, index);
}

struct GBuffer {
    @location(0) albedo: vec4<f32>,
    @location(1) normal: vec4<f32>,
    @location(2) orm: vec4<f32>,
    @location(3) emissive: vec4<f32>,
}

@fragment
fn fragment(in: Varyings) -> GBuffer {
    if in.clip.z < textureLoad(virtual_depth, vec2<i32>(in.clip.xy), 0).r {
        discard;
    }
    let instance = instances[in.instance];
    return GBuffer(
        vec4(instance.color, 1.0),
        vec4(normalize(in.normal), 0.0),
        vec4(1.0, instance.roughness, instance.metallic, 0.0),
        vec4(instance.emissive, 0.0),
    );
}
