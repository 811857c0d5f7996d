// One step of the linear shallow-water equations (Kass and Miller, "Rapid, stable fluid dynamics for
// computer graphics", 1990): waves travel at the root of gravity times depth, and the edges reflect.

struct Drop {
    place: vec2<f32>,
    time: f32,
    radius: f32,
    depth: f32,
}

struct Box {
    // From the water's corner.
    centre: vec3<f32>,
    // Radians a second.
    pace: f32,
    half: vec3<f32>,
    swing: vec3<f32>,
}

@group(0) @binding(0) var<uniform> water: Water;
@group(0) @binding(1) var<storage> drops: array<Drop>;
@group(0) @binding(2) var<storage> boxes: array<Box>;
// The height, its rate, the height plus the wind's pressure, and the steps so far.
@group(0) @binding(3) var before: texture_2d<f32>;
@group(0) @binding(4) var after: texture_storage_2d<rgba32float, write>;

// The share of their speed that waves lose in a second, and that neighbours share in a step.
const DAMPING = 1.2;
const VISCOSITY = 0.02;
const RIPPLES = 10;
// Of each ripple, for each metre a second of wind.
const RIPPLE_SLOPE = 0.007;
const RAIN_DEPTH = 0.025;

// As a height of water. Its ripples fan out downwind, each at the speed that it has in deep water.
fn wind_pressure(place: vec2<f32>, time: f32) -> f32 {
    let speed = min(length(water.wind), 20.0) * saturate(time - water.start);
    var wavelength = max(0.22, 7.0 * cell_size().x);
    var sum = 0.0;
    for (var ripple = 0; ripple < RIPPLES && speed > 0.0; ripple++) {
        let heading = atan2(water.wind.y, water.wind.x) + 2.6 * (fract(f32(ripple) * 0.618) - 0.5);
        let number = 2.0 * PI / wavelength;
        let pace = min(sqrt(GRAVITY * number), 0.6 * number * sqrt(GRAVITY * water.depth));
        sum += sin(number * dot(place, vec2(cos(heading), sin(heading))) - pace * time + f32(ripple * ripple)) / number;
        wavelength *= 1.19;
    }
    return sum * RIPPLE_SLOPE * speed;
}

// The height of the column of water that the boxes take up.
fn displaced(place: vec2<f32>, time: f32) -> f32 {
    var sum = 0.0;
    for (var index = 0u; index < water.box_count; index++) {
        let body = boxes[index];
        let centre = body.centre + body.swing * sin(time * body.pace);
        let inside = smoothstep(vec2(-2.5), vec2(2.5), (body.half.xz - abs(place - centre.xz)) / cell_size());
        sum += inside.x * inside.y * max(min(centre.y + body.half.y, 0.0) - max(centre.y - body.half.y, -water.depth), 0.0);
    }
    return sum;
}

// A dent with a rim of the same volume.
fn dent(offset: vec2<f32>, radius: f32) -> f32 {
    let scaled = offset / max(radius, 2.5 * cell_size().x);
    return (dot(scaled, scaled) - 1.0) * exp(-dot(scaled, scaled));
}

fn splashes(place: vec2<f32>, start: f32, end: f32) -> f32 {
    var sum = 0.0;
    for (var index = 0u; index < water.drop_count; index++) {
        if start <= drops[index].time && drops[index].time < end {
            sum += drops[index].depth * dent(place - drops[index].place, drops[index].radius);
        }
    }
    for (var drop = i32(start * water.rain); drop < i32(end * water.rain); drop++) {
        let share = vec2(lattice_value(vec2(drop, 1)), lattice_value(vec2(drop, 2)));
        sum += RAIN_DEPTH * dent(place - share * water.size, 0.0);
    }
    return sum;
}

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if any(id.xy >= water.cells) {
        return;
    }
    let cell = vec2<i32>(id.xy);
    let own = textureLoad(before, cell, 0);
    let along_x = textureLoad(before, clamp_cell(cell - vec2(1, 0)), 0) + textureLoad(before, clamp_cell(cell + vec2(1, 0)), 0) - 2.0 * own;
    let along_z = textureLoad(before, clamp_cell(cell - vec2(0, 1)), 0) + textureLoad(before, clamp_cell(cell + vec2(0, 1)), 0) - 2.0 * own;
    let curvature = dot(vec2(along_x.z, along_z.z), 1.0 / (cell_size() * cell_size()));
    let rate = (own.y + VISCOSITY * (along_x.y + along_z.y) + GRAVITY * water.depth * curvature * water.step)
        * exp(-DAMPING * water.step);

    let place = (vec2<f32>(cell) + 0.5) * cell_size();
    let times = water.start + (own.w + vec2(0.0, 1.0)) * water.step;
    let pushed = displaced(place, times.y) - displaced(place, times.x);
    let height = own.x + rate * water.step + pushed + splashes(place, times.x, times.y);
    textureStore(after, cell, vec4(height, rate, height + wind_pressure(place, times.y), own.w + 1.0));
}
