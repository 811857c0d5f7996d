// For tests: samples textures and masks.

import package::stream::material::TextureSlot;
import package::texture::mask::{mask_level, sample_mask_level};
import package::texture::sample::sample_texture;

struct Probe {
    found: vec4<f32>,
    uv: vec2<f32>,
    uv_dx: vec2<f32>,
    uv_dy: vec2<f32>,
    handle: u32,
    // The wrap mode of both axes, plus 4 for a mask.
    mode: u32,
}

var<storage, read_write> probes: array<Probe>;

@compute @workgroup_size(1)
fn probe_textures(@builtin(global_invocation_id) id: vec3<u32>) {
    let probe = probes[id.x];
    let slot = TextureSlot(mat3x2<f32>(), probe.handle, 0u, vec2(probe.mode % 4u), false);
    if probe.mode >= 4u {
        probes[id.x].found = vec4(sample_mask_level(mask_level(slot, probe.uv_dx.x), probe.uv));
    } else {
        probes[id.x].found = sample_texture(slot, probe.uv, probe.uv_dx, probe.uv_dy, vec4(0.0));
    }
}
