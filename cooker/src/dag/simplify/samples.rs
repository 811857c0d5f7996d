//! Points of the source, each kept with the triangle that is nearest to it, so that a collapse can
//! be measured before it is made.

use super::mesh::{END, Mesh};
use crate::dag::triangle::{Frame, box_distance_squared};
use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};
use glam::Vec3A;

const LANES: usize = 16;

/// Up to [`LANES`] points, and the nearest triangle found for each.
#[derive(Clone, Copy)]
struct Batch {
    coordinates: [[f32; LANES]; 3],
    squared: [f32; LANES],
    nearest: [f32; LANES],
}

/// Points whose distances to a few triangles are wanted.
pub(in crate::dag) struct Query {
    batches: Vec<Batch>,
    count: usize,
    level: Level,
}

impl Query {
    pub fn new() -> Self {
        Self { batches: Vec::new(), count: 0, level: crate::dag::vectors::level() }
    }

    pub fn clear(&mut self) {
        self.count = 0;
    }

    #[inline]
    pub fn push(&mut self, point: Vec3A) {
        let (batch, lane) = (self.count / LANES, self.count % LANES);
        if batch == self.batches.len() {
            let zeros = [0.0; LANES];
            self.batches.push(Batch { coordinates: [zeros; 3], squared: zeros, nearest: zeros });
        }
        let [x, y, z] = &mut self.batches[batch].coordinates;
        (x[lane], y[lane], z[lane]) = point.into();
        self.count += 1;
    }

    /// The greatest distance from a point to its nearest triangle.
    pub fn farthest_from(&mut self, triangles: &[[Vec3A; 3]]) -> f32 {
        let batches = &mut self.batches[..self.count.div_ceil(LANES)];
        dispatch!(self.level, simd => find_nearest(simd, batches, triangles));
        let used = batches.iter().flat_map(|batch| batch.squared).take(self.count);
        used.fold(0.0, |most, squared| if squared > most { squared } else { most }).sqrt()
    }

    #[inline]
    pub fn squared(&self, point: usize) -> f32 {
        self.batches[point / LANES].squared[point % LANES]
    }

    /// The farthest point, and the index of the triangle that was nearest to it.
    pub fn farthest(&self) -> (Vec3A, usize) {
        let farther = |a: usize, b: usize| if self.squared(b) > self.squared(a) { b } else { a };
        let point = (0..self.count).fold(0, farther);
        let [x, y, z] = &self.batches[point / LANES].coordinates;
        (Vec3A::new(x[point % LANES], y[point % LANES], z[point % LANES]), self.nearest(point))
    }

    /// The index of the triangle that was nearest to a point.
    #[inline]
    pub fn nearest(&self, point: usize) -> usize {
        self.batches[point / LANES].nearest[point % LANES] as usize
    }
}

#[inline(always)]
fn find_nearest<S: Simd>(simd: S, batches: &mut [Batch], triangles: &[[Vec3A; 3]]) {
    for batch in batches.iter_mut() {
        (batch.squared, batch.nearest) = ([f32::MAX; LANES], [0.0; LANES]);
    }
    for (index, &corners) in triangles.iter().enumerate() {
        let (frame, index) = (Frame::new(corners), f32x16::splat(simd, index as f32));
        for batch in batches.iter_mut() {
            let [x, y, z] = &batch.coordinates;
            let points = [
                f32x16::from_slice(simd, x),
                f32x16::from_slice(simd, y),
                f32x16::from_slice(simd, z),
            ];
            let (squared, best) =
                (frame.measure(points).0, f32x16::from_slice(simd, &batch.squared));
            let nearer = squared.simd_lt(best);
            nearer.select(squared, best).store_slice(&mut batch.squared);
            nearer
                .select(index, f32x16::from_slice(simd, &batch.nearest))
                .store_slice(&mut batch.nearest);
        }
    }
}

pub(super) struct Samples {
    /// Each point, and the next of its triangle.
    points: Vec<(glam::Vec3, u32)>,
    heads: Vec<u32>,
    pub query: Query,
    /// The samples in `query`.
    taken: Vec<u32>,
}

impl Samples {
    pub fn new(triangles: usize, samples: impl Iterator<Item = (u32, Vec3A)>) -> Self {
        let mut heads = vec![END; triangles];
        let link = |(index, (triangle, point)): (usize, (u32, Vec3A))| {
            (point.into(), std::mem::replace(&mut heads[triangle as usize], index as u32))
        };
        let points = samples.enumerate().map(link).collect();
        Self { points, heads, query: Query::new(), taken: Vec::new() }
    }

    /// Looks at the samples of the triangles that a collapse would change.
    pub fn take(&mut self, triangles: impl Iterator<Item = u32>) {
        self.query.clear();
        self.taken.clear();
        for triangle in triangles {
            let mut sample = self.heads[triangle as usize];
            while let Some(&(point, next)) = self.points.get(sample as usize) {
                self.query.push(point.into());
                self.taken.push(sample);
                sample = next;
            }
        }
    }

    /// Moves the taken samples from their triangles to the nearest of those last measured.
    pub fn hand_over(&mut self, from: impl Iterator<Item = u32>, to: &[u32]) {
        from.for_each(|triangle| self.heads[triangle as usize] = END);
        for (index, &sample) in self.taken.iter().enumerate() {
            let head = &mut self.heads[to[self.query.nearest(index)] as usize];
            self.points[sample as usize].1 = std::mem::replace(head, sample);
        }
    }
}

/// The few live triangles nearest to a point, apart from those that `excluded` names.
pub(super) fn triangles_near(
    mesh: &Mesh,
    point: Vec3A,
    excluded: impl Fn(&[u32; 3]) -> bool,
) -> Vec<u32> {
    const FEW: usize = 8;
    let others = mesh.triangles.iter().zip(0..).filter(|(t, _)| t.alive && !excluded(&t.vertices));
    let mut by_distance: Vec<(u32, u32)> = others
        .map(|(_, index)| (box_distance_squared(point, mesh.corners(index)).to_bits(), index))
        .collect();
    if by_distance.len() > FEW {
        by_distance.select_nth_unstable(FEW);
        by_distance.truncate(FEW);
    }
    by_distance.into_iter().map(|(_, index)| index).collect()
}
