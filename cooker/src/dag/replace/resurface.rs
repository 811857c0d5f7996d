//! Wraps a group's pieces in one skin, which joins those that touch or nearly do and leaves out
//! what cannot be seen from outside. The skin comes from meshoptimizer's voxel remesher.

use super::{Draft, Judge};
use crate::dag::intern::Interner;
use crate::dag::leaves::unit_tangent;
use crate::dag::patch::{Patch, Wedge, lattice_point};
use crate::dag::simplify::{self, Query, Task};
use crate::dag::triangle::Frame;
use glam::{Vec3, Vec3A};
use meshopt::RemeshOptions;

/// The skin has about this many triangles for each of the group's, before it is simplified.
const TRIANGLES_PER_TRIANGLE: f32 = 1.5;
/// Skins have few triangles for their detail, so one that joins them needs more.
const TRIANGLES_PER_SKIN_TRIANGLE: f32 = 4.0;
/// A skin with this many times as many wraps each piece by itself.
const MOST_OVERSHOOT: f32 = 2.0;
/// A convex surface has 4. With this much, half of it is hidden, and a skin is worth a try even if
/// another draft looks right.
const LEAST_AREA_PER_OUTLINE: f32 = 8.0;
/// Voxels along the longest side.
const RESOLUTIONS: std::ops::RangeInclusive<u32> = 4..=96;
/// The skin lies about this many voxels from what it wraps.
const ERROR_PER_VOXEL: f32 = 0.5;
/// It is simplified no further than this.
const MOST_ERROR_PER_VOXEL: f32 = 2.0;
/// Points of the skin stay in place within this many voxels of another group.
const SEAM_PER_VOXEL: f32 = 0.4;
/// A triangle of the group lends its normal to the skin if it faces within this cosine of it.
const LEAST_AGREEMENT: f32 = 0.3;

/// `None` if pieces that go on in other groups, or that have holes in a mask, are most of it.
pub(super) fn draft(judge: &Judge, best: Option<&Draft>) -> Option<Draft> {
    let (group, level) = (judge.group, judge.level);
    let area: f32 = judge.pieces.areas.iter().sum();
    let hides_much = area > LEAST_AREA_PER_OUTLINE * judge.portrait().mean_coverage();
    if !(group.has_skins || hides_much || best.is_none_or(|best| best.verdict.error > 0.0)) {
        return None;
    }
    let patch = &group.patch;
    let mut stays = judge.pieces.anchored.clone();
    for triangle in 0..patch.triangles.len() {
        let is_masked = level.palette.finish(patch.material_of(triangle)).has_holes;
        stays[judge.pieces.of_triangle(patch, triangle)] |= is_masked;
    }
    let (kept, wrapped): (Vec<usize>, Vec<usize>) =
        (0..patch.triangles.len()).partition(|&t| stays[judge.pieces.of_triangle(patch, t)]);
    // One surface has nothing to be joined to.
    if wrapped.len() < 2 * kept.len() || stays.len() == 1 {
        return None;
    }
    let part = |triangles: &[usize]| Patch {
        triangles: triangles.iter().map(|&triangle| patch.triangles[triangle]).collect(),
        ..patch.clone()
    };
    let (mut joined, wrapped) = (part(&kept), part(&wrapped));
    let (skin, voxel) = wrap(&wrapped, judge)?;
    dress(&skin, voxel, &wrapped, &mut joined, judge);
    joined.triangles.first()?;

    let mut locked = group.locked.clone();
    let skin_points = joined.points[locked.len()..].iter();
    locked
        .extend(skin_points.map(|&point| judge.neighbours.are_near(point, SEAM_PER_VOXEL * voxel)));
    let samples = joined.vertex_samples(group.origin, &locked);
    let error = ERROR_PER_VOXEL * voxel;
    let task = Task {
        patch: &joined,
        locked: &locked,
        free_error: error,
        most_error: MOST_ERROR_PER_VOXEL * voxel,
        ..group.task(&samples, level)
    };
    let mut simplified = simplify::simplify(&task);
    simplified.shape_error = glam::Vec2::new(simplified.shape_error, error).length();
    Some(Draft { is_skin: true, ..judge.draft(simplified)? })
}

