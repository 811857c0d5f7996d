//! Where most of a mesh lies, whatever a stray vertex or a vast ground does to its box.

use glam::DVec3;

/// Only quantiles matter, so this many triangles stand for all.
const SAMPLES: usize = 1 << 11;
/// One corner in this many may lie past each side of the box.
const CORNERS_PER_OUTLIER: usize = 20;
/// An outlier lies this many times the bulk's size from it.
const OUTLYING: f64 = 256.0;

/// The box that holds most corners of a mesh's triangles.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bulk {
    pub center: DVec3,
    /// The longest side.
    pub size: f64,
}

impl Bulk {
    /// `count` is the number of `triangles`. Corners that are not finite are passed over.
    pub fn of<'a>(
        triangles: impl Iterator<Item = &'a [u32; 3]>,
        count: usize,
        position: impl Fn(u32) -> DVec3,
    ) -> Self {
        let sampled = crate::paging::sampled(triangles, (count / SAMPLES) | 1).flatten();
        let mut corners: Vec<DVec3> =
            sampled.map(|&vertex| position(vertex)).filter(|corner| corner.is_finite()).collect();
        let Some(last) = corners.len().checked_sub(1) else { return Self::default() };
        let [min, max] =
            [last / CORNERS_PER_OUTLIER, last - last / CORNERS_PER_OUTLIER].map(|rank| {
                DVec3::from([0, 1, 2].map(|axis| {
                    corners.select_nth_unstable_by(rank, |a, b| a[axis].total_cmp(&b[axis])).1[axis]
                }))
            });
        Self { center: min.midpoint(max), size: (max - min).max_element() }
    }

    /// Whether a point lies so far off that it must not decide the precision of the rest.
    pub fn is_outlier(&self, point: DVec3) -> bool {
        self.size > 0.0 && (point - self.center).abs().max_element() > OUTLYING * self.size
    }
}
