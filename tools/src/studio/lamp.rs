//! The one light: how bright it is, and the camera of its shadow map.

use crate::pose::orthographic;
use crate::{Bounds, Pose, Shot};
use glam::{DAffine3, DVec2, DVec3, UVec2, Vec3};
use vgeo::Camera;
use vgeo::shade::Lighting;

fn to_light(shot: &Shot) -> DVec3 {
    shot.pose.axes() * shot.setup.light.direction()
}

/// White. As the light sinks it gets brighter and the room darker, so that a relief stays readable.
pub fn lighting(shot: &Shot) -> Lighting {
    let height = shot.setup.light.direction().z as f32;
    let room = 0.25 + height.clamp(0.0, 0.75);
    Lighting {
        to_sun: to_light(shot).as_vec3(),
        sun: Vec3::splat(1.7 / height.clamp(0.35, 0.75)),
        sky: Vec3::splat(0.32 * room),
        ground: Vec3::splat(0.12 * room),
    }
}

/// A light near the horizon casts no shadow on the ground, where it would have no end.
pub fn ground_shade(shot: &Shot) -> f32 {
    (to_light(shot).y as f32 * 2.0 - 0.3).clamp(0.0, 0.5)
}

/// Follows the picture, in steps, so that a resize seldom needs a new map.
pub fn map_size(picture: UVec2) -> UVec2 {
    UVec2::splat((picture.max_element() * 3 / 2).next_power_of_two().min(2048))
}

/// Covers what the picture shows of the scene, up to twice as far as the camera's target.
pub fn camera(shot: &Shot) -> Camera {
    let axes = Pose { eye: to_light(shot), target: DVec3::ZERO, ..shot.pose }.axes();
    let light_from_world = DAffine3::from_mat3(axes.transpose());
    let back = shot.pose.axes().z_axis;
    let corners = [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE].map(|corner| shot.ray(corner));
    let seen = corners.iter().flat_map(|ray| {
        let start = back.dot(ray.origin - shot.pose.eye);
        [start, start + 2.0 * shot.pose.distance()].map(|depth| ray.origin + ray.direction * depth)
    });
    let seen = seen.map(|corner| light_from_world.transform_point3(corner));
    let seen = seen.fold(Bounds::EMPTY, |all, at| all.union(Bounds { min: at, max: at }));
    let scene = shot.bounds.transformed(light_from_world);
    let both = Bounds { min: seen.min.max(scene.min), max: seen.max.min(scene.max) };
    let side = (both.max - both.min).truncate().max_element().max(shot.pose.distance() * 1e-3);
    let half_size = DVec2::splat(side * 0.51);
    orthographic(axes, axes * both.centre(), half_size, shot.bounds, map_size(shot.size))
}
