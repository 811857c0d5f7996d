// The host's own shaders: two boxes, lit at once or through a G-buffer.

@group(0) @binding(0) var<uniform> clip_from_world: mat4x4<f32>;
@group(0) @binding(1) var albedos: texture_2d<f32>;
@group(0) @binding(2) var normals: texture_2d<f32>;

struct Corner {
    @builtin(position) clip: vec4<f32>,
    @location(0) albedo: vec3<f32>,
    @location(1) normal: vec3<f32>,
}

@vertex
fn boxes(@builtin(vertex_index) index: u32) -> Corner {
    let face = index / 6u % 6u;
    let corner = index % 3u + index % 6u / 3u;
    var normal = vec3(0.0);
    normal[face % 3u] = select(-1.0, 1.0, face < 3u);
    let point = normal + normal.zxy * (f32(corner & 1u) * 2.0 - 1.0) + normal.yzx * (f32(corner & 2u) - 1.0);
    if index < 36u {
        let floor = point * vec3(3.0, 0.1, 2.0) - vec3(0.0, 0.9, 0.0);
        return Corner(clip_from_world * vec4(floor, 1.0), vec3(0.1, 0.35, 0.12), normal);
    }
    // It passes behind the statue on the left, and in front of it on the right.
    let beam = mat3x3(2.0, 0.0, 1.6, 0.0, 0.1, 0.0, -0.08, 0.0, 0.1) * point;
    return Corner(clip_from_world * vec4(beam, 1.0), vec3(0.9, 0.25, 0.02), normal);
}

fn sunlight(normal: vec3<f32>) -> f32 {
    return 0.2 + 0.75 * max(dot(normal, normalize(vec3(0.45, 0.7, 0.55))), 0.0);
}

@fragment
fn forward(in: Corner) -> @location(0) vec4<f32> {
    return vec4(in.albedo * sunlight(in.normal), 1.0);
}

struct Surface {
    @location(0) albedo: vec4<f32>,
    @location(1) normal: vec4<f32>,
}

@fragment
fn deferred(in: Corner) -> Surface {
    return Surface(vec4(in.albedo, 1.0), vec4(in.normal, 1.0));
}

@vertex
fn screen(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
    return vec4(f32(index & 1u) * 4.0 - 1.0, f32(index & 2u) * 2.0 - 1.0, 0.0, 1.0);
}

// The sun, and a magenta light from the camera's left.
@fragment
fn lighting(@builtin(position) position: vec4<f32>) -> @location(0) vec4<f32> {
    let albedo = textureLoad(albedos, vec2<u32>(position.xy), 0);
    let normal = textureLoad(normals, vec2<u32>(position.xy), 0).xyz;
    let left = -normalize(transpose(clip_from_world)[0].xyz);
    let light = sunlight(normal) + vec3(0.8, 0.0, 0.8) * max(dot(normal, left), 0.0);
    return vec4(albedo.rgb * mix(vec3(1.0), light, albedo.a), 1.0);
}
