// The probes' light at each pixel, with its share in alpha.

@group(0) @binding(1) var<uniform> lattice: Lattice;
@group(0) @binding(2) var<storage> walls: array<u32>;
@group(0) @binding(3) var<storage> faces: array<Face>;
@group(0) @binding(4) var<storage> cubes: array<vec4<f32>>;
@group(0) @binding(5) var sky_table: texture_2d<f32>;
@group(0) @binding(6) var bilinear: sampler;
@group(0) @binding(7) var<storage> sky_light: SkyLight;
@group(0) @binding(8) var depth: texture_2d<f32>;
@group(0) @binding(9) var normals: texture_2d<f32>;
@group(0) @binding(10) var orm: texture_2d<f32>;
@group(0) @binding(11) var probed_diffuse: texture_storage_2d<rgba16float, write>;
@group(0) @binding(12) var probed_mirrored: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = vec2<i32>(id.xy);
    let own_depth = textureLoad(depth, clamp_pixel(pixel), 0).r;
    if any(id.xy >= frame.size) || own_depth == 0.0 {
        return;
    }
    let normal = normalize(textureLoad(normals, pixel, 0).xyz + 1e-6);
    let light = probed(pixel_position(pixel, own_depth), normal, textureLoad(orm, pixel, 0).g);
    textureStore(probed_diffuse, pixel, vec4(light.diffuse, light.share));
    textureStore(probed_mirrored, pixel, vec4(light.mirrored, light.share));
}
