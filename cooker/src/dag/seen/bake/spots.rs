//! A film's samples, gathered so that a triangle is shaded once in each pixel, as the jury does.

use crate::dag::seen::film::Film;
use glam::Vec2;

/// What one triangle shows of one pixel.
#[derive(Clone, Copy, Default)]
pub(super) struct Spot {
    pub triangle: u32,
    pub pixel: u32,
    pub samples: f32,
    /// The sum of their places.
    sum: Vec2,
    /// The spot that its pixel got before it.
    earlier: u32,
}

impl Spot {
    pub fn middle(&self) -> Vec2 {
        self.sum / self.samples
    }
}

pub(super) struct Spots {
    /// The first, [`Self::NONE`], is a blank.
    pub all: Vec<Spot>,
    /// For each sample, its spot and its pixel.
    pub by_sample: Vec<[u32; 2]>,
    /// The samples that show a triangle, and their places.
    pub shown: Vec<(u32, Vec2)>,
}

impl Spots {
    /// The spot of a sample that shows nothing.
    pub const NONE: u32 = 0;

    /// A pixel has `block` samples along a side.
    pub fn of(film: &Film, block: usize) -> Self {
        let [width, height] = film.view.size;
        let columns = Vec::from_iter((0..width).map(|x| (x / block) as u32));
        let mut by_sample = Vec::with_capacity(width * height);
        for y in 0..height {
            let first = (y / block * (width / block)) as u32;
            by_sample.extend(columns.iter().map(|column| [Self::NONE, first + column]));
        }
        let (mut all, mut shown) = (vec![Spot::default()], Vec::new());
        let mut latest = vec![Self::NONE; width / block * (height / block)];
        for (sample, triangle, place) in film.samples() {
            let pixel = by_sample[sample][1];
            let earlier = latest[pixel as usize];
            let mut spot = earlier;
            while spot != Self::NONE && all[spot as usize].triangle != triangle {
                spot = all[spot as usize].earlier;
            }
            if spot == Self::NONE {
                spot = all.len() as u32;
                latest[pixel as usize] = spot;
                all.push(Spot { triangle, pixel, earlier, ..Spot::default() });
            }
            let own = &mut all[spot as usize];
            (own.samples, own.sum) = (own.samples + 1.0, own.sum + place);
            by_sample[sample][0] = spot;
            shown.push((sample as u32, place));
        }
        Self { all, by_sample, shown }
    }
}
