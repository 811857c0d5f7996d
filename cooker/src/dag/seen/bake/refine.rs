//! Moves a figure's points and paint down the slope of its pictures' error.
//!
//! The slope at an edge comes from the two samples beside it (Pidhorskyi et al. 2024, "Rasterized
//! Edge Gradients"), and the steps are Adam's (Kingma and Ba 2015).

use super::Subject;
use super::figure::Figure;
use super::spots::Spots;
use crate::dag::seen::film::Film;
use crate::dag::seen::model::Model;
use crate::dag::seen::palette::gamma;
use crate::dag::seen::view::{BETWEEN_COUNT, View};
use crate::dag::vectors::with_wide_instructions;
use glam::{Vec3, Vec3A, Vec4, Vec4Swizzles};
use rayon::prelude::*;

/// Enough that the figure cannot suit these alone.
const SIDES: usize = 4 * BETWEEN_COUNT;
/// With more triangles for each sample, drawing the source would take longer than all the steps. So it
/// is drawn from half the sides.
const DENSE_SOURCE: usize = 8;
const SIDES_A_STEP: usize = 4;
const STEPS: usize = 70;
/// These bring most of the gain.
const TRIAL_STEPS: usize = 16;
/// The first step of a point in pixels, of a colour as a display shows it, of a normal and of gloss.
const STRIDES: [f32; 4] = [0.12, 0.02, 0.06, 0.02];
/// A slope below this moves things less than a stride, so what is right stays still.
const LEAST_SLOPE: f32 = 5e-4;
/// A difference counts this much beside one that leaves the range of the source's nearby pixels.
const PLAIN_SHARE: f32 = 0.1;
/// How much coverage counts beside a colour, and a whole picture's change beside one pixel's.
const COVERAGE_SHARE: f32 = 0.3;
const WHOLE_SHARE: f32 = 0.1;

/// The source from one side.
struct Target {
    view: View,
    sum: Vec4,
    /// For each pixel as a display shows it: its own value, and the least and most around it.
    pixels: Vec<[Vec4; 3]>,
}

pub(super) struct Refiner<'a> {
    subject: Subject<'a>,
    targets: Vec<Target>,
}

impl<'a> Refiner<'a> {
    pub fn new(subject: Subject<'a>) -> Self {
        let target = |side: usize| {
            let view = subject.framed(View::between_sides(side));
            let picture = subject.picture(view);
            let pixel = |pixel: usize| {
                let [least, most] = picture.range_around(pixel);
                [picture.pixels[pixel], least, most].map(gamma)
            };
            Target {
                view,
                sum: picture.sum(),
                pixels: (0..picture.pixels.len()).map(pixel).collect(),
            }
        };
        let samples: usize = subject.framed(View::between_sides(0)).size.iter().product();
        let is_dense = subject.model.triangles.len() > DENSE_SOURCE * samples;
        let sides = if is_dense { SIDES / 2 } else { SIDES };
        Self { subject, targets: (0..sides).into_par_iter().map(target).collect() }
    }

    /// It stops early if the figure, once most of its gain is made, `is_hopeless`.
    pub fn refine(&self, figure: &mut Figure, mut is_hopeless: impl FnMut(&Model) -> bool) {
        let (points, corners) = (figure.positions.len(), figure.corners.len());
        // The means of each slope, and of its square.
        let mut means = vec![(Vec3A::ZERO, 0.0); points + 3 * corners];
        let mut fading = [1.0f32; 2];
        for step in 0..STEPS {
            let model = figure.model(self.subject.palette);
            if step == TRIAL_STEPS && is_hopeless(&model) {
                return;
            }
            // A stride that shares no factor with their number spreads a step's sides all round.
            let side =
                |side: usize| &self.targets[(step * SIDES_A_STEP + side) * 27 % self.targets.len()];
            let slopes: Vec<_> =
                (0..SIDES_A_STEP).into_par_iter().map(|it| self.slopes(&model, side(it))).collect();
            fading = [0.8 * fading[0], 0.97 * fading[1]];
            let pace = (2.0 * (1.0 - step as f32 / STEPS as f32)).min(1.0);
            for (index, (mean, square)) in means.iter_mut().enumerate() {
                let slope: Vec3A = slopes.iter().map(|slopes| slopes[index]).sum();
                (*mean, *square) =
                    (slope.lerp(*mean, 0.8), 0.97 * *square + 0.03 * slope.length_squared());
                let down = *mean * pace
                    / (1.0 - fading[0])
                    / -((*square / (1.0 - fading[1])).sqrt() + LEAST_SLOPE);
                let Some(rest) = index.checked_sub(points) else {
                    figure.positions[index] += down * STRIDES[0];
                    continue;
                };
                let paint = &mut figure.corners[rest % corners].paint;
                let down = Vec3::from(down) * STRIDES[1 + rest / corners];
                match rest / corners {
                    0 => {
                        let shown = (gamma(paint.color.extend(1.0)).xyz() + down)
                            .clamp(Vec3::ZERO, Vec3::ONE);
                        paint.color = shown * shown;
                    }
                    1 => paint.normal = paint.normal.normalize_or_zero() + down,
                    _ => paint.gloss += down.extend(0.0),
                }
            }
        }
    }

