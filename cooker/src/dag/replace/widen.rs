//! Widens or narrows the pieces of a reduced patch until it covers as much as the group did.
//!
//! A compact piece is scaled across its length, which keeps how it looks from each side. In any
//! other, each point moves the way that gains most area: a strip's edges part, a tube thickens, and
//! the inside of a flat face stays where it is.

use super::{Draft, Judge};
use crate::dag::patch::{Patch, lattice_point};
use crate::dag::simplify::Simplified;
use crate::dag::triangle::area;
use glam::{Mat3A, Vec3A};

/// How often the areas are corrected by pictures, since pieces that grow also overlap more.
const CALIBRATIONS: usize = 3;
/// Steps of Newton's method towards each piece's area.
const STEPS: usize = 2;
/// A smaller share of coverage or of area is not worth a move.
const NEAR_ENOUGH: f32 = 0.02;
/// A collapsed patch's points move no farther than this many times its error.
const MOST_SHIFT_PER_ERROR: f32 = 1.0;
/// A piece is compact if its area is at least this many times the product of its spreads along and
/// across its length. A flat strip has 12, and one that curls has far less.
const LEAST_COMPACTNESS: f32 = 5.0;

/// Makes good the coverage that a collapsed draft owes, in the pieces whose area has changed.
pub(super) fn draft(collapsed: &Draft, judge: &Judge) -> Option<Draft> {
    let &Draft { shape_error, look_error, shading_error, verdict, .. } = collapsed;
    if verdict.coverage_owed.abs() <= 1.5 * NEAR_ENOUGH {
        return None;
    }
    let (now, before) = (collapsed.patch.area(), judge.pieces.areas.iter().sum::<f32>());
    let factor = (1.0 + verdict.coverage_owed) * now / before;
    let most_shift = MOST_SHIFT_PER_ERROR * shape_error.max(judge.group.inherited.deviation);
    let (patch, shift) = to_cover(&collapsed.patch, &judge.pieces.areas, factor, most_shift, judge);
    let shape_error = glam::Vec2::new(shape_error, shift / 2.0).length();
    judge.draft(Simplified { patch, shape_error, look_error, shading_error })
}

/// Brings the pieces towards `areas`, all scaled alike, at first by `factor`, until the patch covers
/// what the group does. Also returns the farthest that a point moved.
pub(super) fn to_cover(
    patch: &Patch,
    areas: &[f32],
    mut factor: f32,
    most_shift: f32,
    judge: &Judge,
) -> (Patch, f32) {
    let start = patch.positions_from(judge.group.origin);
    let scalings = scalings(patch, &start, judge);
    let (mut widened, mut positions) = (patch.clone(), start.clone());
    for round in 1..=CALIBRATIONS {
        for _ in 0..STEPS {
            step_towards(patch, &mut positions, &scalings, |piece| factor * areas[piece], judge);
            for (position, &start) in positions.iter_mut().zip(&start) {
                *position = start + (*position - start).clamp_length_max(most_shift);
            }
        }
        for (point, (position, start)) in positions.iter().zip(&start).enumerate() {
            widened.points[point] = lattice_point(patch.points[point], position - start);
        }
        let ratio =
            if round < CALIBRATIONS { judge.portrait().coverage_over(&widened) } else { 1.0 };
        if (ratio - 1.0).abs() <= NEAR_ENOUGH {
            break;
        }
        // Overlap makes the coverage grow more slowly than the area.
        factor = (factor * ratio * ratio.sqrt().sqrt()).clamp(0.4, 2.5);
    }
    let shifts = positions.iter().zip(&start).map(|(position, &start)| position.distance(start));
    (widened, shifts.fold(0.0, f32::max))
}

