//! Draws a figure from the sides of the survey, and brings it nearer to what they showed.

use super::Subject;
use super::figure::Figure;
use super::flecks::Fleck;
use super::paint::Paint;
use super::survey::{Shot, Survey};
use super::voxels::Voxels;
use crate::dag::seen::film::{Film, NOTHING};
use crate::dag::seen::palette::Palette;
use glam::{Vec3, Vec3A};
use rayon::prelude::*;

/// Surfaces that lie within this many pixels of each other along a ray are the same.
const SAME_SURFACE: f32 = 2.5;
/// A triangle goes if the source is missing from this share of its samples.
const MOST_IN_THE_AIR: f32 = 0.75;
/// A voxel gets flecks if the skin misses this share of its points.
const MOST_MISSED: f32 = 0.6;
const SIZING_ROUNDS: usize = 2;
const PAINTING_ROUNDS: usize = 2;
/// A corner's paint holds out against this many samples, so a few cannot spoil it.
const FIRMNESS: f32 = 1.5;

/// What `look` finds in the figure from each side.
fn from_each_side<T: Send>(
    figure: &Figure,
    survey: &Survey,
    palette: &Palette,
    look: impl Fn(&Film, &Shot) -> T + Sync,
) -> Vec<T> {
    let model = figure.model(palette);
    survey
        .shots
        .par_iter()
        .map(|shot| look(&Film::expose(&model, palette, shot.view), shot))
        .collect()
}

/// Drops the triangles that lie where the source has none, as behind a one-sided wall. Returns the
/// surfels that the rest do not stand for.
pub(super) fn lay_skin(figure: &mut Figure, voxels: &Voxels, subject: Subject) -> Vec<u32> {
    let survey = voxels.survey;
    let sides = from_each_side(figure, survey, subject.palette, |film, shot| {
        let rise = |sample: usize| film.heights[sample] - shot.heights[sample];
        let drawn =
            film.samples().map(|(sample, triangle, _)| (triangle, rise(sample) > SAME_SURFACE));
        let seen = shot.surfels.iter().enumerate().filter(|(_, surfel)| **surfel != NOTHING);
        let missed = seen.filter(|&(sample, _)| rise(sample) < -SAME_SURFACE).map(|it| *it.1);
        (Vec::from_iter(drawn), Vec::from_iter(missed))
    });
    let mut balances = vec![0.0; figure.triangles.len()];
    let mut is_missed = vec![false; survey.surfels.len()];
    for (drawn, missed) in sides {
        for (triangle, is_in_the_air) in drawn {
            balances[triangle as usize] += f32::from(is_in_the_air) - MOST_IN_THE_AIR;
        }
        missed.into_iter().for_each(|surfel| is_missed[surfel as usize] = true);
    }
    let mut balances = balances.into_iter();
    figure.triangles.retain(|_| balances.next().is_some_and(|balance| balance <= 1.0));

    let is_bare = |&cell: &glam::IVec3| {
        let own = voxels.surfels(cell);
        let missed = own.iter().filter(|&&surfel| is_missed[surfel as usize]).count();
        !voxels.is_solid(cell) || missed as f32 > MOST_MISSED * own.len() as f32
    };
    voxels.cells().filter(is_bare).flat_map(|cell| voxels.surfels(cell)).copied().collect()
}

/// Flecks hide each other, so each grows until it shows in as many samples as its points did.
pub(super) fn size_flecks(
    figure: &mut Figure,
    flecks: &[Fleck],
    survey: &Survey,
    palette: &Palette,
) {
    for _ in 0..if flecks.is_empty() { 0 } else { SIZING_ROUNDS } {
        let shown = |film: &Film, _: &Shot| Vec::from_iter(film.samples().map(|sample| sample.1));
        let mut counts = vec![0.0; figure.triangles.len()];
        for triangle in from_each_side(figure, survey, palette, shown).into_iter().flatten() {
            counts[triangle as usize] += 1.0;
        }
        for &Fleck { triangle, samples } in flecks {
            let growth = ((samples as f32 + 2.0) / (counts[triangle] + 2.0)).clamp(0.5, 1.8).sqrt();
            let first = figure.corners[figure.triangles[triangle][0] as usize].point as usize;
            let points = &mut figure.positions[first..first + 3];
            let middle = points.iter().sum::<Vec3A>() / 3.0;
            points.iter_mut().for_each(|point| *point = middle.lerp(*point, growth));
        }
    }
}

/// A sample in which both the figure and the source show.
struct Match {
    triangle: u32,
    surfel: u32,
    weights: Vec3,
    /// -1 on the back of a triangle.
    side: f32,
}

/// Gives each corner the paint that the source has where the corner shows.
pub(super) fn paint(figure: &mut Figure, survey: &Survey, subject: Subject) {
    let palette = subject.palette;
    let matches = from_each_side(figure, survey, palette, |film, shot| {
        let shared = film.samples().filter(|&(sample, ..)| shot.surfels[sample] != NOTHING);
        Vec::from_iter(shared.map(|(sample, triangle, place)| {
            let (weights, side) = film.weights(triangle, place);
            Match { triangle, surfel: shot.surfels[sample], weights: weights.into(), side }
        }))
    });
    for _ in 0..PAINTING_ROUNDS {
        let mut lacks = vec![(Paint::default(), FIRMNESS); figure.corners.len()];
        for Match { triangle, surfel, weights, side } in matches.iter().flatten() {
            let corners = figure.triangles[*triangle as usize].map(|corner| corner as usize);
            let mut lack = survey.surfels[*surfel as usize].paint;
            lack.normal *= *side;
            (0..3).for_each(|k| lack = lack + figure.corners[corners[k]].paint * -weights[k]);
            for (corner, weight) in corners.into_iter().zip(weights.to_array()) {
                lacks[corner] = (lacks[corner].0 + lack * weight, lacks[corner].1 + weight);
            }
        }
        for (corner, (lack, weight)) in figure.corners.iter_mut().zip(lacks) {
            corner.paint = corner.paint + lack * weight.recip();
            corner.paint.color = corner.paint.color.clamp(Vec3::ZERO, Vec3::ONE);
        }
    }
    figure.corners.iter_mut().for_each(|it| it.paint.roughen(palette.finish(subject.material)));
}
