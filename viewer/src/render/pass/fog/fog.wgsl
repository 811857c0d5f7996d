// Fog that thins out with height. Its light is gathered for one pixel in BLOCK by BLOCK.

const BLOCK = 4;

struct Fog {
    color: vec3<f32>,
    density: f32,
    // Of the eye, above where the fog has its density.
    height: f32,
    falloff: f32,
    anisotropy: f32,
    distance: f32,
}

fn density_at(y: f32) -> f32 {
    return fog.density * exp(min(-fog.falloff * (fog.height + y), 20.0));
}

// The share of light that gets to the eye from so far along a unit direction.
fn transmittance(looking: vec3<f32>, reach: f32) -> f32 {
    let rise = looking.y * reach;
    let thinning = abs(fog.falloff * rise);
    let mean = select((1.0 - exp(-thinning)) / thinning, 1.0, thinning < 1e-3);
    return exp(-density_at(min(rise, 0.0)) * mean * reach);
}

// The pixel that stands for a block in this frame. Each gets its turn.
fn chosen_pixel(block: vec2<i32>) -> vec2<i32> {
    let turn = i32(frame.age % 16u) * 7 + block.x * 5 + block.y * 11;
    return clamp_pixel(block * BLOCK + vec2(turn, turn / BLOCK) % BLOCK);
}

// The direction through a pixel, and in w how much fog lies before its surface.
fn foggy_ray(pixel: vec2<i32>) -> vec4<f32> {
    let position = pixel_position(pixel, textureLoad(depth, pixel, 0).r);
    return vec4(normalize(position), min(length(position), fog.distance));
}
