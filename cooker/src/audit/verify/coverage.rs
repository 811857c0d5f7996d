//! Compares how much a cut and its source cover, which no distance shows: a wall of bricks may
//! dwindle to specks within a true bound.

use super::surface::Triangle;
use glam::{DVec2, DVec3};
use rayon::prelude::*;

/// A row of samples is one integer.
const SIDE: usize = u128::BITS as usize;
/// Off the axes and their diagonals, so that no wall is seen edge on and no bar falls between rows.
const DIRECTIONS: [[f64; 3]; 6] = [
    [0.13, 0.21, 1.0],
    [1.0, 0.17, -0.11],
    [-0.19, 1.0, 0.23],
    [1.0, 0.59, 0.71],
    [-0.67, 0.53, 1.0],
    [0.61, -1.0, 0.79],
];
/// With fewer samples on the source, a ratio is mostly chance.
const LEAST_SAMPLES: u32 = 400;

/// Parallel views of a sphere, from each of the directions.
pub struct Views {
    center: DVec3,
    /// From an offset to columns and rows.
    axes: [[DVec3; 2]; DIRECTIONS.len()],
    pub diameter: f64,
    source_samples: u32,
}

impl Views {
    pub fn of(source: impl ParallelIterator<Item = Triangle> + Clone) -> Self {
        let boxes = source.clone().map(|[a, b, c]| (a.min(b).min(c), a.max(b).max(c)));
        let (min, max) = boxes.reduce_with(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let diameter = min.distance(max);
        let axes = DIRECTIONS.map(|direction| {
            let direction = DVec3::from(direction).normalize();
            let across = direction.cross(DVec3::new(0.43, 0.81, -0.37)).normalize();
            [across, direction.cross(across)].map(|axis| axis * SIDE as f64 / diameter)
        });
        let views = Self { center: min.midpoint(max), axes, diameter, source_samples: 0 };
        Self { source_samples: views.samples(source), ..views }
    }

    /// What a cut covers over what the source does, with every face opaque and two-sided.
    pub fn ratio(&self, cut: impl ParallelIterator<Item = Triangle>) -> Option<f64> {
        (self.source_samples >= LEAST_SAMPLES)
            .then(|| f64::from(self.samples(cut)) / f64::from(self.source_samples))
    }

    fn samples(&self, triangles: impl ParallelIterator<Item = Triangle>) -> u32 {
        let blank = || vec![0u128; DIRECTIONS.len() * SIDE];
        let draw = |mut rows: Vec<u128>, triangle: Triangle| {
            let offsets = triangle.map(|corner| corner - self.center);
            for ([x, y], rows) in self.axes.iter().zip(rows.chunks_mut(SIDE)) {
                let place = |at: DVec3| DVec2::new(x.dot(at), y.dot(at)) + SIDE as f64 / 2.0;
                fill(offsets.map(place), rows);
            }
            rows
        };
        let join = |a: Vec<u128>, b: Vec<u128>| a.into_iter().zip(b).map(|(a, b)| a | b).collect();
        triangles.fold(blank, draw).reduce(blank, join).iter().map(|row| row.count_ones()).sum()
    }
}

/// Sets the samples inside a triangle, a row at a time, so that a long sliver costs only its length.
fn fill([a, b, c]: [DVec2; 3], rows: &mut [u128]) {
    let after = |at: f64| ((at + 1.0) as usize).min(SIDE);
    let (first, end) = (after(a.y.min(b.y).min(c.y)), after(a.y.max(b.y).max(c.y)));
    for (row, samples) in (first..).zip(&mut rows[first..end]) {
        let (y, mut left, mut right) = (row as f64, f64::MAX, f64::MIN);
        for (from, to) in [(a, b), (b, c), (c, a)] {
            if (from.y < y) != (to.y < y) {
                let x = from.x + (to.x - from.x) * (y - from.y) / (to.y - from.y);
                (left, right) = (left.min(x), right.max(x));
            }
        }
        let from = |x: f64| u128::MAX.checked_shl(after(x) as u32).unwrap_or(0);
        *samples |= from(left) & !from(right);
    }
}
