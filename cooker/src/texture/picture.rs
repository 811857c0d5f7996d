//! Decoded texels, and their conversion to linear light.

use rayon::prelude::*;
use std::sync::LazyLock;

/// Rows of texels from the top down.
#[derive(Clone, Debug, Default)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    pub texels: Vec<[u8; 4]>,
}

impl From<image::RgbaImage> for Picture {
    fn from(image: image::RgbaImage) -> Self {
        let (width, height) = (image.width() as usize, image.height() as usize);
        let texels = bytemuck::try_cast_vec(image.into_raw())
            .unwrap_or_else(|(_, bytes): (_, Vec<u8>)| bytes.as_chunks().0.to_vec());
        Self { width, height, texels }
    }
}

impl Picture {
    pub fn from_fn(
        width: usize,
        height: usize,
        texel_at: impl Fn(usize, usize) -> [u8; 4] + Sync,
    ) -> Self {
        let mut picture = Self { width, height, texels: vec![[0; 4]; width * height] };
        picture.for_each(|x, y, texel| *texel = texel_at(x, y));
        picture
    }

    pub fn size(&self) -> [u32; 2] {
        [self.width as u32, self.height as u32]
    }

    pub fn at(&self, x: usize, y: usize) -> [u8; 4] {
        self.texels[y * self.width + x]
    }

    pub fn for_each(&mut self, visit: impl Fn(usize, usize, &mut [u8; 4]) + Sync) {
        self.texels.par_chunks_mut(self.width).enumerate().for_each(|(y, row)| {
            row.iter_mut().enumerate().for_each(|(x, texel)| visit(x, y, texel));
        });
    }

    pub fn map_alpha(&mut self, alpha_of: impl Fn([u8; 4]) -> u8 + Sync) {
        self.for_each(|_, _, texel| texel[3] = alpha_of(*texel));
    }

    pub fn is_opaque(&self) -> bool {
        self.texels.iter().all(|texel| texel[3] == 255)
    }
}

/// Tables between stored bytes and linear values, in which 1 is full.
pub struct Transfer {
    to_linear: [f32; 256],
    from_linear: Vec<u8>,
}

impl Transfer {
    const STEPS: f64 = 65535.0;

    pub fn srgb() -> &'static Self {
        static TABLES: LazyLock<Transfer> = LazyLock::new(|| {
            Transfer::new(
                |v| if v <= 0.04045 { v / 12.92 } else { ((v + 0.055) / 1.055).powf(2.4) },
            )
        });
        &TABLES
    }

    pub fn linear() -> &'static Self {
        static TABLES: LazyLock<Transfer> = LazyLock::new(|| Transfer::new(|value| value));
        &TABLES
    }

    fn new(to_linear: fn(f64) -> f64) -> Self {
        let step = |byte: f64| (to_linear(byte / 255.0) * Self::STEPS).round();
        let mut from_linear = Vec::new();
        for byte in 0..=255u8 {
            // Ties go to the even byte, or a chain of mips would brighten.
            let end = step(f64::from(byte) + 0.5) as usize + if byte % 2 == 0 { 2 } else { 0 } - 1;
            from_linear.resize(end, byte);
        }
        let to_linear = std::array::from_fn(|byte| (step(byte as f64) / Self::STEPS) as f32);
        Self { to_linear, from_linear }
    }

    #[inline]
    pub fn decode(&self, byte: u8) -> f32 {
        self.to_linear[usize::from(byte)]
    }

    /// What lies outside 0 to 1 is clipped.
    #[inline]
    pub fn encode(&self, linear: f32) -> u8 {
        self.from_linear[usize::from((linear * Self::STEPS as f32 + 0.5) as u16)]
    }
}
