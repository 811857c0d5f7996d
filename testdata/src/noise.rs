//! Gradient noise (Perlin, "Improving noise", 2002) with hashed gradients.

use glam::Vec3;

/// Smooth noise of wavelength about 1, roughly within ±1.
pub fn noise(point: Vec3, seed: u64) -> f32 {
    let floor = point.floor();
    let (cell, offset) = (floor.as_ivec3(), point - floor);
    let fade = offset * offset * offset * (offset * (offset * 6.0 - 15.0) + 10.0);
    let salt = (seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
    let corner = |x: i32, y: i32, z: i32| {
        let hash = ((cell.x + x) as u32).wrapping_mul(0x8da6_b343)
            ^ ((cell.y + y) as u32).wrapping_mul(0xd816_3841)
            ^ ((cell.z + z) as u32).wrapping_mul(0xcb1a_b31f)
            ^ salt;
        let hash = (hash ^ (hash >> 15)).wrapping_mul(0x2c1b_3c6d);
        let hash = (hash ^ (hash >> 13)).wrapping_mul(0x297a_2d39);
        let slope = |shift: u32| f32::from((hash >> shift) as u8 as i8) / 90.0;
        slope(8) * (offset.x - x as f32)
            + slope(16) * (offset.y - y as f32)
            + slope(24) * (offset.z - z as f32)
    };
    let mix = |a: f32, b: f32, t: f32| a + (b - a) * t;
    let edge = |y, z| mix(corner(0, y, z), corner(1, y, z), fade.x);
    let face = |z| mix(edge(0, z), edge(1, z), fade.y);
    mix(face(0), face(1), fade.z)
}

/// Octaves of [`noise`], each of half the wavelength and half the height of the last.
pub fn fractal(point: Vec3, octaves: u32, seed: u64) -> f32 {
    (0..octaves)
        .map(|octave| {
            let frequency = (1u32 << octave) as f32;
            noise(point * frequency + 0.37, seed.wrapping_add(octave.into())) / frequency
        })
        .sum()
}

/// The octaves that vertices `spacing` wavelengths apart can show.
pub fn octaves_for(spacing: f32) -> u32 {
    (-spacing.log2()).clamp(1.0, 16.0) as u32
}
