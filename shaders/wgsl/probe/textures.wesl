// For tests: samples a texture or a mask.

import package::stream::material::TextureSlot;
import package::texture::mask::{mask_level, sample_mask_level};
import package::texture::sample::sample_texture;
import package::texture::tiles::WRAP_REPEAT;

struct Probe {
    uv: vec2<f32>,
    footprint: f32,
    // The texture's handle, and afterwards the colour.
    value: u32,
}

var<storage, read_write> probes: array<Probe>;

@compute @workgroup_size(1)
fn probe_textures(@builtin(global_invocation_id) id: vec3<u32>) {
    let probe = probes[id.x];
    let slot = TextureSlot(mat3x2<f32>(), probe.value, 0u, vec2(WRAP_REPEAT), false);
    var found = sample_texture(slot, probe.uv, vec2(probe.footprint, 0.0), vec2(0.0, probe.footprint), vec4(0.0));
    if (probe.value & 0x20000000u) != 0u {
        found = vec4(sample_mask_level(mask_level(slot, probe.footprint), probe.uv));
    }
    probes[id.x].value = pack4x8unorm(found);
}
