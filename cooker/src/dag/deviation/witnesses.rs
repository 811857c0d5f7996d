//! The points of the source that lie farthest above and below each coarse triangle. They steer the
//! next level's simplification, since any error that it adds is added to theirs.

use super::cover::lane_of_greatest;
use crate::journal::{put, take, take_array};
use glam::{IVec3, Vec3A, Vec4};
use vgeo_format::Cluster;

#[derive(Clone)]
pub(super) struct Witnesses {
    /// NaN until one is found.
    pub points: Vec<[Vec3A; 2]>,
    /// The greatest height and the greatest depth.
    extremes: Vec<[f32; 2]>,
}

impl Witnesses {
    pub fn new(triangles: usize) -> Self {
        Self { points: vec![[Vec3A::NAN; 2]; triangles], extremes: vec![[f32::MIN; 2]; triangles] }
    }

    /// Keeps the farther of each pair.
    pub fn merge(&mut self, other: &Self) {
        let own = self.points.as_flattened_mut().iter_mut().zip(self.extremes.as_flattened_mut());
        let theirs = other.points.as_flattened().iter().zip(other.extremes.as_flattened());
        for ((point, extreme), farther) in own.zip(theirs) {
            if farther.1 > extreme {
                (*point, *extreme) = (*farther.0, *farther.1);
            }
        }
    }

    /// Looks at four points with these heights above a triangle.
    #[inline(always)]
    pub fn consider(&mut self, triangle: usize, heights: Vec4, point: impl Fn(usize) -> Vec3A) {
        let [above, below] = self.extremes[triangle];
        if (heights.cmpgt(Vec4::splat(above)) | heights.cmplt(Vec4::splat(-below))).any() {
            for (side, heights) in [heights, -heights].into_iter().enumerate() {
                let (lane, extreme) =
                    (lane_of_greatest(heights), &mut self.extremes[triangle][side]);
                let held = &mut self.points[triangle][side];
                *held =
                    std::hint::select_unpredictable(heights[lane] > *extreme, point(lane), *held);
                *extreme = extreme.max(heights[lane]);
            }
        }
    }
}

/// A cluster's witnesses, in 16 bits an axis, since they wait in memory for a whole level.
#[derive(Clone, Default)]
pub(in crate::dag) struct PackedWitnesses {
    step: f32,
    /// Two for each triangle, from the cluster's first vertex.
    offsets: Box<[[i16; 3]]>,
}

impl PackedWitnesses {
    /// A missing witness takes the place of its triangle's first corner.
    pub fn new(cluster: &Cluster, points: &[[Vec3A; 2]], origin: IVec3) -> Self {
        let position = |vertex: u8| (cluster.positions[usize::from(vertex)] - origin).as_vec3a();
        let offsets_of = |(pair, triangle): (&[Vec3A; 2], &[u8; 3])| {
            pair.map(
                |point| if point.is_nan() { position(triangle[0]) } else { point } - position(0),
            )
        };
        let offsets: Vec<Vec3A> =
            points.iter().zip(&cluster.triangles).flat_map(offsets_of).collect();
        let reach = offsets.iter().fold(Vec3A::ONE, |most, offset| most.max(offset.abs()));
        let step = reach.max_element() / f32::from(i16::MAX);
        let pack = |&offset: &Vec3A| {
            (offset / step + Vec3A::splat(0.5).copysign(offset)).to_array().map(|at| at as i16)
        };
        Self { step, offsets: offsets.iter().map(pack).collect() }
    }

    pub fn put(&self, entry: &mut Vec<u8>) {
        put(entry, &[self.step]);
        put(entry, &self.offsets);
    }

    pub fn take(entry: &mut &[u8]) -> Option<Self> {
        let [step] = take_array(entry)?;
        Some(Self { step, offsets: take(entry)?.into() })
    }

    /// Each with its triangle, given where the cluster's first vertex is.
    pub fn unpack(&self, first_vertex: Vec3A) -> impl Iterator<Item = (u32, Vec3A)> {
        let unpack = move |(index, offset): (u32, &[i16; 3])| {
            (index / 2, first_vertex + Vec3A::from(offset.map(f32::from)) * self.step)
        };
        (0..).zip(&self.offsets).map(unpack)
    }
}
