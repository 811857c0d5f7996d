// Reads the sun's shadows, from `cascades`, `shadows` and `mesh_shadows`.

const SHADOW_TAPS = 6u;
const SHADOW_RADIUS = 1.6;

fn sun_visibility(position: vec3<f32>, normal: vec3<f32>, noise: f32) -> f32 {
    let side = f32(cascades.side);
    let grazing = sqrt(saturate(1.0 - pow(abs(dot(normal, frame.to_sun)), 2.0)));
    let lift = normal * (0.5 + SHADOW_RADIUS * grazing) + frame.to_sun;
    // The drawn surface is up to a pixel from the true one.
    let pixel = length(position) * length(frame.rays[1]) / f32(frame.size.y);
    for (var cascade = 0u; cascade < cascades.count; cascade++) {
        let lifted = position + lift * cascades.texel[cascade] + normal * pixel;
        let clip = (cascades.clip_from_world[cascade] * vec4(lifted, 1.0)).xyz;
        // The dithered margin blends one cascade into the next.
        let margin = select(0.03 * side * noise, 0.0, cascade + 1u == cascades.count) + 3.0;
        let half = 0.5 * vec2(cascades.width[cascade], cascades.height[cascade]);
        if any(abs(clip.xy) * half > half - margin) {
            continue;
        }
        let centre = (clip.xy * vec2(1.0, -1.0) + 1.0) * half + vec2(f32(cascade & 1u), f32(cascade >> 1u)) * side;
        var visible = 0.0;
        for (var tap = 0u; tap < SHADOW_TAPS; tap++) {
            let angle = f32(tap) * 2.399963 + noise * 2.0 * PI;
            let radius = SHADOW_RADIUS * sqrt((f32(tap) + 0.5) / f32(SHADOW_TAPS));
            let texel = vec2<i32>(centre + radius * vec2(cos(angle), sin(angle)));
            var blocker = textureLoad(shadows, texel, 0).r;
            if cascades.meshes != 0u {
                blocker = max(blocker, textureLoad(mesh_shadows, texel, 0));
            }
            visible += f32(blocker <= max(clip.z, 0.0));
        }
        return visible / f32(SHADOW_TAPS);
    }
    return 1.0;
}
