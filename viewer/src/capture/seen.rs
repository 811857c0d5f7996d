//! What simplification changes in the picture, once that is blurred to the threshold.
//!
//! The cut and the source are both drawn several times as large and averaged down, so that aliasing
//! does not count, and a colour may have moved by a pixel.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use glam::{DVec3, UVec2, Vec3};
use image::RgbImage;
use serde::Serialize;

use super::{measure, save_png};
use crate::camera::Pose;
use crate::render::{Effort, Renderer, Settings, Viewer};

/// From the centre to each eye.
const SIDES: [[f64; 3]; 3] = [[0.15, 0.2, 1.0], [1.0, 0.55, -0.6], [-0.7, 1.0, -0.35]];
const FOV: f64 = 30.0;
const OVERSAMPLING: u32 = 4;
const GAMMA: f32 = 2.2;
/// A difference in one channel that is seen at a glance.
const UNLIKE: f32 = 24.0 / 255.0;
const MOST_WRONG: f64 = 0.01;
const RIGHT_RATIOS: RangeInclusive<f64> = 0.9..=1.1;

#[derive(Serialize)]
pub struct Seen {
    /// Whether every size is.
    right: bool,
    sizes: Vec<Row>,
}

/// Over all sides.
#[derive(Serialize)]
struct Row {
    pixels_across: u32,
    /// Whether the next three are within their limits.
    right: bool,
    /// The share of covered pixels that are unlike all of the source's around them.
    wrong: f64,
    /// Covered area, over the source's.
    coverage: f64,
    /// Linear light, over the source's.
    light: f64,
    triangles_per_pixel: f64,
}

impl fmt::Display for Seen {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let verdict = if self.right { "the picture is kept" } else { "the picture changes" };
        write!(out, "{verdict}\npixels across  wrong  coverage  light  triangles a pixel")?;
        self.sizes.iter().try_for_each(|row| {
            let Row { pixels_across, wrong, coverage, light, triangles_per_pixel, .. } = row;
            write!(out, "\n{pixels_across:13}  {wrong:5.3}  {coverage:8.3}  {light:5.3}  ")?;
            let mark = if row.right { "" } else { "  outside the limits" };
            write!(out, "{triangles_per_pixel:17.2}{mark}")
        })
    }
}

/// `across` are sizes of the bounding sphere in pixels. With `folder`, also saves the pictures there.
pub fn compare(
    viewer: &mut Viewer,
    usual: &Settings,
    across: &[u32],
    folder: Option<&Path>,
) -> Result<Seen> {
    let bounds = viewer.stage.bounds();
    let distance = bounds.radius() / (FOV / 2.0).to_radians().sin();
    let mut sizes = Vec::new();
    for &pixels_across in across {
        let (mut wrong, mut cuts, mut sources) = (0, Totals::default(), Totals::default());
        for (number, side) in SIDES.into_iter().enumerate() {
            let eye = bounds.centre() + DVec3::from(side).normalize() * distance;
            let pose = Pose { eye, target: bounds.centre(), fov: FOV };
            let size = UVec2::splat(pixels_across * OVERSAMPLING);
            let mut draw = |name: &str, tau: f32, totals: &mut Totals| {
                let view = vgeo::ViewSettings { tau: tau * OVERSAMPLING as f32, ..usual.view };
                let settings = Settings {
                    pose,
                    size,
                    view,
                    renderer: Renderer::Direct,
                    debug: None,
                    ..*usual
                };
                let picture = totals.add(viewer, &settings)?;
                if let Some(folder) = folder {
                    save_png(
                        &picture,
                        &folder.join(format!("{pixels_across}-{number}-{name}.png")),
                    )?;
                }
                let blurred = Blurred::new(&picture);
                totals.light += blurred.light;
                anyhow::Ok(blurred)
            };
            let cut = draw("cut", usual.view.tau, &mut cuts)?;
            // One pixel is forgiven, since a thin thing covers only twenty.
            wrong += cut.pixels_unlike(&draw("source", 0.0, &mut sources)?).saturating_sub(1);
        }
        // What is black or unseen in both is the same in both.
        let ratio = |cut: f64, source: f64| if cut == source { 1.0 } else { cut / source };
        let covered = (sources.samples / f64::from(OVERSAMPLING.pow(2))).max(1.0);
        let (coverage, light) =
            (ratio(cuts.samples, sources.samples), ratio(cuts.light, sources.light));
        let (wrong, triangles_per_pixel) = (wrong as f64 / covered, cuts.triangles / covered);
        let right =
            wrong <= MOST_WRONG && [coverage, light].iter().all(|r| RIGHT_RATIOS.contains(r));
        sizes.push(Row { pixels_across, right, wrong, coverage, light, triangles_per_pixel });
    }
    Ok(Seen { right: sizes.iter().all(|row| row.right), sizes })
}

