// Follows a ray through what the camera sees, in even steps across the picture (McGuire and Mara,
// "Efficient GPU screen-space ray tracing", 2014). Reads `depth` and `lit`.

const RAY_STEPS = 40.0;
// How far a ray may pass behind a surface and still meet it, as a share of the surface's distance.
const THICKNESS = 0.05;

// In pixels from the corner, and the depth.
fn to_screen(position: vec3<f32>) -> vec3<f32> {
    let clip = frame.clip_from_world * vec4(position, 1.0);
    return vec3((clip.xy / clip.w * vec2(0.5, -0.5) + 0.5) * vec2<f32>(frame.size), clip.z / clip.w);
}

// How many times an offset fits between a point and the edge of a rectangle from the origin.
fn room_within(size: vec2<f32>, point: vec2<f32>, offset: vec2<f32>) -> f32 {
    let room = select(point, size - point, offset > vec2(0.0)) / max(abs(offset), vec2(1e-9));
    return max(min(room.x, room.y), 0.0);
}

fn seen_depth(screen: vec3<f32>) -> f32 {
    return textureLoad(depth, clamp_pixel(vec2<i32>(screen.xy)), 0).r;
}

// The radiance that comes back along a ray, and in alpha how sure that is; 0 if nothing was met.
fn trace_ray(origin: vec3<f32>, direction: vec3<f32>, noise: f32) -> vec4<f32> {
    let start = to_screen(origin);
    let away = (frame.clip_from_world * vec4(direction, 0.0)).w;
    // It ends near its vanishing point, or before it passes the eye.
    let whole = to_screen(origin + direction * frame.near / start.z * 0.95 / max(-away, 1e-3)) - start;
    let room = room_within(vec2<f32>(frame.size), start.xy, whole.xy);
    let path = whole * min(room, 1.0);
    let steps = clamp(ceil(length(path.xy) / 2.0), 1.0, RAY_STEPS);
    var before = 0.0;
    var was_behind = false;
    for (var step = 0.0; step <= steps; step += 1.0) {
        let share = min((step + noise) / steps, 1.0);
        let now = share * (0.25 + 0.75 * share);
        let point = start + path * now;
        let is_behind = point.z < seen_depth(point);
        if is_behind && !was_behind {
            var span = vec2(before, now);
            for (var halving = 0; halving < 5; halving++) {
                let middle = (span.x + span.y) / 2.0;
                let inner = start + path * middle;
                span = select(vec2(middle, span.y), vec2(span.x, middle), inner.z < seen_depth(inner));
            }
            let hit = start + path * span.y;
            let behind = seen_depth(hit) / hit.z - 1.0;
            if behind < THICKNESS {
                let at_edge = smoothstep(0.85, 1.0, span.y) * f32(room < 1.0);
                let sure = (1.0 - smoothstep(THICKNESS / 2.0, THICKNESS, behind)) * (1.0 - at_edge);
                return vec4(textureLoad(lit, clamp_pixel(vec2<i32>(hit.xy)), 0).rgb, sure);
            }
        }
        was_behind = is_behind;
        before = now;
    }
    return vec4(0.0);
}
