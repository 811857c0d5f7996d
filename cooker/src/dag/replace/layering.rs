//! Moves collapsed triangles back to their own side of the fences between layers.

use super::Judge;
use crate::box_tree::{Aabb, BoxTree};
use crate::dag::fences::Fence;
use crate::dag::patch::{box_around, lattice_point};
use crate::dag::simplify::Simplified;
use crate::dag::triangle::Frame;
use glam::{IVec3, Vec3A};

/// More fences than this for each triangle say nothing new.
const FENCES_PER_TRIANGLE: usize = 5;
/// A triangle clears a fence that it had passed by this share of the error, since the surface
/// between the fences is not known.
const CLEARANCE_PER_ERROR: f32 = 0.15;
/// No point moves farther than this many times the error.
const MOST_SHIFT_PER_ERROR: f32 = 1.5;
/// A fence belongs to a triangle that faces within this cosine of its surface.
const LEAST_AGREEMENT: f32 = 0.5;
const ROUNDS: usize = 3;

/// A fence, and the place on a triangle that lies over it.
struct Contact {
    fence: Fence<Vec3A>,
    points: [usize; 3],
    weights: [f32; 3],
}

pub(super) fn keep_apart(simplified: &mut Simplified, judge: &Judge) {
    if judge.level.fences.is_empty() {
        return;
    }
    let error = simplified.shape_error.max(judge.group.inherited.deviation);
    let (locked, patch) = (&judge.group.locked, &simplified.patch);
    let start = patch.positions_from(judge.group.origin);
    let contacts = contacts(simplified, &start, error, judge);
    let mut shifts = vec![Vec3A::ZERO; start.len()];
    for Contact { fence, points, weights } in (0..ROUNDS).flat_map(|_| &contacts) {
        let place: Vec3A =
            (0..3).map(|k| (start[points[k]] + shifts[points[k]]) * weights[k]).sum();
        let depth = (fence.point - place).dot(fence.away);
        // The least move that clears it. A point goes some way even if it has little weight there.
        let share = |k: usize| if locked[points[k]] { 0.0 } else { weights[k] + 0.25 };
        let effect: f32 = (0..3).map(|k| share(k) * weights[k]).sum();
        // A lattice step is the least that keeps two surfaces apart.
        if depth > -0.5 && effect > 0.05 {
            let push = fence.away * ((depth + (CLEARANCE_PER_ERROR * error).max(1.0)) / effect);
            for k in 0..3 {
                let shift = &mut shifts[points[k]];
                *shift = (*shift + push * share(k)).clamp_length_max(MOST_SHIFT_PER_ERROR * error);
            }
        }
    }
    for (point, &shift) in simplified.patch.points.iter_mut().zip(&shifts) {
        *point = lattice_point(*point, shift);
    }
    let farthest = shifts.iter().map(|shift| shift.length()).fold(0.0, f32::max);
    simplified.shape_error += farthest / 2.0;
}

/// The fences that lie within `error` of the patch.
fn contacts(
    simplified: &Simplified,
    positions: &[Vec3A],
    error: f32,
    judge: &Judge,
) -> Vec<Contact> {
    let (patch, reach) = (&simplified.patch, 1.5 * error);
    let (min, max) = box_around(patch.points.iter().copied());
    let fences =
        judge.level.fences.within(&Aabb::around([min, max].map(|c| c.as_dvec3()), reach.into()));
    if fences.is_empty() {
        return Vec::new();
    }
    let corners = patch.corners_from(judge.group.origin);
    let boxes = corners.iter().map(|own| Aabb::around(own.map(|c| c.as_dvec3()), reach.into()));
    let tree = BoxTree::new(boxes.zip(0..).collect());
    let frames: Vec<Frame> = corners.into_iter().map(Frame::new).collect();

    let contact = |&Fence { point, away, facing, material }: &Fence<IVec3>| {
        let point = (point - judge.group.origin).as_vec3a();
        let mut nearest = (reach * reach, None);
        tree.search(&Aabb::around([point.as_dvec3()], 0.0), |triangle| {
            let agreement = frames[triangle].normal.dot(facing);
            // Cleaning may have turned a two-sided face over.
            let is_two_sided = judge.level.palette.finish(material).is_two_sided;
            let agrees =
                agreement > LEAST_AGREEMENT || is_two_sided && agreement < -LEAST_AGREEMENT;
            if agrees && patch.material_of(triangle) == material {
                let squared = frames[triangle].distance_squared(point);
                if squared < nearest.0 {
                    nearest = (squared, Some(triangle));
                }
            }
        });
        let triangle = nearest.1?;
        let points = patch.points_of(triangle).map(|point| point as usize);
        let weights = frames[triangle].nearest_weights(point);
        // A fence beside the patch is a neighbour's.
        let offset = point - (0..3).map(|k| positions[points[k]] * weights[k]).sum::<Vec3A>();
        let is_over_it = offset.dot(away).abs() + 1.0 >= LEAST_AGREEMENT * offset.length();
        is_over_it.then_some(Contact {
            fence: Fence { point, away, facing, material },
            points,
            weights,
        })
    };
    // An odd stride, since fences come in pairs.
    let stride = (fences.len() / (FENCES_PER_TRIANGLE * frames.len()).max(1)) | 1;
    fences.iter().step_by(stride).filter_map(contact).collect()
}
