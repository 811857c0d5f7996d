// The ground behind the model, and the finished picture.

const GROUND_COLOR = vec3(0.05);
const RULER_COLOR = vec3(1.0, 0.82, 0.1);
// Light above this is compressed, so that a raking light keeps its detail.
const KNEE = 0.7;

@group(1) @binding(0) var lit: texture_2d<f32>;
@group(1) @binding(1) var gathered: texture_2d<f32>;

@vertex
fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4(vec2f(vec2(corner & 1u, corner >> 1u)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn ground(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let origin = stage.origins * vec3(pixel.xy, 1.0);
    let direction = stage.directions * vec3(pixel.xy, 1.0);
    var shade = 0.0;
    if direction.y < -1e-4 {
        let distance = (stage.ground_height - origin.y) / direction.y;
        // An orthographic picture also shows what lies behind its eye.
        let is_seen = distance > 0.0 || any(stage.origins[0] != vec3(0.0));
        shade = select(0.0, 1.0 - light_at(origin + direction * distance), is_seen);
    }
    return vec4(GROUND_COLOR * (1.0 - stage.ground_shade * shade), 1.0);
}

struct Finished {
    @location(0) shown: vec4f,
    @location(1) gathered: vec4f,
}

@fragment
fn finish(@builtin(position) pixel: vec4f) -> Finished {
    var color = clamp(textureLoad(lit, vec2u(pixel.xy), 0).rgb, vec3(0.0), vec3(1e4));
    let peak = max(color.r, max(color.g, color.b));
    if stage.look != UNLIT && peak > KNEE {
        color *= (1.0 - (1.0 - KNEE) * (1.0 - KNEE) / (peak + 1.0 - 2.0 * KNEE)) / peak;
    }
    color = mix(textureLoad(gathered, vec2u(pixel.xy), 0).rgb, saturate(color), stage.weight);

    let curve = 1.055 * pow(color, vec3(1.0 / 2.4)) - 0.055;
    let shown = select(curve, color * 12.92, color <= vec3(0.0031308));
    let outside = outside_ruler(pixel.xy);
    let outlined = shown * saturate(outside - 0.5 * stage.stroke + 0.5);
    return Finished(vec4(mix(RULER_COLOR, outlined, saturate(outside + 0.5)), 1.0), vec4(color, 1.0));
}

// The distance from the ruler's line and its two dots, in pixels. An end's z says whether it is drawn.
fn outside_ruler(pixel: vec2f) -> f32 {
    let start = stage.ruler[0];
    let end = stage.ruler[1];
    let line = end.xy - start.xy;
    let along = saturate(dot(pixel - start.xy, line) / max(dot(line, line), 1e-6));
    let gaps = vec3(distance(pixel, start.xy), distance(pixel, end.xy), distance(pixel, start.xy + line * along));
    let is_drawn = vec3(start.z, end.z, start.z * end.z) > vec3(0.0);
    let outside = select(vec3(1e6), gaps - stage.stroke * vec3(2.0, 2.0, 0.5), is_drawn);
    return min(outside.x, min(outside.y, outside.z));
}
