//! Widens wires and strips that simplification has left too thin, so that a fence keeps its shade.
//!
//! This happens before a group is measured, so its bound stays true.

use super::coverage::Views;
use super::patch::{Patch, Pieces, lattice_point};
use super::triangle::area;
use glam::{IVec3, Vec3A};

/// A piece is a wire once the error is a fair part of its thickness.
const MOST_THICKNESS_PER_ERROR: f32 = 4.0;
/// No vertex moves farther than this many times the error.
const MOST_SHIFT_PER_ERROR: f32 = 2.0;
/// A smaller loss of coverage is not worth a greater error.
const LEAST_LOSS: f32 = 0.015;
/// A wire's area is at least this many times its squared thickness; a ball's is 50 times.
const LEAST_SLENDERNESS: f32 = 150.0;
const ROUNDS: usize = 4;

/// Makes `after` cover as much as `before` did, if the patch is mostly wires.
pub(super) fn restore_coverage(
    before: &Patch,
    after: &mut Patch,
    locked: &[bool],
    origin: IVec3,
    error: f32,
) {
    let area_of = |patch: &Patch| patch.corners_from(origin).into_iter().map(area).sum::<f32>();
    if area_of(after) > (1.0 - LEAST_LOSS) * area_of(before) {
        return;
    }
    let pieces = Pieces::of(before, locked);
    let mut slopes = vec![0.0; pieces.areas.len()];
    for (point, gradient) in area_gradients(before, origin, |_| true).into_iter().enumerate() {
        slopes[pieces.of_point[point] as usize] += gradient.length();
    }
    // Area over its rate of growth is a tube's radius, or half a strip's width.
    let is_wire = |piece: usize| {
        let thickness = pieces.areas[piece] / slopes[piece];
        thickness <= MOST_THICKNESS_PER_ERROR * error
            && pieces.areas[piece] >= LEAST_SLENDERNESS * thickness * thickness
    };
    let wires = || (0..slopes.len()).filter(|&piece| is_wire(piece));
    let wire_area: f32 = wires().map(|piece| pieces.areas[piece]).sum();
    if wire_area < pieces.areas.iter().sum::<f32>() / 2.0 {
        return;
    }

    let on_a_wire = |point: u32| is_wire(pieces.of_point[point as usize] as usize);
    let mut room = MOST_SHIFT_PER_ERROR * error;
    let corners = before.corners_from(origin);
    let views = Views::around(&corners);
    let covered = views.covered_area(&corners, &[]);
    for _ in 0..ROUNDS {
        let corners = after.corners_from(origin);
        let shortfall = covered / views.covered_area(&corners, &[]).max(f32::MIN_POSITIVE) - 1.0;
        let gradients = area_gradients(after, origin, on_a_wire);
        let wanted = shortfall * corners.into_iter().map(area).sum::<f32>();
        let free = || gradients.iter().enumerate().filter(|&(point, _)| !locked[point]);
        let slope: f32 = free().map(|(_, gradient)| gradient.length()).sum();
        let squares: f32 = free().map(|(_, gradient)| gradient.length_squared()).sum();
        if slope <= 0.0 || shortfall.abs() < LEAST_LOSS {
            return;
        }
        // Each vertex moves by its gradient: long edges part, and tips stay where they are.
        let (rate, typical) = (wanted / squares, squares / slope);
        let shift = room.min(rate * typical);
        for (point, gradient) in free() {
            let step = (*gradient * (shift / typical)).clamp_length_max(1.5 * shift.abs());
            after.points[point] = lattice_point(after.points[point], step);
        }
        room -= shift;
    }
}

/// For each point, the gradient of the area of the triangles on chosen points.
fn area_gradients(patch: &Patch, origin: IVec3, chosen: impl Fn(u32) -> bool) -> Vec<Vec3A> {
    let mut gradients = vec![Vec3A::ZERO; patch.points.len()];
    for (triangle, corners) in patch.corners_from(origin).into_iter().enumerate() {
        let points = patch.points_of(triangle);
        if chosen(points[0]) {
            let normal =
                (corners[1] - corners[0]).cross(corners[2] - corners[0]).normalize_or_zero();
            for k in 0..3 {
                gradients[points[k] as usize] +=
                    normal.cross(corners[(k + 2) % 3] - corners[(k + 1) % 3]) / 2.0;
            }
        }
    }
    gradients
}
