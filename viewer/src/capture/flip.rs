//! A perceptual difference between two pictures: Andersson, Nilsson, Akenine-Möller, Oskarsson,
//! Åström and Fairchild, "FLIP: a difference evaluator for alternating images", 2020.

use std::f32::consts::{PI, SQRT_2};

use glam::{Mat3, Vec2, Vec3};
use image::RgbImage;

/// The paper's default: a 4K monitor 0.7 m wide, seen from 0.7 m.
const PIXELS_PER_DEGREE: f32 = 67.02;
/// Of every filter, in pixels.
const RADIUS: i32 = 10;
const XYZ_FROM_RGB: Mat3 = Mat3::from_cols_array(&[
    0.412_386_6,
    0.212_636_8,
    0.019_330_6,
    0.357_591_5,
    0.715_183,
    0.119_197_2,
    0.180_450_5,
    0.072_180_2,
    0.950_372_6,
]);

/// The error of each pixel, from 0 to 1, in rows.
pub fn errors(reference: &RgbImage, test: &RgbImage) -> Vec<f32> {
    let [reference, test] = [reference, test].map(Perceived::new);
    let largest = color_distance(Vec3::Y, Vec3::Z);
    let error = |pixel: usize| {
        let distance = color_distance(reference.color[pixel], test.color[pixel]) / largest;
        // The lower 40% of distances take 95% of the range.
        let color = (distance / 0.4 * 0.95).min(0.95 + (distance - 0.4) / 0.6 * 0.05);
        let feature = (reference.features[pixel] - test.features[pixel]).abs().max_element();
        color.powf(1.0 - (feature / SQRT_2).sqrt())
    };
    (0..reference.color.len()).map(error).collect()
}

struct Perceived {
    /// Linear RGB, blurred as the eye's contrast sensitivity blurs it.
    color: Vec<Vec3>,
    /// The strength of edges and of points.
    features: Vec<Vec2>,
}

impl Perceived {
    fn new(picture: &RgbImage) -> Self {
        let width = picture.width() as usize;
        let white = XYZ_FROM_RGB * Vec3::ONE;
        let xyz = |pixel: &image::Rgb<u8>| XYZ_FROM_RGB * Vec3::from(pixel.0.map(linear)) / white;
        // The paper's opponent space, less scales and an offset that filtering leaves alone.
        let channel = |weights: Vec3| -> Vec<f32> {
            picture.pixels().map(|pixel| xyz(pixel).dot(weights)).collect()
        };
        let luminance = channel(Vec3::Y);
        let [light, red, blue] = [
            blur(&luminance, width, &[(1.0, 0.0047)]),
            blur(&channel(Vec3::X - Vec3::Y), width, &[(1.0, 0.0053)]),
            blur(&channel(Vec3::Y - Vec3::Z), width, &[(34.1, 0.04), (13.5, 0.025)]),
        ];
        let rgb_from_xyz = XYZ_FROM_RGB.inverse();
        let color = |at: usize| {
            let xyz = Vec3::new(light[at] + red[at], light[at], light[at] - blue[at]) * white;
            (rgb_from_xyz * xyz).clamp(Vec3::ZERO, Vec3::ONE)
        };

        let deviation = 0.5 * 0.082 * PIXELS_PER_DEGREE;
        let bell = |x: f32| (-(x / deviation).powi(2) / 2.0).exp();
        let smooth = balanced(bell);
        let strength = |detector: Vec<f32>| -> Vec<f32> {
            let across = convolve(&luminance, width, &detector, &smooth);
            let down = convolve(&luminance, width, &smooth, &detector);
            across.into_iter().zip(down).map(|(x, y)| x.hypot(y)).collect()
        };
        let edges = strength(balanced(|x| -x * bell(x)));
        let points = strength(balanced(|x| ((x / deviation).powi(2) - 1.0) * bell(x)));
        Self {
            color: (0..luminance.len()).map(color).collect(),
            features: edges.into_iter().zip(points).map(Vec2::from).collect(),
        }
    }
}

fn linear(byte: u8) -> f32 {
    let value = f32::from(byte) / 255.0;
    if value > 0.04045 { ((value + 0.055) / 1.055).powf(2.4) } else { value / 12.92 }
}

/// The HyAB distance of two linear colours in L*a*b* with Hunt's adjustment, compressed.
fn color_distance(first: Vec3, second: Vec3) -> f32 {
    let [first, second] = [first, second].map(|rgb| {
        let xyz = XYZ_FROM_RGB * rgb / (XYZ_FROM_RGB * Vec3::ONE);
        let f = xyz.map(|t| if t > 0.008_856 { t.cbrt() } else { 7.787_037 * t + 4.0 / 29.0 });
        let lightness = 116.0 * f.y - 16.0;
        (Vec2::new(5.0 * (f.x - f.y), 2.0 * (f.y - f.z)) * lightness).extend(lightness)
    });
    ((first.z - second.z).abs() + first.truncate().distance(second.truncate())).powf(0.7)
}

/// A filter whose positive weights sum to 1, and whose negative ones to -1.
fn balanced(weight: impl Fn(f32) -> f32) -> Vec<f32> {
    let weights: Vec<f32> = (-RADIUS..=RADIUS).map(|x| weight(x as f32)).collect();
    let total = |like: f32| weights.iter().filter(|w| (**w > 0.0) == (like > 0.0)).sum::<f32>();
    weights.iter().map(|&weight| weight / total(weight).abs().max(f32::MIN_POSITIVE)).collect()
}

/// Filters by a sum of Gaussians, each given by the paper's (a, b).
fn blur(values: &[f32], width: usize, terms: &[(f32, f32)]) -> Vec<f32> {
    let volume = |&(a, b): &(f32, f32)| a * b.sqrt();
    let total: f32 = terms.iter().map(volume).sum();
    let mut sum = vec![0.0; values.len()];
    for term in terms {
        let filter = balanced(|x| (-(PI * x / PIXELS_PER_DEGREE).powi(2) / term.1).exp());
        for (sum, value) in sum.iter_mut().zip(convolve(values, width, &filter, &filter)) {
            *sum += value * volume(term) / total;
        }
    }
    sum
}

fn convolve(values: &[f32], width: usize, across: &[f32], down: &[f32]) -> Vec<f32> {
    // Each pass filters the rows and writes them as columns.
    let pass = |values: &[f32], width: usize, filter: &[f32]| -> Vec<f32> {
        let filtered = |x: usize, row: &[f32]| {
            let tap =
                |offset: usize| row[(x + offset).saturating_sub(RADIUS as usize).min(width - 1)];
            filter.iter().enumerate().map(|(offset, weight)| weight * tap(offset)).sum()
        };
        (0..width).flat_map(|x| values.chunks(width).map(move |row| filtered(x, row))).collect()
    };
    pass(&pass(values, width, across), values.len() / width, down)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_error_is_that_of_the_authors_implementation() {
        let picture = |period: u32| {
            RgbImage::from_fn(48, 32, |x, y| {
                [(x / period % 2 * 200) as u8, (y * 7) as u8, (x * period) as u8].into()
            })
        };
        let mean = |errors: Vec<f32>| errors.iter().sum::<f32>() / errors.len() as f32;
        assert_eq!(mean(errors(&picture(4), &picture(4))), 0.0);
        // From flip-evaluator on the same two pictures.
        let error = mean(errors(&picture(4), &picture(5)));
        assert!((error - 0.5064).abs() < 0.002, "{error}");
    }
}