    /// How the error grows with each point, then with each corner's colour, normal and gloss in turn.
    fn slopes(&self, model: &Model, target: &Target) -> Vec<Vec3A> {
        let Subject { palette, block, .. } = self.subject;
        let film = Film::expose(model, palette, target.view);
        let (spots, share) = (Spots::of(&film, block), ((block * block) as f32).recip());
        let mut pixels = vec![Vec4::ZERO; target.pixels.len()];
        let mut lights = vec![Vec4::ZERO; spots.all.len()];
        let mut shaded = Vec::with_capacity(spots.all.len());
        with_wide_instructions(
            #[inline(always)]
            || {
                for (spot, own) in spots.all.iter().zip(&mut lights).skip(1) {
                    let look = film.look(spot.triangle, spot.middle(), spot.samples);
                    let [light, by_color, by_roughness, by_metal] = film.light_and_slopes(&look);
                    *own = light.extend(1.0);
                    pixels[spot.pixel as usize] += *own * spot.samples * share;
                    let turn = film.brighter_normal(&look).reject_from_normalized(look.normal);
                    let by_paint = [by_color, look.color, by_roughness, by_metal];
                    shaded.push((look.weights * spot.samples, turn * look.side, by_paint));
                }
            },
        );
        let pulls = target.pulls(&pixels, share);
        let shifts = edge_slopes(&film, &spots, &lights, &pulls);

        let (points, corners) = (model.positions.len(), model.wedges.len());
        let mut slopes = vec![Vec3A::ZERO; points + 3 * corners];
        let [right, up, _] = target.view.rows;
        for ((spot, [by_right, by_up]), (weights, turn, by_paint)) in
            spots.all.iter().zip(shifts).skip(1).zip(shaded)
        {
            let [by_color, color, by_roughness, by_metal] = by_paint;
            let pull = Vec3A::from_vec4(pulls[spot.pixel as usize]);
            let by_gloss = Vec3A::new(pull.dot(by_roughness), pull.dot(by_metal), 0.0);
            let (by_color, by_normal) = (pull * by_color, turn * pull.dot(color));
            for (k, &corner) in model.triangles[spot.triangle as usize].iter().enumerate() {
                let corner = corner as usize;
                slopes[model.wedges[corner].point as usize] += right * by_right[k] + up * by_up[k];
                slopes[points + corner] += by_color * weights[k];
                slopes[points + corners + corner] += by_normal * weights[k];
                slopes[points + 2 * corners + corner] += by_gloss * weights[k];
            }
        }
        slopes
    }
}

impl Target {
    /// For each pixel of a picture, how its error grows with a sample that has a `share` of it.
    fn pulls(&self, pixels: &[Vec4], share: f32) -> Vec<Vec4> {
        let whole = (pixels.iter().sum::<Vec4>() - self.sum) / self.sum.max(Vec4::splat(1e-3));
        let whole = WHOLE_SHARE * whole.clamp(-Vec4::ONE, Vec4::ONE);
        let pull = |(own, [theirs, least, most]): (&Vec4, &[Vec4; 3])| {
            let own = gamma(*own);
            let error = own - own.clamp(*least, *most) + PLAIN_SHARE * (own - *theirs);
            let per_light = (2.0 * own + 0.1).recip().with_w(COVERAGE_SHARE);
            (error * per_light + whole) * share
        };
        pixels.iter().zip(&self.pixels).map(pull).collect()
    }
}

/// For each spot, how the error grows as each of its triangle's corners moves right, and up.
fn edge_slopes(film: &Film, spots: &Spots, lights: &[Vec4], pulls: &[Vec4]) -> Vec<[Vec3A; 2]> {
    let mut slopes = vec![[Vec3A::ZERO; 2]; spots.all.len()];
    let (width, heights) = (film.view.size[0], &film.heights[..]);
    for &(sample, place) in &spots.shown {
        let sample = sample as usize;
        // Only what has strayed through the margin lacks a neighbour.
        if sample < width || sample + width >= heights.len() {
            continue;
        }
        let [spot, pixel] = spots.by_sample[sample].map(|it| it as usize);
        let (own, pull, height) = (lights[spot], pulls[pixel], heights[sample]);
        // The nearer of two samples owns the edge between them.
        let across = |next: usize, is_own: bool| {
            let [spot, pixel] = spots.by_sample[next].map(|it| it as usize);
            (pull + pulls[pixel]) * (own - lights[spot]) * f32::from(is_own)
        };
        let along = |step: usize| {
            let (after, before) = (sample + step, sample - step);
            let slope =
                across(after, heights[after] < height) - across(before, heights[before] <= height);
            slope.element_sum() / 2.0
        };
        let (right, up) = (along(1), along(width));
        if right != 0.0 || up != 0.0 {
            let (weights, _) = film.weights(spots.all[spot].triangle, place);
            let [by_right, by_up] = &mut slopes[spot];
            (*by_right, *by_up) = (*by_right + weights * right, *by_up + weights * up);
        }
    }
    slopes
}
