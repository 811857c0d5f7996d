//! Fits the sun's shadow maps to the view.
//!
//! Each map's texels are sized for the sphere around a slice of the frustum, and it moves in whole
//! texels, so that shadows hold still while the camera turns and travels (Valient, "Stable rendering
//! of cascaded shadow maps", ShaderX6, 2008). Only the part that the view can see is drawn.

use glam::camera::rh::proj::directx::orthographic;
use glam::{DAffine3, DVec2, DVec3, UVec2};

use crate::camera::{Bounds, Pose};

/// `sun_visibility`. Needs [`WGSL`].
pub const SUNLIGHT: &str = include_str!("sunlight.wgsl");
pub const WGSL: &str = include_str!("cascades.wgsl");
pub const COUNT: usize = 4;
/// The depth at which a slice ends, over that of the next.
const SLICE_RATIO: f64 = 0.4;
/// A map's size changes in steps of this share of its side, so that its view is seldom resized.
const SIZE_STEP: f64 = 1.0 / 16.0;
/// The share of a map's side that is drawn around what the view sees, for filtering and blending.
const MARGIN: f64 = 1.0 / 32.0;

/// What [`SUNLIGHT`] reads, from a binding on: `cascades`, `shadows` and `mesh shadows`.
pub fn declarations(first: u32) -> String {
    let globals = [
        "<uniform> cascades: Cascades",
        " shadows: texture_2d<f32>",
        " mesh_shadows: texture_depth_2d",
    ];
    (first..)
        .zip(globals)
        .map(|(at, global)| format!("@group(0) @binding({at}) var{global};\n"))
        .collect()
}

/// The most texels along the side of a map: 2,048 at 1080p.
pub fn side(picture: UVec2) -> u32 {
    (picture.y * 3 / 2).next_power_of_two().clamp(256, 2048)
}

/// The corner of a map within the texture that holds them all.
pub fn origin(cascade: usize, side: u32) -> UVec2 {
    UVec2::new(cascade as u32 & 1, cascade as u32 >> 1) * side
}

/// The sun's cameras, finest first. It stops early at one that holds the whole scene.
pub fn fit(pose: &Pose, picture: UVec2, to_sun: DVec3, scene: Bounds) -> Vec<vgeo::Camera> {
    let forward = -pose.axes().z_axis;
    let (gap, radius) = (pose.eye.distance(scene.centre()), scene.radius());
    let first = pose.eye.distance(pose.eye.clamp(scene.min, scene.max)) * 0.7;
    // In a large scene, detail near the eye matters more than shadows on the horizon.
    let height = scene.max.y - scene.min.y;
    let last = (gap + radius).min(first + (pose.distance() * 8.0).max(height * 12.0));
    let spread = pose.slopes(picture).length_squared();

    let mut cameras = Vec::new();
    let mut start = first;
    for remaining in (0..COUNT as i32).rev() {
        let end = first + (last - first) * SLICE_RATIO.powi(remaining);
        let middle = ((start + end) / 2.0 * (1.0 + spread)).min(end);
        let slice = ((end - middle).powi(2) + end * end * spread).sqrt();
        // Sizes come in steps, so that a texel keeps its place while the slices drift.
        let slice = ((slice.log2() * 4.0).ceil() / 4.0).exp2();
        let holds_scene = slice >= radius;
        let (centre, reach) = match holds_scene {
            true => (scene.centre(), radius * 1.05),
            false => (pose.eye + forward * middle, slice),
        };
        let is_last = holds_scene || remaining == 0;
        let seen = frustum(pose, picture, if is_last { gap + radius } else { end });
        cameras.push(around(centre, reach, seen, to_sun, side(picture), scene));
        if is_last {
            break;
        }
        start = end;
    }
    cameras
}

/// The corners of the pyramid that the view sees up to a depth.
fn frustum(pose: &Pose, picture: UVec2, depth: f64) -> [DVec3; 5] {
    let DVec2 { x, y } = pose.slopes(picture);
    let corner = |x, y| pose.eye + pose.axes() * DVec3::new(x, y, -1.0) * depth;
    [pose.eye, corner(x, y), corner(-x, y), corner(x, -y), corner(-x, -y)]
}