/// Sums over the sides.
#[derive(Default)]
struct Totals {
    /// Covered pixels of the large pictures.
    samples: f64,
    triangles: f64,
    light: f64,
}

impl Totals {
    /// Draws a picture, and counts its samples and triangles.
    fn add(&mut self, viewer: &mut Viewer, settings: &Settings) -> Result<RgbImage> {
        measure::settle_whole(viewer, settings)?;
        viewer.draw(settings, Effort::Picture)?;
        let picture = viewer.picture()?;
        self.samples +=
            measure::mask(viewer, settings)?.into_iter().filter(|&is| is).count() as f64;
        self.triangles += viewer.view.stats().counters.triangles as f64;
        Ok(picture)
    }
}

/// A square picture, averaged down in linear light.
struct Blurred {
    side: usize,
    /// Gamma-encoded again, from 0 to 1.
    colors: Vec<Vec3>,
    /// The sum over pixels and channels.
    light: f64,
}

impl Blurred {
    fn new(picture: &RgbImage) -> Self {
        let side = picture.width() / OVERSAMPLING;
        let shares: [f32; 256] = std::array::from_fn(|byte| {
            (byte as f32 / 255.0).powf(GAMMA) / OVERSAMPLING.pow(2) as f32
        });
        let mut linear = vec![Vec3::ZERO; side.pow(2) as usize];
        for (x, y, pixel) in picture.enumerate_pixels().filter(|pixel| pixel.2.0 != [0; 3]) {
            linear[(y / OVERSAMPLING * side + x / OVERSAMPLING) as usize] +=
                Vec3::from(pixel.0.map(|byte| shares[usize::from(byte)]));
        }
        Self {
            side: side as usize,
            light: linear.iter().map(|light| f64::from(light.element_sum())).sum(),
            colors: linear.iter().map(|light| light.powf(GAMMA.recip())).collect(),
        }
    }

    /// The pixels with a channel well outside the range that `source` has within one pixel.
    fn pixels_unlike(&self, source: &Self) -> usize {
        let around = |at: usize| at.saturating_sub(1)..(at + 2).min(self.side);
        let is_unlike = |&(index, &color): &(usize, &Vec3)| {
            let rows = around(index / self.side).map(|row| &source.colors[row * self.side..]);
            let near = rows.flat_map(|row| &row[around(index % self.side)]);
            let (min, max) = near
                .fold((Vec3::MAX, Vec3::MIN), |(min, max), &near| (min.min(near), max.max(near)));
            (min - color).max(color - max).max_element() > UNLIKE
        };
        self.colors.iter().enumerate().filter(is_unlike).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edge_may_move_by_one_pixel_and_no_more() {
        let edge_at = |pixel: u32| {
            let shade =
                |x: u32, _| image::Rgb([if x < pixel * OVERSAMPLING { 200 } else { 90 }; 3]);
            Blurred::new(&RgbImage::from_fn(8 * OVERSAMPLING, 8 * OVERSAMPLING, shade))
        };
        assert_eq!(
            [3, 4, 5, 6].map(|pixel| edge_at(pixel).pixels_unlike(&edge_at(3))),
            [0, 0, 8, 16]
        );
    }
}
