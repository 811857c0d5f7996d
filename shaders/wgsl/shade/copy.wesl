// Copies what compute has staged into targets that only a render pass can write.

import package::shade::attachments::{Copied, copied};
import package::shade::settings::settings;

// In the host's convention; negative where the host's pixel stays.
var staged_depth: texture_2d<f32>;

@vertex
fn cover_viewport(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4<f32> {
    return vec4(f32(corner & 1u) * 4.0 - 1.0, f32(corner & 2u) * 2.0 - 1.0, 0.0, 1.0);
}

@fragment
fn copy(@builtin(position) position: vec4<f32>) -> Copied {
    let pixel = vec2<u32>(position.xy) - settings.origin;
    let depth = textureLoad(staged_depth, pixel, 0).x;
    if depth < 0.0 {
        discard;
    }
    return copied(pixel, depth);
}
