//! The benchmark scene of `--grid`.

use glam::{DAffine3, DQuat, DVec3};

use crate::camera::{Bounds, Pose};

pub const NEAR: f32 = 0.05;
const SPACING: f64 = 1.25;

/// Centres an asset, scales its longest side to 1, and puts it in each of `side` × `side` cells.
pub fn cells(side: u32, asset: Bounds) -> impl Iterator<Item = DAffine3> {
    let unit = DAffine3::from_scale(DVec3::ONE / (asset.max - asset.min).max_element())
        * DAffine3::from_translation(-asset.centre());
    (0..side).flat_map(move |i| (0..side).map(move |j| (f64::from(i), f64::from(j)))).map(
        move |(i, j)| {
            let turn = DQuat::from_rotation_y((7.0 * i + 13.0 * j) / 10.0);
            DAffine3::from_rotation_translation(turn, DVec3::new(i, 0.0, -j) * SPACING) * unit
        },
    )
}

pub fn pose(side: u32) -> Pose {
    let fov = Pose::DEFAULT_FOV;
    if side == 1 {
        return Pose { eye: DVec3::Z * 1.2, target: DVec3::ZERO, fov };
    }
    let half = SPACING / 2.0 * f64::from(side);
    let middle = half - SPACING / 2.0;
    Pose { eye: DVec3::new(middle, 1.5, 2.0), target: DVec3::new(middle, 0.0, -half.min(6.0)), fov }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grid_is_the_published_benchmark_scene() {
        let asset = Bounds { min: DVec3::new(10.0, 0.0, 0.0), max: DVec3::new(14.0, 2.0, 2.0) };
        let cell = cells(3, asset).nth(5).unwrap();
        let expected = DVec3::new(1.25 + 0.5 * 3.3f64.cos(), 0.0, -2.5 - 0.5 * 3.3f64.sin());
        assert!(cell.transform_point3(DVec3::new(14.0, 1.0, 1.0)).distance(expected) < 1e-12);
        assert_eq!(pose(100).eye, DVec3::new(61.875, 1.5, 2.0));
        assert_eq!(pose(100).target, DVec3::new(61.875, 0.0, -6.0));
        assert_eq!(pose(4).target, DVec3::new(1.875, 0.0, -2.5));
    }
}