fn around(
    centre: DVec3,
    radius: f64,
    seen: [DVec3; 5],
    to_sun: DVec3,
    side: u32,
    scene: Bounds,
) -> vgeo::Camera {
    let axes = Pose { eye: to_sun, target: DVec3::ZERO, fov: 0.0 }.axes();
    let (side, centre) = (f64::from(side), axes.transpose() * centre);
    let texel = 2.0 * radius / side;

    let in_texels = seen.map(|point| (axes.transpose() * point).truncate() / texel);
    let middle = (centre.truncate() / texel).round();
    let (least, most) = (middle - side / 2.0, middle + side / 2.0);
    let low = in_texels.into_iter().fold(DVec2::MAX, DVec2::min) - MARGIN * side;
    let high = in_texels.into_iter().fold(DVec2::MIN, DVec2::max) + MARGIN * side;
    let (low, high) = (low.floor().clamp(least, most), high.clamp(least, most));
    let step = SIZE_STEP * side;
    let size = ((high - low) / step).ceil().max(DVec2::ONE) * step;

    // Anything between the sphere and the sun may cast a shadow into it.
    let top = scene.centre().dot(to_sun) + scene.radius() * 1.05;
    let depth = (top - centre.z + radius).clamp(radius, scene.radius() * 2.1) as f32;
    let half = (size * texel / 2.0).as_vec2();
    let position = ((low.min(most - size) + size / 2.0) * texel).extend(top);
    vgeo::Camera::new(
        DAffine3::from_mat3_translation(axes, axes * position),
        orthographic(-half.x, half.x, -half.y, half.y, depth, 0.0),
        size.as_uvec2(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::camera::clip_from_relative;

    const SCENE: Bounds =
        Bounds { min: DVec3::new(-900.0, 0.0, -900.0), max: DVec3::new(900.0, 9.0, 900.0) };
    const PICTURE: UVec2 = UVec2::new(1920, 1080);

    #[test]
    fn a_point_keeps_its_place_within_a_texel_as_the_camera_moves() {
        let to_sun = DVec3::new(1.0, 2.0, 3.0).normalize();
        let places = [(0.0, 0.0), (0.137, 2.0), (1.61, -3.0)].map(|(step, turn)| {
            let eye = DVec3::new(step, 2.0, 0.3 * step);
            let pose = Pose { eye, target: eye + DVec3::new(turn, 0.0, -5.0), fov: 60.0 };
            let cameras = fit(&pose, PICTURE, to_sun, SCENE);
            assert_eq!(cameras.len(), COUNT);
            let clip = clip_from_relative(&cameras[0], DVec3::ZERO);
            let point = clip.project_point3(glam::Vec3::new(0.3, 1.0, -2.0)).truncate();
            (point * cameras[0].size.as_vec2() / 2.0).fract_gl()
        });
        assert!(places.iter().all(|place| place.distance(places[0]) < 0.02), "{places:?}");
    }

    #[test]
    fn the_maps_are_cropped_to_what_the_view_sees_and_no_further() {
        let to_sun = DVec3::new(1.0, 2.0, 3.0).normalize();
        for turn in 0..24 {
            let (eye, (sin, cos)) = (DVec3::Y * 2.0, (f64::from(turn) * 0.27).sin_cos());
            let pose = Pose { eye, target: eye + DVec3::new(sin, -0.2, cos) * 5.0, fov: 60.0 };
            let cameras = fit(&pose, PICTURE, to_sun, SCENE);
            assert!(cameras[0].size.element_product() < side(PICTURE).pow(2));
            for point in (1..100).flat_map(|depth| frustum(&pose, PICTURE, f64::from(depth))) {
                let holds = |camera| {
                    let clip = clip_from_relative(camera, point).project_point3(glam::Vec3::ZERO);
                    clip.truncate().abs().max_element() < 1.0
                };
                assert!(cameras.iter().any(holds), "no map holds {point}");
            }
        }
    }

    #[test]
    fn an_object_seen_whole_needs_one_map() {
        let pose = Pose::framing(Bounds::UNIT, 60.0, PICTURE);
        assert_eq!(fit(&pose, PICTURE, DVec3::Y, Bounds::UNIT).len(), 1);
    }
}
