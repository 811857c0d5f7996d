// What the material and the full-screen passes share. Positions are relative to the camera's eye.

const UNLIT = 1u;
const CLAY = 2u;

struct Stage {
    light_from_eye: mat4x4f,
    // The line of sight through a pixel starts at origins * (pixel, 1).
    origins: mat3x3f,
    directions: mat3x3f,
    // The ends of the ruler, in pixels.
    ruler: array<vec4f, 2>,
    ground_height: f32,
    // How dark the model's shadow on the ground is.
    ground_shade: f32,
    // This frame's share of the picture.
    weight: f32,
    // Of the ruler's line, in pixels.
    stroke: f32,
    look: u32,
    has_shadows: u32,
    is_cut: u32,
}

@group(STAGE_GROUP) @binding(0) var<uniform> stage: Stage;
@group(STAGE_GROUP) @binding(1) var shadow_map: texture_2d<f32>;

// The share of the light that reaches a position. The map's depth is reversed, and holds its own bias.
fn light_at(position: vec3f) -> f32 {
    let clip = (stage.light_from_eye * vec4(position, 1.0)).xyz;
    if stage.has_shadows == 0u || any(abs(clip.xy) >= vec2(1.0)) {
        return 1.0;
    }
    let size = vec2f(textureDimensions(shadow_map));
    let texel = (clip.xy * vec2(0.5, -0.5) + 0.5) * size - 0.5;
    var lit = 0.0;
    for (var corner = 0u; corner < 4u; corner++) {
        let at = floor(texel) + vec2f(vec2(corner & 1u, corner >> 1u));
        let nearest = textureLoad(shadow_map, vec2u(clamp(at, vec2(0.0), size - 1.0)), 0).x;
        let share = 1.0 - abs(texel - at);
        lit += select(0.0, share.x * share.y, nearest <= max(clip.z, 0.0));
    }
    return lit;
}
