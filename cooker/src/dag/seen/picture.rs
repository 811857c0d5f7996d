//! Pictures, and the pixels in which two of them disagree.

use super::palette::gamma;
use glam::Vec4;

/// How far a pixel may lie outside the source's colours around it, on a display's scale from 0 to 1.
/// Coverage is the last, which tells a dark surface from the background.
const TOLERANCE: Vec4 = Vec4::new(0.08, 0.08, 0.08, 0.3);

/// Rows of linear light, with the share that is covered in `w`.
pub(super) struct Picture {
    pub width: usize,
    pub pixels: Vec<Vec4>,
}

impl Picture {
    fn height(&self) -> usize {
        self.pixels.len() / self.width.max(1)
    }

    pub fn sum(&self) -> Vec4 {
        self.pixels.iter().sum()
    }

    /// With pixels `factor` times as wide.
    pub fn reduced(&self, factor: usize) -> Self {
        let width = self.width.div_ceil(factor);
        let mut pixels = vec![Vec4::ZERO; width * self.height().div_ceil(factor)];
        let share = 1.0 / (factor * factor) as f32;
        for (y, row) in self.pixels.chunks(self.width).enumerate() {
            for (pixel, run) in pixels[y / factor * width..].iter_mut().zip(row.chunks(factor)) {
                *pixel += run.iter().sum::<Vec4>() * share;
            }
        }
        Self { width, pixels }
    }

    /// Whether a pixel is unlike any mix of the source's within one pixel of it. So an edge may
    /// move by a pixel and detail may blur, but nothing new may appear and no area may change.
    #[inline]
    pub fn is_wrong(&self, pixel: usize, source: &Self) -> bool {
        let (own, theirs) = (self.pixels[pixel], source.pixels[pixel]);
        if own == theirs || (gamma(own) - gamma(theirs)).abs().cmple(TOLERANCE).all() {
            return false;
        }
        let [least, most] = source.range_around(pixel);
        (gamma(least) - gamma(own)).max(gamma(own) - gamma(most)).cmpgt(TOLERANCE).any()
    }

    /// The least and the most within one pixel.
    #[inline]
    pub fn range_around(&self, pixel: usize) -> [Vec4; 2] {
        let around = |at: usize, side: usize| at.saturating_sub(1)..(at + 2).min(side);
        let [mut least, mut most] = [self.pixels[pixel]; 2];
        for y in around(pixel / self.width, self.height()) {
            for &near in &self.pixels[y * self.width..][around(pixel % self.width, self.width)] {
                (least, most) = (least.min(near), most.max(near));
            }
        }
        [least, most]
    }
}

/// The light of a pixel, or of a sum of them.
#[inline]
pub(super) fn light(pixel: Vec4) -> f32 {
    pixel.x + pixel.y + pixel.z
}
