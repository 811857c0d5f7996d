//! How much of a picture a mesh covers, in orthographic views from several sides.

use crate::distance::Triangle;
use glam::{DVec2, DVec3};
use rayon::prelude::*;

const VIEWS: usize = 12;
/// Pixels along the diagonal of the source's box.
const SIDE: usize = 512;

pub struct Views {
    center: DVec3,
    diagonal: f64,
}

impl Views {
    pub fn around(triangles: &[Triangle]) -> Self {
        let corners = triangles.as_flattened().iter();
        let [min, max] =
            corners.fold([DVec3::MAX, DVec3::MIN], |[min, max], &p| [min.min(p), max.max(p)]);
        Self { center: (min + max) / 2.0, diagonal: min.distance(max) }
    }

    /// The mean covered area, as if every surface were opaque.
    pub fn covered_area(&self, triangles: &[Triangle]) -> f64 {
        let pixels: usize =
            (0..VIEWS).into_par_iter().map(|view| self.covered_pixels(triangles, view)).sum();
        pixels as f64 / VIEWS as f64 * (self.diagonal / SIDE as f64).powi(2)
    }

    fn covered_pixels(&self, triangles: &[Triangle], view: usize) -> usize {
        let (up, (sin, cos)) =
            ((view as f64 + 0.5) / VIEWS as f64, (view as f64 * 2.399_963).sin_cos());
        let level = (1.0 - up * up).sqrt();
        let (x, y) = DVec3::new(cos * level, up, sin * level).any_orthonormal_pair();
        let project = |point: DVec3| {
            let offset = (point - self.center) / self.diagonal;
            (DVec2::new(offset.dot(x), offset.dot(y)) + 0.5) * SIDE as f64
        };
        let mut covered = vec![false; SIDE * SIDE];
        for triangle in triangles {
            let [a, b, c] = triangle.map(project);
            let first = (a.min(b).min(c) + 1.0).as_uvec2();
            let last = a.max(b).max(c).as_uvec2().min([SIDE as u32 - 1; 2].into());
            for row in first.y..=last.y {
                for column in first.x..=last.x {
                    let point = DVec2::new(column.into(), row.into());
                    let sides = [(a, b), (b, c), (c, a)]
                        .map(|(from, to)| (to - from).perp_dot(point - from) > 0.0);
                    covered[row as usize * SIDE + column as usize] |= sides == [sides[0]; 3];
                }
            }
        }
        covered.iter().filter(|&&covered| covered).count()
    }
}