/// For each point of a compact piece, its way outwards. The piece gains as much length as width.
fn scalings(patch: &Patch, positions: &[Vec3A], judge: &Judge) -> Vec<Option<Vec3A>> {
    let triangles = || {
        let corners = |t| patch.points_of(t).map(|point| positions[point as usize]);
        (0..patch.triangles.len()).map(move |t| (judge.pieces.of_triangle(patch, t), corners(t)))
    };
    // Each piece's area, its centre, and its covariance times its area.
    let mut pieces = vec![(0.0, Vec3A::ZERO, Mat3A::ZERO); judge.pieces.areas.len()];
    for (piece, corners @ [a, b, c]) in triangles() {
        let ((total, center, _), area) = (&mut pieces[piece], area(corners).max(1e-3));
        *total += area;
        *center += ((a + b + c) / 3.0 - *center) * (area / *total);
    }
    for (piece, corners @ [a, b, c]) in triangles() {
        let (total, center, spread) = &mut pieces[piece];
        // The middles of the edges integrate a quadratic exactly.
        for offset in [a + b, b + c, c + a].map(|doubled| doubled / 2.0 - *center) {
            let outer = Mat3A::from_cols(offset * offset.x, offset * offset.y, offset * offset.z);
            *spread += outer * (area(corners) / 3.0 / *total);
        }
    }
    let frame = |(&(area, center, spread), &anchored): (&(f32, Vec3A, Mat3A), &bool)| {
        let diagonal = Vec3A::new(spread.x_axis.x, spread.y_axis.y, spread.z_axis.z);
        let first = spread.col(diagonal.max_position());
        let axis =
            (0..3).fold(first, |axis, _| spread * axis.normalize_or_zero()).try_normalize()?;
        let along = axis.dot(spread * axis);
        let (length, width) = (along.sqrt(), (diagonal.element_sum() - along).max(0.0).sqrt());
        (!anchored && area >= LEAST_COMPACTNESS * length * width)
            .then(|| (center, axis, (width / length).min(1.0)))
    };
    let frames: Vec<_> = pieces.iter().zip(&judge.pieces.anchored).map(frame).collect();
    let outwards = |(position, &piece): (&Vec3A, &u32)| {
        let (center, axis, along) = frames[piece as usize]?;
        Some(position - center - axis * (axis.dot(position - center) * (1.0 - along)))
    };
    positions.iter().zip(&judge.pieces.of_point).map(outwards).collect()
}

fn step_towards(
    patch: &Patch,
    positions: &mut [Vec3A],
    scalings: &[Option<Vec3A>],
    wanted: impl Fn(usize) -> f32,
    judge: &Judge,
) {
    // For each point, the gradient of the area, and what its length would be if nothing cancelled.
    let mut gradients = vec![(Vec3A::ZERO, 0.0); positions.len()];
    // For each piece, its area, and how fast that grows as its points move.
    let mut pieces = vec![(0.0, 0.0); judge.pieces.areas.len()];
    for triangle in 0..patch.triangles.len() {
        let points = patch.points_of(triangle).map(|point| point as usize);
        let corners @ [a, b, c] = points.map(|point| positions[point]);
        let normal = (b - a).cross(c - a).normalize_or_zero();
        pieces[judge.pieces.of_point[points[0]] as usize].0 += area(corners);
        for k in (0..3).filter(|&k| !judge.group.locked[points[k]]) {
            let gradient = normal.cross(corners[(k + 2) % 3] - corners[(k + 1) % 3]) / 2.0;
            gradients[points[k]].0 += gradient;
            gradients[points[k]].1 += gradient.length();
        }
    }
    let direction = |point: usize| {
        let (gradient, most) = gradients[point];
        scalings[point].unwrap_or(gradient / f32::max(most, f32::MIN_POSITIVE))
    };
    for (point, &piece) in judge.pieces.of_point.iter().enumerate() {
        pieces[piece as usize].1 += direction(point).dot(gradients[point].0);
    }
    let distance = |(piece, &(area, slope)): (usize, &(f32, f32))| {
        // A piece must not shrink through itself, nor grow in one step past where its slope holds.
        let missing = (wanted(piece) - area).clamp(-0.4 * area, 1.5 * area);
        let is_worth_it = missing.abs() > NEAR_ENOUGH / 2.0 * area && slope > 0.0;
        if is_worth_it { missing / slope } else { 0.0 }
    };
    let distances: Vec<f32> = pieces.iter().enumerate().map(distance).collect();
    for (point, position) in positions.iter_mut().enumerate() {
        *position += direction(point) * distances[judge.pieces.of_point[point] as usize];
    }
}
