//! Loose triangles for the points that no skin covers: leaves, needles and wires.

use super::figure::{Corner, Figure};
use super::paint::Paint;
use super::survey::Survey;
use crate::dag::seen::palette::gamma;
use glam::{Mat3A, Vec3A};

/// The points of one fleck lie within this many pixels.
const MOST_REACH: f32 = 5.0;
/// Black and white count as this many pixels apart.
const PIXELS_PER_COLOR: f32 = 5.0;
/// Points that cover less than this share of a pixel get no fleck of their own.
const LEAST_PIXELS: f32 = 0.03;

/// A triangle of a figure, with three points of its own.
pub(super) struct Fleck {
    pub triangle: usize,
    /// How many samples of the survey show what it stands for.
    pub samples: usize,
}

/// Adds about `density` flecks for each pixel that the surfels cover.
pub(super) fn add(
    figure: &mut Figure,
    mut surfels: Vec<u32>,
    density: f32,
    survey: &Survey,
    material: u32,
) -> Vec<Fleck> {
    let (mut flecks, mut pending) = (Vec::new(), vec![&mut surfels[..]]);
    while let Some(lot) = pending.pop() {
        let pixels = lot.len() as f32 * survey.pixels_per_surfel;
        let place = |surfel: &u32| {
            let surfel = &survey.surfels[*surfel as usize];
            let shown = gamma(surfel.paint.color.extend(1.0));
            surfel.position.extend(PIXELS_PER_COLOR * shown.truncate().element_sum() / 3.0)
        };
        let Some(first) = lot.first().map(place) else { continue };
        let (min, max) =
            lot.iter().map(place).fold((first, first), |(a, b), p| (a.min(p), b.max(p)));
        let (count, is_wide) = ((pixels * density).round(), (max - min).max_element() > MOST_REACH);
        if count > 1.0 || (is_wide && pixels > 2.0 * LEAST_PIXELS) {
            let (axis, count) = ((max - min).max_position(), count.max(2.0) as usize);
            let middle = lot.len() * (count / 2) / count;
            lot.select_nth_unstable_by(middle, |a, b| {
                place(a)[axis].total_cmp(&place(b)[axis]).then(a.cmp(b))
            });
            pending.extend(<[_; 2]>::from(lot.split_at_mut(middle)));
        } else if !is_wide {
            lot.sort_unstable();
            flecks.push(Fleck { triangle: figure.triangles.len(), samples: lot.len() });
            add_one(figure, lot, survey, material);
        }
    }
    flecks
}

/// It faces as one of its points does, lies along their greatest spread, and covers what they do.
fn add_one(figure: &mut Figure, lot: &[u32], survey: &Survey, material: u32) {
    let points = || lot.iter().map(|&surfel| &survey.surfels[surfel as usize]);
    let count = lot.len() as f32;
    let middle = points().map(|point| Vec3A::from(point.position)).sum::<Vec3A>() / count;
    let outer =
        |offset: Vec3A| Mat3A::from_cols(offset * offset.x, offset * offset.y, offset * offset.z);
    let spread = points().map(|it| outer(Vec3A::from(it.position) - middle)).sum::<Mat3A>() / count;

    let chosen = lot[figure.triangles.len() * 7919 % lot.len()];
    let normal = Vec3A::from(survey.surfels[chosen as usize].facing);
    let (u, v) = normal.any_orthonormal_pair();
    let mut along = (u + 0.7 * v).normalize();
    for _ in 0..6 {
        along = (spread * along).reject_from_normalized(normal).normalize_or(along);
    }
    // From a usual side a triangle shows half its area. Its variance along its height is an
    // eighteenth of that height's square.
    let area = 2.0 * count * survey.pixels_per_surfel;
    let height = (18.0 * along.dot(spread * along)).max(3f32.sqrt() * area).sqrt();
    let (tip, side) = (along * height / 3.0, normal.cross(along) * area / height);

    let paint = points().fold(Paint::default(), |sum, point| sum + point.paint) * count.recip();
    let paint = Paint { normal: normal.into(), ..paint };
    let first = figure.corners.len() as u32;
    for offset in [2.0 * tip, side - tip, -side - tip] {
        figure.corners.push(Corner { point: figure.positions.len() as u32, material, paint });
        figure.positions.push(middle + offset);
    }
    figure.triangles.push([first, first + 1, first + 2]);
}
