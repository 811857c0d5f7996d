//! How a cut's picture differs from the source's, at several sizes on screen.

use std::f64::consts::TAU;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use glam::{DQuat, DVec3, UVec2};
use image::RgbImage;
use serde::Serialize;

use super::seen::{self, Seen};
use super::{flip, measure, save_png};
use crate::camera::{Bounds, Pose};
use crate::render::{Effort, Renderer, Settings, Viewer, halton};

/// Directions about the Y axis; the first looks along -Z.
const DIRECTIONS: u32 = 4;
/// Sub-pixel shifts are added until about this many pixels have been sampled from each direction.
const SAMPLED_PIXELS: u32 = 40_000;
const MOST_SHIFTS: u32 = 8;
/// The focal length in pixels of a 1080p picture with the default field of view.
const FOCAL_LENGTH: f64 = 935.3;

#[derive(Serialize)]
pub struct Comparison {
    adapter: String,
    tau: f32,
    #[serde(flatten)]
    seen: Seen,
    heights: Vec<Row>,
}

/// Means over the directions and shifts.
#[derive(Serialize)]
struct Row {
    pixels_tall: u32,
    selected_triangles: f64,
    covered_pixels: f64,
    triangles_per_pixel: f64,
    /// Covered pixels over those at a threshold of 0.
    coverage_ratio: f64,
    /// Over the pixels that either picture covers.
    flip: f64,
    /// For scale: between two renders at a threshold of 0, half a pixel apart.
    flip_of_half_pixel_shift: f64,
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}\n", self.seen)?;
        write!(out, "pixels tall  triangles  a pixel  coverage   FLIP  of a half-pixel shift")?;
        self.heights.iter().try_for_each(|row| {
            write!(out, "\n{:11}  {:9.0}  ", row.pixels_tall, row.selected_triangles)?;
            write!(out, "{:7.2}  {:8.3}  ", row.triangles_per_pixel, row.coverage_ratio)?;
            write!(out, "{:5.3}  {:21.3}", row.flip, row.flip_of_half_pixel_shift)
        })
    }
}

/// What one threshold shows from one direction.
struct Render {
    picture: RgbImage,
    mask: Vec<bool>,
    /// Means over the shifts.
    covered: f64,
    triangles: f64,
}

/// With `folder`, also saves pictures there; of the heights, the first direction's.
pub fn compare(
    viewer: &mut Viewer,
    usual: &Settings,
    across: &[u32],
    heights: &[u32],
    folder: Option<&Path>,
) -> Result<Comparison> {
    let seen = seen::compare(viewer, usual, across, folder)?;
    let mut rows = Vec::new();
    for &pixels_tall in heights {
        let [mut triangles, mut covered, mut source_covered] = [0.0; 3];
        let [mut flip, mut shifted_flip, mut compared] = [0.0; 3];
        for direction in 0..DIRECTIONS {
            let (pose, size) = facing(viewer.stage.bounds(), direction, pixels_tall);
            let mut settings =
                Settings { pose, size, renderer: Renderer::Direct, debug: None, ..*usual };
            let cut = render(viewer, &settings)?;
            settings.view.tau = 0.0;
            let source = render(viewer, &settings)?;
            viewer.draw(&Settings { shift: glam::Vec2::X * 0.5, ..settings }, Effort::Picture)?;

            let seen: Vec<bool> = cut.mask.iter().zip(&source.mask).map(|(a, b)| a | b).collect();
            let error = |picture: &RgbImage| -> f64 {
                let errors = flip::errors(&source.picture, picture).into_iter().zip(&seen);
                errors.filter(|(_, seen)| **seen).map(|(error, _)| f64::from(error)).sum()
            };
            flip += error(&cut.picture);
            shifted_flip += error(&viewer.picture()?);
            compared += seen.iter().filter(|seen| **seen).count() as f64;
            triangles += cut.triangles;
            covered += cut.covered;
            source_covered += source.covered;
            if let Some(folder) = folder.filter(|_| direction == 0) {
                save_png(&cut.picture, &folder.join(format!("{pixels_tall}-cut.png")))?;
                save_png(&source.picture, &folder.join(format!("{pixels_tall}-source.png")))?;
            }
        }
        rows.push(Row {
            pixels_tall,
            selected_triangles: triangles / f64::from(DIRECTIONS),
            covered_pixels: covered / f64::from(DIRECTIONS),
            triangles_per_pixel: triangles / covered,
            coverage_ratio: covered / source_covered,
            flip: flip / compared,
            flip_of_half_pixel_shift: shifted_flip / compared,
        });
    }
    Ok(Comparison {
        adapter: viewer.gpu.adapter.get_info().name,
        tau: usual.view.tau,
        seen,
        heights: rows,
    })
}

/// A level camera that sees the height of the box, at its centre, as `pixels_tall`.
///
/// It stands as far off as a 1080p camera would, but no nearer than three times the box's radius,
/// and the picture is cropped to the box.
fn facing(bounds: Bounds, direction: u32, pixels_tall: u32) -> (Pose, UVec2) {
    let extent = bounds.max - bounds.min;
    // Something flat is measured by a quarter of its length.
    let pixel = extent.y.max(extent.max_element() / 4.0) / f64::from(pixels_tall);
    let distance = (pixel * FOCAL_LENGTH).max(3.0 * bounds.radius());
    // A fifth of a turn shows no flat asset edge on.
    let back = DQuat::from_rotation_y(f64::from(direction) * TAU / 5.0) * DVec3::Z;
    let mut pose =
        Pose { eye: bounds.centre() + back * distance, target: bounds.centre(), fov: 0.0 };
    let slopes = bounds.corners().map(|corner| {
        let seen = pose.axes().transpose() * (corner - pose.eye);
        (seen.truncate() / seen.z).abs()
    });
    let half = slopes.into_iter().fold(glam::DVec2::ZERO, glam::DVec2::max) * distance / pixel;
    let size = (half.ceil().as_uvec2() + 4) * 2;
    pose.fov = 2.0 * (f64::from(size.y) / 2.0 * pixel / distance).atan().to_degrees();
    (pose, size)
}

fn render(viewer: &mut Viewer, settings: &Settings) -> Result<Render> {
    measure::settle_whole(viewer, settings)?;
    let picture = viewer.picture()?;
    let mask = measure::mask(viewer, settings)?;
    let count = |mask: &[bool]| mask.iter().filter(|covered| **covered).count() as f64;
    let (mut covered, mut triangles) =
        (count(&mask), viewer.view.stats().counters.triangles as f64);
    let shifts = (SAMPLED_PIXELS / settings.size.element_product()).clamp(1, MOST_SHIFTS);
    for index in 1..shifts {
        covered += count(&measure::mask(viewer, &Settings { shift: halton(index), ..*settings })?);
        triangles += viewer.view.stats().counters.triangles as f64;
    }
    let shifts = f64::from(shifts);
    Ok(Render { picture, mask, covered: covered / shifts, triangles: triangles / shifts })
}
