// glTF's metallic-roughness material.

import package::shade::resolve::Fragment;
import package::stream::material::{
    BAKED, BASE_COLOR_TEXTURE, MASK_TEXTURE, METALLIC_ROUGHNESS_TEXTURE, NORMAL_TEXTURE, OCCLUSION_TEXTURE, UNLIT,
    load_material, load_texture_slot,
};
import package::stream::tables::NONE;
import package::texture::sample::sample_texture;
import package::view::camera::unit_or;

// What a material returns. Colours are linear, and the normal is in world space.
struct Surface {
    base_color: vec3<f32>,
    normal: vec3<f32>,
    occlusion: f32,
    roughness: f32,
    metallic: f32,
    emissive: vec3<f32>,
    // Shows `base_color` as it is.
    unlit: bool,
}

// The surface that the asset's own material gives.
fn asset_surface(in: Fragment) -> Surface {
    let record = load_material(in.material_record);
    var out = Surface(
        record.base_color.rgb * in.color.rgb, in.normal, 1.0, record.roughness, record.metallic,
        record.emissive, (record.flags & UNLIT) != 0u,
    );
    if (record.flags & (BAKED | UNLIT)) == BAKED {
        out.roughness = saturate(out.roughness + in.uv.x);
        out.metallic = saturate(out.metallic + in.uv.y);
        out.occlusion = saturate(1.0 - in.uv1.y);
        out.emissive = out.base_color * in.uv1.x;
        out.base_color *= max(1.0 - in.uv1.x, 0.0);
    }
    // A loop, so that the sampler's code appears once.
    for (var role = 0u; role < MASK_TEXTURE; role++) {
        let slot = load_texture_slot(in.material_record, role);
        if slot.texture == NONE {
            continue;
        }
        let second = slot.uv_set == 1u;
        let texel = sample_texture(
            slot,
            slot.transform * vec3(select(in.uv, in.uv1, second), 1.0),
            slot.transform * vec3(select(in.uv_dx, in.uv1_dx, second), 0.0),
            slot.transform * vec3(select(in.uv_dy, in.uv1_dy, second), 0.0),
            select(vec4(1.0), vec4(0.5, 0.5, 1.0, 1.0), role == NORMAL_TEXTURE),
        ).rgb;
        if role == BASE_COLOR_TEXTURE {
            out.base_color *= texel;
        } else if role == METALLIC_ROUGHNESS_TEXTURE {
            out.roughness *= texel.g;
            out.metallic *= texel.b;
        } else if role == NORMAL_TEXTURE {
            let frame = mat3x3(in.tangent.xyz, cross(in.normal, in.tangent.xyz) * in.tangent.w, in.normal);
            let bent = (texel * 2.0 - 1.0) * vec3(record.normal_scale, record.normal_scale, 1.0);
            out.normal = unit_or(frame * bent, in.normal);
        } else if role == OCCLUSION_TEXTURE {
            out.occlusion = mix(1.0, texel.r, record.occlusion_strength);
        } else {
            out.emissive *= texel;
        }
    }
    return out;
}
