//! Moves a figure's points and paint down the slope of its pictures' error.
//!
//! The slope at an edge comes from the two samples beside it (Pidhorskyi et al. 2024, "Rasterized
//! Edge Gradients"), and the steps are Adam's (Kingma and Ba 2015).

use super::Subject;
use super::figure::Figure;
use crate::dag::seen::film::Film;
use crate::dag::seen::model::Model;
use crate::dag::seen::palette::gamma;
use crate::dag::seen::picture::Picture;
use crate::dag::seen::view::{BETWEEN_COUNT, View};
use glam::{Vec3, Vec3A, Vec4, Vec4Swizzles};
use rayon::prelude::*;

/// Enough that the figure cannot suit these alone.
const SIDES: usize = 4 * BETWEEN_COUNT;
const SIDES_A_STEP: usize = 4;
const STEPS: usize = 70;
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
        Self { subject, targets: (0..SIDES).into_par_iter().map(target).collect() }
    }

    pub fn refine(&self, figure: &mut Figure) {
        let (points, corners) = (figure.positions.len(), figure.corners.len());
        // The means of each slope, and of its square.
        let mut means = vec![(Vec3A::ZERO, 0.0); points + 3 * corners];
        let mut fading = [1.0f32; 2];
        for step in 0..STEPS {
            let model = figure.model(self.subject.palette);
            // A stride that shares no factor with their number spreads a step's sides all round.
            let side = |side: usize| &self.targets[(step * SIDES_A_STEP + side) * 27 % SIDES];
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
        let (Subject { palette, block, .. }, view) = (self.subject, target.view);
        let (film, width) = (Film::expose(model, palette, view), view.size[0]);
        let mut samples = Picture { width, pixels: vec![Vec4::ZERO; film.heights.len()] };
        let shown = Vec::from_iter(film.samples().map(|(sample, triangle, place)| {
            let look = film.look(triangle, place, 1.0);
            let [light, by_color, by_roughness, by_metal] = film.light_and_slopes(&look);
            samples.pixels[sample] = light.extend(1.0);
            (sample, triangle, look, [by_color, by_roughness, by_metal])
        }));

        let picture = samples.reduced(block);
        let whole = (picture.sum() - target.sum) / target.sum.max(Vec4::splat(1e-3));
        let pull = |(own, [theirs, least, most]): (&Vec4, &[Vec4; 3])| {
            let own = gamma(*own);
            let error = own - own.clamp(*least, *most) + PLAIN_SHARE * (own - *theirs);
            let per_light = (2.0 * own + 0.1).recip().with_w(COVERAGE_SHARE);
            (error * per_light + WHOLE_SHARE * whole.clamp(-Vec4::ONE, Vec4::ONE))
                / (block * block) as f32
        };
        let pulls = Vec::from_iter(picture.pixels.iter().zip(&target.pixels).map(pull));
        let pull_at =
            |sample: usize| pulls[sample / width / block * picture.width + sample % width / block];

        let (points, corners) = (model.positions.len(), model.wedges.len());
        let mut slopes = vec![Vec3A::ZERO; points + 3 * corners];
        let [right, up, _] = view.rows;
        for (sample, triangle, look, [by_color, by_roughness, by_metal]) in shown {
            let (own, pull, mut by_point) = (samples.pixels[sample], pull_at(sample), Vec3A::ZERO);
            let (before, below) = (sample.wrapping_sub(1), sample.wrapping_sub(width));
            for (next, towards) in
                [(sample + 1, right), (before, -right), (sample + width, up), (below, -up)]
            {
                // The nearer of two samples owns the edge between them.
                if film
                    .heights
                    .get(next)
                    .is_some_and(|&theirs| (theirs, next) < (film.heights[sample], sample))
                {
                    by_point +=
                        towards * (pull + pull_at(next)).dot(own - samples.pixels[next]) / 2.0;
                }
            }
            let (pull, turn) = (Vec3A::from_vec4(pull), film.brighter_normal(&look));
            let by_gloss = Vec3A::new(pull.dot(by_roughness), pull.dot(by_metal), 0.0);
            let by_normal =
                turn.reject_from_normalized(look.normal) * pull.dot(look.color) * look.side;
            for (corner, weight) in
                model.triangles[triangle as usize].into_iter().zip(look.weights.to_array())
            {
                slopes[model.wedges[corner as usize].point as usize] += by_point * weight;
                slopes[points + corner as usize] += pull * by_color * weight;
                slopes[points + corners + corner as usize] += by_normal * weight;
                slopes[points + 2 * corners + corner as usize] += by_gloss * weight;
            }
        }
        slopes
    }
}
