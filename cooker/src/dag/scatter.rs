//! Evenly spread points on triangles.

use glam::Vec3A;

/// Steps round the unit square by the powers of the plastic number, which spreads best.
#[derive(Default)]
pub(super) struct Scatter {
    place: [u32; 2],
}

impl Scatter {
    fn point_in(&mut self, [a, b, c]: [Vec3A; 3]) -> Vec3A {
        self.place =
            [self.place[0].wrapping_add(0xc13f_a9a9), self.place[1].wrapping_add(0x91e1_0da5)];
        let [u, v] = self.place.map(|place| place as f32 / u32::MAX as f32);
        let (u, v) = if u + v > 1.0 { (1.0 - u, 1.0 - v) } else { (u, v) };
        a + (b - a) * u + (c - a) * v
    }

    /// About `count` points, by area, and the area that each stands for.
    pub(super) fn over(triangles: &[[Vec3A; 3]], count: usize) -> (Vec<Vec3A>, f32) {
        let areas: Vec<f32> =
            triangles.iter().map(|&triangle| super::triangle::area(triangle)).collect();
        let weight = (areas.iter().sum::<f32>() / count as f32).max(f32::MIN_POSITIVE);
        let (mut scatter, mut owed, mut points) =
            (Self::default(), 0.5, Vec::with_capacity(count + 1));
        for (&triangle, area) in triangles.iter().zip(areas) {
            owed += area / weight;
            while owed >= 1.0 {
                owed -= 1.0;
                points.push(scatter.point_in(triangle));
            }
        }
        (points, weight)
    }
}
