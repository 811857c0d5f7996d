//! Sampled distances between two meshes. It shares no code with the cooker's own measure.

use glam::DVec3;
use rayon::prelude::*;

pub type Triangle = [DVec3; 3];

/// Spread by area, for the mean.
const AREA_SAMPLES: usize = 200_000;
/// The triangles with the farthest samples are searched again on a fine grid.
const REFINED_TRIANGLES: usize = 200;
const REFINED_GRID: usize = 24;
const LEAF_TRIANGLES: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Distances {
    pub hausdorff: f64,
    pub rms: f64,
}

/// Triangles under a binary tree of boxes, in which node `n` has children `2n + 1` and `2n + 2`.
pub struct Shape {
    triangles: Vec<Triangle>,
    boxes: Vec<[DVec3; 2]>,
}

impl Shape {
    pub fn new(mut triangles: Vec<Triangle>) -> Self {
        triangles.retain(|&triangle| area(triangle) > 0.0);
        let mut boxes = vec![
            [DVec3::ZERO; 2];
            2 * triangles.len().div_ceil(LEAF_TRIANGLES).next_power_of_two()
        ];
        build(&mut triangles, 0, &mut boxes);
        Self { triangles, boxes }
    }

    /// In both directions.
    pub fn distances(&self, other: &Self) -> Distances {
        let (there, back) = (self.distances_to(other), other.distances_to(self));
        let rms = ((there.rms.powi(2) + back.rms.powi(2)) / 2.0).sqrt();
        Distances { hausdorff: there.hausdorff.max(back.hausdorff), rms }
    }

    pub fn distances_to(&self, other: &Self) -> Distances {
        let share = self.triangles.iter().map(|&t| area(t)).sum::<f64>() / AREA_SAMPLES as f64;
        // For each triangle: its farthest sample, and the sum and number of those for the mean.
        let sample = |(latest, floor): &mut (usize, f64),
                      (index, &triangle): (usize, &Triangle)| {
            let count = (area(triangle) / share + scattered(index, 0)) as usize;
            let mut found = (0.0f64, 0.0, count);
            for sample in 0..count {
                let (u, v) = (scattered(index + sample, 1).sqrt(), scattered(index + sample, 2));
                let squared =
                    other.distance_squared(at(triangle, u * (1.0 - v), u * v), latest, 0.0);
                found = (found.0.max(squared), found.1 + squared, count);
            }
            for corner in triangle {
                let squared = other.distance_squared(corner, latest, *floor / 4.0);
                found.0 = found.0.max(if squared > *floor / 4.0 { squared } else { 0.0 });
            }
            *floor = floor.max(found.0);
            found
        };
        let chunks = self.triangles.par_chunks(16_384).enumerate();
        let found: Vec<_> = chunks
            .flat_map_iter(|(chunk, triangles)| {
                (chunk * 16_384..)
                    .zip(triangles)
                    .scan((0, 0.0), |state, item| Some(sample(state, item)))
            })
            .collect();
        let (sum, count) = found.iter().fold((0.0, 0), |total, f| (total.0 + f.1, total.1 + f.2));

        let mut order: Vec<usize> = (0..found.len()).collect();
        let refined = REFINED_TRIANGLES.min(order.len());
        order.select_nth_unstable_by(refined - 1, |&a, &b| found[b].0.total_cmp(&found[a].0));
        let refine = |&index: &usize| {
            found[index]
                .0
                .sqrt()
                .max(other.farthest_of_grids(&self.triangles[index..=index], REFINED_GRID))
        };
        let hausdorff = order[..refined].par_iter().map(refine).reduce(|| 0.0, f64::max);
        Distances { hausdorff, rms: (sum / count as f64).sqrt() }
    }

    /// The farthest point from this shape, of grids with `cells` steps along each triangle's edges.
    pub fn farthest_of_grids(&self, triangles: &[Triangle], cells: usize) -> f64 {
        let (mut latest, mut most) = (0, 0.0f64);
        for &triangle in triangles {
            for (i, j) in (0..=cells).flat_map(|i| (0..=cells - i).map(move |j| (i, j))) {
                let point = at(triangle, i as f64 / cells as f64, j as f64 / cells as f64);
                most = most.max(self.distance_squared(point, &mut latest, most));
            }
        }
        most.sqrt()
    }

    /// Stops at the first triangle within `enough`. `latest` is tried first, and is updated.
    fn distance_squared(&self, point: DVec3, latest: &mut usize, enough: f64) -> f64 {
        let mut best = (triangle_distance_squared(point, self.triangles[*latest]), *latest);
        self.search(point, 0, 0..self.triangles.len(), enough, &mut best);
        *latest = best.1;
        best.0
    }

    fn search(
        &self,
        point: DVec3,
        node: usize,
        range: std::ops::Range<usize>,
        enough: f64,
        best: &mut (f64, usize),
    ) {
        if range.len() <= LEAF_TRIANGLES {
            for index in range {
                let squared = triangle_distance_squared(point, self.triangles[index]);
                if squared < best.0 {
                    *best = (squared, index);
                }
            }
            return;
        }
        let middle = range.start + range.len() / 2;
        let gap = |node: usize| {
            point.distance_squared(point.max(self.boxes[node][0]).min(self.boxes[node][1]))
        };
        let (first, second) = (2 * node + 1, 2 * node + 2);
        let mut children =
            [(gap(first), first, range.start..middle), (gap(second), second, middle..range.end)];
        if children[1].0 < children[0].0 {
            children.reverse();
        }
        for (gap, child, range) in children {
            if gap < best.0 && best.0 > enough {
                self.search(point, child, range, enough, best);
            }
        }
    }
}

fn build(triangles: &mut [Triangle], node: usize, boxes: &mut [[DVec3; 2]]) {
    let corners = triangles.as_flattened().iter();
    let [min, max] =
        corners.fold([DVec3::MAX, DVec3::MIN], |[min, max], &p| [min.min(p), max.max(p)]);
    boxes[node] = [min, max];
    if triangles.len() > LEAF_TRIANGLES {
        let (axis, middle) = ((max - min).max_position(), triangles.len() / 2);
        let place = |[a, b, c]: &Triangle| a[axis] + b[axis] + c[axis];
        triangles.select_nth_unstable_by(middle, |a, b| place(a).total_cmp(&place(b)));
        let (first, second) = triangles.split_at_mut(middle);
        build(first, 2 * node + 1, boxes);
        build(second, 2 * node + 2, boxes);
    }
}

fn area([a, b, c]: Triangle) -> f64 {
    (b - a).cross(c - a).length() / 2.0
}

fn at([a, b, c]: Triangle, u: f64, v: f64) -> DVec3 {
    a + (b - a) * u + (c - a) * v
}

/// An evenly spread sequence in [0, 1) for each of three dimensions.
fn scattered(index: usize, dimension: usize) -> f64 {
    (index as f64 * [0.819_172_513_396, 0.671_043_606_704, 0.549_700_477_902][dimension]).fract()
}

fn triangle_distance_squared(point: DVec3, [a, b, c]: Triangle) -> f64 {
    let normal = (b - a).cross(c - a);
    let mut least = f64::MAX;
    for (from, to) in [(a, b), (b, c), (c, a)] {
        let (edge, offset) = (to - from, point - from);
        if edge.cross(offset).dot(normal) < 0.0 {
            let along = (offset.dot(edge) / edge.length_squared()).clamp(0.0, 1.0);
            least = least.min(offset.distance_squared(edge * along));
        }
    }
    if least == f64::MAX {
        (point - a).dot(normal).powi(2) / normal.length_squared()
    } else {
        least
    }
}
