//! The pictures of the three examples.

#![allow(dead_code, clippy::duplicate_mod, reason = "each example is a whole program")]

#[path = "../../../examples/gbuffer.rs"]
mod gbuffer;
#[path = "../../../examples/lit.rs"]
mod lit;
#[path = "../../../examples/material.rs"]
mod material;

use glam::UVec2;
use image::RgbaImage;

const SIZE: UVec2 = UVec2::new(192, 108);

fn is_beam([red, green, blue, _]: [u8; 4]) -> bool {
    red > green.saturating_add(30) && green > blue.saturating_add(20)
}

/// How many pixels of a span of the middle rows pass a test.
fn count(
    picture: &RgbaImage,
    columns: std::ops::Range<u32>,
    test: impl Fn([u8; 4]) -> bool,
) -> usize {
    columns
        .flat_map(|x| (30..78).map(move |y| picture.get_pixel(x, y).0))
        .filter(|&pixel| test(pixel))
        .count()
}

/// The beam runs through the statue: hidden by it in the middle, and before it on the right.
fn assert_meshes_hide_each_other(picture: &RgbaImage) {
    assert!(count(picture, 52..62, is_beam) > 15);
    assert_eq!(count(picture, 82..100, is_beam), 0);
    assert!(count(picture, 122..128, is_beam) > 20);
}

#[test]
fn the_lit_example_draws_a_grey_statue_among_the_hosts_meshes() {
    let picture = lit::host::picture(SIZE, lit::example).unwrap();
    assert_meshes_hide_each_other(&picture);
    assert!(
        count(&picture, 82..100, |[red, _, blue, _]| red > 90 && red.abs_diff(blue) < 25) > 600
    );
}

#[test]
fn the_gbuffer_example_is_lit_by_the_hosts_own_light() {
    let picture = gbuffer::host::picture(SIZE, gbuffer::example).unwrap();
    assert_meshes_hide_each_other(&picture);
    let is_magenta = |[red, green, blue, _]: [u8; 4]| red.min(blue) > green.saturating_add(40);
    assert!(count(&picture, 64..90, is_magenta) > 5 * count(&picture, 102..128, is_magenta) + 200);
}

#[test]
fn the_material_example_stripes_two_statues_in_their_own_colours() {
    let picture = material::host::picture(SIZE, material::example).unwrap();
    let is_red = |[red, green, blue, _]: [u8; 4]| red > 100 && green < 60 && blue > green;
    let is_cyan = |[red, green, blue, _]: [u8; 4]| red < 60 && green > 100 && blue > 100;
    let counts = [20..70, 76..116, 122..172].map(|columns| {
        [count(&picture, columns.clone(), is_red) > 200, count(&picture, columns, is_cyan) > 200]
    });
    assert_eq!(counts, [[true, false], [false, false], [false, true]]);
}
