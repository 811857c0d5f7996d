//! From instances to the visibility buffer.

mod culling;
mod cut;
mod instances;
pub mod masks;
mod overflow;
mod parts;
mod raster;
mod selection;

use crate::assets::{Cooked, SCULPT, cook};
use crate::rig::fixed_settings;
use glam::{DAffine3, DMat3, DQuat, DVec3};
use std::sync::LazyLock;
use vgeo::{Raster, ViewSettings};
use vgeo_testdata::Random;

/// The sculpt with its faces turned inwards, so that a camera in it sees surface everywhere.
static CAVE: LazyLock<Cooked> = LazyLock::new(|| {
    let mut mesh = SCULPT.model.mesh.clone();
    mesh.triangles.iter_mut().for_each(|triangle| triangle.reverse());
    mesh.normals.clear();
    cook(mesh)
});

/// Each rasterizer and their mix.
fn rasterizers() -> [ViewSettings; 3] {
    [Raster::Compute, Raster::Hardware, Raster::Auto]
        .map(|raster| ViewSettings { raster, ..fixed_settings() })
}

fn range(random: &mut Random, low: f32, high: f32) -> f64 {
    random.range(low, high).into()
}

/// A rotation and a scale about 1 that is, in turn, uniform, mirrored, stretched and sheared.
fn any_linear(random: &mut Random, turn: usize) -> DAffine3 {
    let rotation =
        DQuat::from_axis_angle(random.direction().as_dvec3().normalize(), range(random, 0.0, 6.0));
    let mut shape = DMat3::from_diagonal(match turn % 4 {
        0 => DVec3::ONE,
        1 => DVec3::new(-1.0, 1.0, 1.0),
        _ => DVec3::new(range(random, 0.5, 1.5), range(random, 0.5, 1.5), 1.0),
    });
    shape.y_axis.x = if turn % 4 == 3 { 0.6 } else { 0.0 };
    DAffine3::from_mat3(DMat3::from_quat(rotation) * shape * range(random, 0.7, 1.3))
}

fn at(position: impl Into<DVec3>) -> DAffine3 {
    DAffine3::from_translation(position.into())
}
