// Ambient occlusion and one bounce of light, after Therrien, Levesque and Gilet, "Screen space
// indirect lighting with visibility bitmask", 2023.

@group(0) @binding(1) var depth: texture_2d<f32>;
@group(0) @binding(2) var normals: texture_2d<f32>;
@group(0) @binding(3) var previous_light: texture_2d<f32>;
// The bounced radiance, and in alpha the fraction of the sky that is visible.
@group(0) @binding(4) var occlusion: texture_storage_2d<rgba16float, write>;
@group(0) @binding(5) var<uniform> lattice: Lattice;

const SLICES = 2u;
const STEPS = 5u;
// Of the picture's height, so that assets of any size look alike.
const RADIUS = 0.22;
// In cells. Probes already know what lies further off.
const RADIUS_AMONG_PROBES = 1.0;
// The side of an occluder that the camera sees is mostly brighter than the side that a crease sees.
const BOUNCE = 0.55;

// The sectors of a slice's half circle, weighted by cosine, that lie before an angle to the normal.
fn sectors_before(angle: f32) -> u32 {
    return (1u << u32(round((0.5 + 0.5 * sin(clamp(angle, -PI / 2.0, PI / 2.0))) * 31.0))) - 1u;
}

// Within 0.02 radians, which is less than a sector.
fn quick_acos(x: f32) -> f32 {
    let angle = (1.570796 - 0.156583 * abs(x)) * sqrt(max(1.0 - abs(x), 0.0));
    return select(PI - angle, angle, x >= 0.0);
}

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let pixel = vec2<i32>(id.xy);
    if any(id.xy >= frame.size) {
        return;
    }
    let own_depth = textureLoad(depth, pixel, 0).r;
    if own_depth == 0.0 {
        textureStore(occlusion, pixel, vec4(0.0, 0.0, 0.0, 1.0));
        return;
    }
    let normal = textureLoad(normals, pixel, 0).xyz;
    let surface = pixel_position(pixel, own_depth);
    // Lifted by a pixel, within which the mesh may differ from its normals.
    let position = surface + normal * pixel_width(surface);
    let to_eye = -normalize(position);
    let turn = dither(pixel);
    let stride = dither(pixel.yx + vec2(17, 3));
    var radius = RADIUS * f32(frame.size.y);
    if lattice.count.x > 0 {
        let among_probes = min(radius, RADIUS_AMONG_PROBES * lattice.cell / pixel_width(surface));
        radius = mix(radius, among_probes, nearest_in(lattice, surface).w);
    }

    var sum = vec4(0.0);
    for (var slice = 0u; slice < SLICES; slice++) {
        let heading = (f32(slice) + turn) * PI / f32(SLICES);
        let across = vec2(cos(heading), sin(heading));
        let sideways = frame.rays * vec3(across / vec2<f32>(frame.size), 0.0);
        let tangent = normalize(sideways - to_eye * dot(sideways, to_eye));
        let lean = atan2(dot(normal, tangent), max(dot(normal, to_eye), 1e-3));
        for (var side = -1.0; side < 2.0; side += 2.0) {
            var hidden = 0u;
            for (var step = 0u; step < STEPS; step++) {
                let t = (f32(step) + stride) / f32(STEPS);
                let reach = 1.5 + t * t * t * radius;
                let other = clamp_pixel(pixel + vec2<i32>(round(across * side * reach)));
                let other_depth = textureLoad(depth, other, 0).r;
                let front = pixel_position(other, other_depth) - position;
                // What is seen from further along the slice is taken to be thicker.
                let back = front - to_eye * length(surface) * (0.01 + 0.15 * t * t);
                let sectors = sectors_before(side * quick_acos(dot(normalize(front), to_eye)) - lean)
                    ^ sectors_before(side * quick_acos(dot(normalize(back), to_eye)) - lean);
                let fresh = f32(countOneBits(sectors & ~hidden));
                hidden |= sectors;
                if fresh > 0.0 {
                    let light = min(textureLoad(previous_light, other, 0).rgb, vec3(2.0)) * BOUNCE;
                    sum += fresh * vec4(light * f32(frame.age > 0u), 1.0);
                }
            }
        }
    }
    sum /= 31.0 * f32(SLICES);
    textureStore(occlusion, pixel, vec4(sum.rgb, saturate(1.0 - sum.a)));
}
