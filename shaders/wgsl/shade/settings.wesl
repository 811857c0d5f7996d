// What one shading call adds to its view.

struct ShadeSettings {
    clear_color: vec4<f32>,
    to_sun: vec3<f32>,
    flags: u32,
    sun: vec3<f32>,
    // Host shaders are numbered from 1 to this.
    host_shaders: u32,
    sky: vec3<f32>,
    debug_view: u32,
    ground: vec3<f32>,
    legend_length: u32,
    // The viewport's corner in the host's targets, or the pixel to pick.
    origin: vec2<u32>,
    motion_scale: vec2<f32>,
    // Turns a normal into the space that the G-buffer wants.
    normal_axes: mat3x3<f32>,
    // The eye of the view that receives a shadow, and its cut's error at distance 1.
    receiver_eye: vec3<f32>,
    receiver_error_slope: f32,
    // Its error at any distance, when it is orthographic.
    receiver_error: f32,
    // The error of the shadow view's own cut.
    shadow_error_px: f32,
    // Since the view's last frame, in pixels.
    jitter_change: vec2<f32>,
    // In sRGB.
    legend: array<vec4<f32>, 8>,
}

var<uniform> settings: ShadeSettings;

const SHADE_CLEAR = 1u;
const SHADE_ENCODE_SRGB = 2u;
const SHADE_UNSIGNED_NORMALS = 4u;
const SHADE_OCTAHEDRAL_NORMALS = 8u;
const SHADE_SHADOW = 16u;
const SHADE_PICK_NEAREST = 32u;
// The shader that is dispatched shades every blended layer, whatever its instance has.
const SHADE_ONE_SHADER = 64u;

fn settings_have(flag: u32) -> bool {
    return (settings.flags & flag) != 0u;
}