/// The group's locks, and where it has skins, their points that touch other groups. A skin only
/// abuts its neighbour, so a gap would open if either drew back before the two are joined.
pub(super) fn locks(judge: &Judge) -> Vec<bool> {
    let group = judge.group;
    let touches = |&point| {
        group.has_skins && judge.neighbours.are_near(point, group.inherited.deviation / 4.0)
    };
    group
        .patch
        .points
        .iter()
        .zip(&group.locked)
        .map(|(point, &locked)| locked || touches(point))
        .collect()
}

/// The corners of the skin's triangles, and the side of a voxel. `None` if the pieces lie too far
/// apart to be joined.
fn wrap(patch: &Patch, judge: &Judge) -> Option<(Vec<[Vec3A; 3]>, f32)> {
    let corners = patch.corners_from(judge.group.origin);
    let corners = corners.as_flattened();
    let (min, max) =
        corners.iter().fold((Vec3A::MAX, Vec3A::MIN), |(a, b), &p| (a.min(p), b.max(p)));
    // By Cauchy's formula a convex surface has four times its mean outline; a voxel gives it two triangles.
    let each =
        if judge.group.has_skins { TRIANGLES_PER_SKIN_TRIANGLE } else { TRIANGLES_PER_TRIANGLE };
    let triangles = each * patch.triangles.len() as f32;
    let wanted = (8.0 * judge.portrait().mean_coverage() / triangles).sqrt();
    let extent = (max - min).max_element();
    // The remesher leaves one voxel empty at each end.
    let resolution = ((extent / wanted) as u32).saturating_add(2);
    let resolution = resolution.clamp(*RESOLUTIONS.start(), *RESOLUTIONS.end());

    let positions: Vec<[f32; 3]> = corners.iter().map(|corner| corner.to_array()).collect();
    let indices: Vec<u32> = (0..positions.len() as u32).collect();
    let skin = meshopt::remesh_decoder(&indices, &positions, resolution, RemeshOptions::Solve);
    let skin = skin.as_chunks().0.iter().map(|corners: &[[f32; 3]; 3]| corners.map(Vec3A::from));
    let skin: Vec<_> = skin.collect();
    let is_lean = skin.len() as f32 <= MOST_OVERSHOOT * triangles;
    is_lean.then_some((skin, extent / (resolution - 2) as f32))
}

/// Adds the skin to `joined`. Each triangle takes its looks from the one that lies just under it.
fn dress(skin: &[[Vec3A; 3]], voxel: f32, wrapped: &Patch, joined: &mut Patch, judge: &Judge) {
    let origin = judge.group.origin;
    let normal_of = |[a, b, c]: [Vec3A; 3]| (b - a).cross(c - a).normalize_or_zero();
    let (under, mut query) = (wrapped.corners_from(origin), Query::new());
    for &corners in skin {
        query.push(corners.iter().sum::<Vec3A>() / 3.0 + normal_of(corners) * (voxel / 2.0));
    }
    query.farthest_from(&under);

    let (first_point, first_wedge) = (joined.points.len() as u32, joined.wedges.len() as u32);
    let (mut points, mut wedges) = (Interner::new(3 * skin.len()), Interner::new(3 * skin.len()));
    for (index, &corners) in skin.iter().enumerate() {
        let source = query.nearest(index);
        let (frame, outward) = (Frame::new(under[source]), normal_of(corners));
        let theirs = wrapped.triangles[source].map(|wedge| &wrapped.wedges[wedge as usize]);
        let wedge_at = |corner: Vec3A| {
            let wedge = Wedge::blend(theirs, frame.nearest_weights(corner), judge.level.attributes);
            let agrees = outward.dot(wedge.normal.into()) >= LEAST_AGREEMENT;
            let normal =
                if agrees { wedge.normal } else { Vec3::from(outward).normalize_or(Vec3::Y) };
            let has_tangents = judge.level.attributes.tangents;
            let tangent = if has_tangents {
                unit_tangent(wedge.tangent.into(), normal)
            } else {
                wedge.tangent
            };
            let point = first_point + points.insert(lattice_point(origin, corner)).0;
            first_wedge + wedges.insert(Wedge { point, normal, tangent, ..wedge }).0
        };
        joined.triangles.push(corners.map(wedge_at));
    }
    joined.points.append(&mut points.keys);
    joined.wedges.append(&mut wedges.keys);
}
