//! The points of the source that lie farthest above and below each coarse triangle. They steer the
//! next level's simplification, since any error that it adds is added to theirs.

use super::cover::lane_of_greatest;
use glam::{Vec3A, Vec4};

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
