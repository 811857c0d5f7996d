// Material records in the tables.

import package::stream::tables::tables;

const MATERIAL_QUADS = 16u;
const TWO_SIDED = 1u;
const MASKED = 2u;
const UNLIT = 4u;
const BLENDED = 8u;
// It paints a stand-in, whose UVs hold its gloss and its glow.
const BAKED = 16u;

const BASE_COLOR_TEXTURE = 0u;
const METALLIC_ROUGHNESS_TEXTURE = 1u;
const NORMAL_TEXTURE = 2u;
const OCCLUSION_TEXTURE = 3u;
const EMISSIVE_TEXTURE = 4u;
const MASK_TEXTURE = 5u;

struct Material {
    base_color: vec4<f32>,
    emissive: vec3<f32>,
    alpha_cutoff: f32,
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    flags: u32,
    transmission: f32,
    ior: f32,
}

fn load_material(address: u32) -> Material {
    let emissive = bitcast<vec4<f32>>(tables[address + 1u]);
    let factors = bitcast<vec4<f32>>(tables[address + 2u]);
    let rest = tables[address + 3u];
    return Material(
        bitcast<vec4<f32>>(tables[address]), emissive.xyz, emissive.w,
        factors.x, factors.y, factors.z, factors.w, rest.x, bitcast<f32>(rest.y), bitcast<f32>(rest.z),
    );
}

struct TextureSlot {
    transform: mat3x2<f32>,
    // The runtime's handle of the texture, or NONE.
    texture: u32,
    uv_set: u32,
    wrap: vec2<u32>,
    nearest: bool,
}

fn load_texture_slot(material: u32, role: u32) -> TextureSlot {
    let linear = bitcast<vec4<f32>>(tables[material + 4u + 2u * role]);
    let rest = tables[material + 5u + 2u * role];
    return TextureSlot(
        mat3x2(linear.xy, linear.zw, bitcast<vec2<f32>>(rest.xy)),
        rest.z, rest.w & 255u, vec2(rest.w >> 8u, rest.w >> 16u) & vec2(255u), rest.w >> 24u != 0u,
    );
}
