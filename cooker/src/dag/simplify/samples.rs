//! Points of the source, each kept with the triangle that is nearest to it, so that a collapse can
//! be measured before it is made.

use super::mesh::{END, Mesh};
use crate::dag::triangle::{Frame, box_distance_squared};
use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};
use glam::Vec3A;

const LANES: usize = 16;
/// Among many triangles, a search passes over this many at a time.
const RUN: usize = 16;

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
        dispatch!(self.level, simd => {
            match triangles.len() > 4 * RUN {
                true => find_nearest_of_many(simd, batches, triangles),
                false => find_nearest(simd, batches, triangles),
            }
            greatest(simd, batches, self.count)
        })
    }

    /// Much the same for a third of the work, where the triangles share their first corner and all
    /// face about the way of `up`: each point is measured from the plane of the one that it lies over.
    pub fn highest_over_fan(&mut self, triangles: &[[Vec3A; 3]], up: Vec3A) -> f32 {
        let batches = &mut self.batches[..self.count.div_ceil(LANES)];
        dispatch!(self.level, simd => {
            find_beneath(simd, batches, triangles, up);
            greatest(simd, batches, self.count)
        })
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

impl Batch {
    #[inline(always)]
    fn points<S: Simd>(&self, simd: S) -> [f32x16<S>; 3] {
        let [x, y, z] = &self.coordinates;
        [f32x16::from_slice(simd, x), f32x16::from_slice(simd, y), f32x16::from_slice(simd, z)]
    }

    #[inline(always)]
    fn try_triangle<S: Simd>(&mut self, simd: S, frame: &Frame, index: usize) {
        let (squared, best) =
            (frame.measure(self.points(simd)).0, f32x16::from_slice(simd, &self.squared));
        let (index, held) =
            (f32x16::splat(simd, index as i32 as f32), f32x16::from_slice(simd, &self.nearest));
        // Not selections, which would become masked stores: some processors are slow at those.
        let is_nearer = squared.simd_lt(best).to_vector().to_float::<f32x16<S>>();
        (held + (held - index) * is_nearer).store_slice(&mut self.nearest);
        squared.min(best).store_slice(&mut self.squared);
    }
}

#[inline(always)]
fn find_nearest<S: Simd>(simd: S, batches: &mut [Batch], triangles: &[[Vec3A; 3]]) {
    for batch in batches.iter_mut() {
        (batch.squared, batch.nearest) = ([f32::MAX; LANES], [0.0; LANES]);
    }
    for (index, &corners) in triangles.iter().enumerate() {
        let frame = Frame::new(corners);
        for batch in batches.iter_mut() {
            batch.try_triangle(simd, &frame, index);
        }
    }
}

/// Neighbours in either list mostly lie near each other, so a batch needs few runs of triangles.
#[inline(always)]
fn find_nearest_of_many<S: Simd>(simd: S, batches: &mut [Batch], triangles: &[[Vec3A; 3]]) {
    let frames: Vec<Frame> = triangles.iter().copied().map(Frame::new).collect();
    let boxes = boxes_of_runs(triangles);
    let mut order = Vec::with_capacity(boxes.len());
    for batch in batches {
        (batch.squared, batch.nearest) = ([f32::MAX; LANES], [0.0; LANES]);
        let points = batch.points(simd);
        order.clear();
        for (run, corners) in (0u32..).zip(&boxes) {
            let least = to_box(points, corners).reduce_min();
            order.push(u64::from(least.to_bits()) << 32 | u64::from(run));
        }
        order.sort_unstable();
        for run in order.iter().map(|&key| key as u32 as usize) {
            let best = f32x16::from_slice(simd, &batch.squared);
            if to_box(points, &boxes[run]).simd_lt(best).any_true() {
                for (index, frame) in frames.iter().enumerate().skip(run * RUN).take(RUN) {
                    batch.try_triangle(simd, frame, index);
                }
            }
        }
    }
}

fn boxes_of_runs(triangles: &[[Vec3A; 3]]) -> Vec<[Vec3A; 2]> {
    let widen = |[min, max]: [Vec3A; 2], &corner: &Vec3A| [min.min(corner), max.max(corner)];
    let box_of =
        |run: &[[Vec3A; 3]]| run.as_flattened().iter().fold([Vec3A::MAX, Vec3A::MIN], widen);
    triangles.chunks(RUN).map(box_of).collect()
}

/// Squared distances.
#[inline(always)]
fn to_box<S: Simd>([x, y, z]: [f32x16<S>; 3], [min, max]: &[Vec3A; 2]) -> f32x16<S> {
    let x = x - x.max(min.x).min(max.x);
    let y = y - y.max(min.y).min(max.y);
    let z = z - z.max(min.z).min(max.z);
    x * x + y * y + z * z
}

#[inline(always)]
fn find_beneath<S: Simd>(simd: S, batches: &mut [Batch], triangles: &[[Vec3A; 3]], up: Vec3A) {
    let center = triangles[0][0];
    for batch in batches {
        let [x, y, z] = batch.points(simd);
        let (x, y, z) = (x - center.x, y - center.y, z - center.z);
        let zero = f32x16::splat(simd, 0.0);
        let (mut deepest, mut height, mut nearest) = (f32x16::splat(simd, f32::MIN), zero, zero);
        for (index, &[_, next, previous]) in triangles.iter().enumerate() {
            let (next, previous) = (next - center, previous - center);
            let normal = next.cross(previous);
            let normal = normal / (normal.length() + f32::MIN_POSITIVE);
            let (a, b) = (up.cross(next), previous.cross(up));
            let depth = (x * a.x + y * a.y + z * a.z).min(x * b.x + y * b.y + z * b.z);
            let is_deeper = depth.simd_gt(deepest);
            deepest = deepest.max(depth);
            height = is_deeper.select(x * normal.x + y * normal.y + z * normal.z, height);
            nearest = is_deeper.select(f32x16::splat(simd, index as i32 as f32), nearest);
        }
        (height * height).store_slice(&mut batch.squared);
        nearest.store_slice(&mut batch.nearest);
    }
}

/// The greatest distance of the first `count` points.
#[inline(always)]
fn greatest<S: Simd>(simd: S, batches: &[Batch], count: usize) -> f32 {
    let (lanes, mut most) = (f32x16::from_fn(simd, |lane| lane as f32), f32x16::splat(simd, 0.0));
    for (index, batch) in batches.iter().enumerate() {
        let squared = f32x16::from_slice(simd, &batch.squared);
        let is_used = lanes.simd_lt((count - index * LANES) as i32 as f32);
        most = (is_used & squared.simd_gt(most)).select(squared, most);
    }
    most.reduce_max().sqrt()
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

/// Finds the triangles that would be nearest to a piece if it vanished.
#[derive(Default)]
pub(super) struct Surroundings {
    /// By the piece's last triangle. Each of its edges asks, and asks again after waiting.
    found: foldhash::HashMap<u32, Vec<u32>>,
    /// Around each run of triangles as they were at the first search. Collapses move them little.
    boxes: Vec<[Vec3A; 2]>,
}

impl Surroundings {
    const FEW: usize = 8;

    /// A few live triangles near `vertex`, apart from its own, of which `own` is one.
    pub fn of(&mut self, mesh: &Mesh, vertex: u32, own: u32) -> &[u32] {
        let is_other = |index: u32| {
            let triangle = &mesh.triangles[index as usize];
            triangle.alive && !triangle.vertices.contains(&vertex)
        };
        let found = self.found.entry(own).or_default();
        found.retain(|&index| is_other(index));
        if found.len() <= Self::FEW / 2 {
            let mut nearest = [(f32::MAX, END); Self::FEW];
            if self.boxes.is_empty() {
                let all = (0..mesh.triangles.len() as u32).map(|index| mesh.corners(index));
                self.boxes = boxes_of_runs(&Vec::from_iter(all));
            }
            let (point, own_run) = (mesh.at(vertex), own as usize / RUN);
            for run in (own_run..self.boxes.len()).chain((0..own_run).rev()) {
                let [min, max] = self.boxes[run];
                if point.distance_squared(point.clamp(min, max)) >= nearest[Self::FEW - 1].0 {
                    continue;
                }
                let members = (run * RUN) as u32..mesh.triangles.len().min((run + 1) * RUN) as u32;
                for index in members.filter(|&index| is_other(index)) {
                    let squared = box_distance_squared(point, mesh.corners(index));
                    if squared < nearest[Self::FEW - 1].0 {
                        let place = nearest.partition_point(|known| known.0 <= squared);
                        nearest.copy_within(place..Self::FEW - 1, place + 1);
                        nearest[place] = (squared, index);
                    }
                }
            }
            *found = nearest.iter().map(|known| known.1).filter(|&index| index != END).collect();
        }
        found
    }
}
