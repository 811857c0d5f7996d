//! Reduces a group of loose pieces so that it covers as much as before.
//!
//! Each piece is simplified as far as it keeps its shape. Then pieces are dropped evenly and the
//! survivors grown (Cook, Halstead, Planck and Ryu 2007, "Stochastic Simplification of Aggregate
//! Detail"). Grown pieces overlap differently, so their growth is calibrated on small pictures.

mod pieces;

use super::coverage::Views;
use super::patch::{Patch, Pieces};
use super::replace::{Legacy, Level, Loose, Replacement, Welded, clusters_of};
use super::scatter::Scatter;
use super::simplify::{self, LoosePieces, Query, Task};
use glam::{IVec3, Vec2, Vec3A};
use pieces::{Growth, Thinning};
use vgeo_format::Cluster;

/// Enough for the root mean square to be within a few percent.
const SAMPLES_PER_GROUP: usize = 512;
const CALIBRATION_ROUNDS: usize = 4;
/// The most coverage, as a share, that one level is asked to make up or give back.
const MOST_OWED: f32 = 0.25;
/// Drawn closer than this at one level, groups would leave gaps between them.
const LEAST_SPREAD: f32 = 0.94;
/// Once a collapse would move a piece by this share of the way to its neighbour, it is dropped instead.
const ERROR_PER_SPACING: f32 = 0.5;
/// A change of a piece's outline shows less than a crack would, but it shows.
const VISIBLE_SHARE: f32 = 0.5;

/// A point of the source, and the area that it stands for.
pub(super) type Sample = (IVec3, f32);

/// `None` if the group hardly reduces.
pub(super) fn thin_out(members: &[Loose], locks: &[u128], level: &Level) -> Option<Replacement> {
    let group = Welded::new(members, locks);
    let (origin, target_triangles) = (group.origin, group.target_triangles(level.kept_share));
    let is_masked = |material: u32| level.masked.get(material as usize) == Some(&true);
    let pieces = Pieces::of(&group.patch, &group.locked);
    let spare = spare_triangles(&group.patch, &pieces, is_masked);
    let simplified = spare.iter().any(|&spare| spare > 0).then(|| {
        simplify::simplify(&Task {
            patch: &group.patch,
            origin,
            locked: &group.locked,
            samples: &group.vertex_samples(),
            source_distance: None,
            loose: Some(LoosePieces {
                piece_of_point: &pieces.of_point,
                spare_triangles: &spare,
                moves_vertices: !members.iter().any(|member| is_masked(member.cluster.material)),
                most_error: ERROR_PER_SPACING
                    * Thinning::new(&group.patch, origin, &pieces, is_masked).spacing(),
            }),
            attributes: level.attributes,
            target_triangles,
            inherited_error: 0.0,
        })
    });
    let patch = simplified.as_ref().map_or(&group.patch, |simplified| &simplified.patch);
    let mut thinning = Thinning::new(patch, origin, &pieces, is_masked);
    thinning.drop_down_to(target_triangles);
    let mut thinned = thinning.survivors();
    if !group.is_reduced_by(&thinned) {
        return None;
    }

    let before = group.patch.corners_from(origin);
    let owed = |member: &Loose| member.legacy.coverage_owed * member.cluster.triangles.len() as f32;
    let owed = members.iter().map(owed).sum::<f32>() / before.len() as f32;
    let owed = grow_to_cover(&group, &before, owed, &thinning, &mut thinned, is_masked);

    let clusters = clusters_of(&thinned, level);
    let (from_source, to_finer, mut legacies) = measure(members, &before, &clusters, origin);
    legacies.iter_mut().for_each(|legacy| legacy.coverage_owed = owed);
    let strayed = Vec2::new(group.inherited.strayed, to_finer).length();
    let (shape, look) = simplified.map_or((0.0, 0.0), |s| (s.shape_error, s.look_error));
    let mut errors = group.errors(from_source.max(strayed).max(1.0), look * VISIBLE_SHARE, level);
    // It is the worst of one level, and `strayed` already adds the levels up.
    errors.lod = errors.lod.max(shape * VISIBLE_SHARE);
    errors.strayed = strayed;
    Some(Replacement { clusters: clusters.into_iter().zip(legacies).collect(), errors })
}

/// Grows the survivors to cover what the group did, and the share `owed` more. Returns the share that
/// they still owe, so that the levels' misses do not add up.
///
/// Masked cards must match twice: through their holes, which their size decides, and in outline,
/// which is kept by drawing them together.
fn grow_to_cover(
    group: &Welded,
    before: &[[Vec3A; 3]],
    owed: f32,
    thinning: &Thinning,
    thinned: &mut Patch,
    is_masked: impl Fn(u32) -> bool,
) -> f32 {
    let masks = |patch: &Patch| {
        (0..patch.triangles.len()).map(|t| is_masked(patch.material_of(t))).collect::<Vec<_>>()
    };
    let (views, masked) = (Views::around(before), masks(thinned));
    let covered = |corners: &[[Vec3A; 3]], masked: &[bool]| {
        let through_holes = views.covered_area(corners, masked);
        let outline =
            if masked.contains(&true) { views.covered_area(corners, &[]) } else { through_holes };
        Vec2::new(through_holes, outline).max(Vec2::splat(f32::MIN_POSITIVE))
    };
    let wanted = covered(before, &masks(&group.patch)) * (1.0 + owed);
    let (mut growth, mut ratios) = (Growth { area: 1.0, spread: 1.0 }, Vec2::ONE);
    for _ in 0..CALIBRATION_ROUNDS {
        thinning.grow(growth, group.origin, &mut thinned.points);
        ratios = wanted / covered(&thinned.corners_from(group.origin), &masked);
        if ratios.abs_diff_eq(Vec2::ONE, 0.015) {
            break;
        }
        let spread = (growth.spread * ratios.y / ratios.x).clamp(LEAST_SPREAD, 1.0);
        // Overlap makes the coverage grow more slowly than the area.
        let ratio = (ratios.x * ratios.y * growth.spread / spread).sqrt();
        growth =
            Growth { area: (growth.area * ratio * ratio.sqrt().sqrt()).clamp(0.4, 2.0), spread };
    }
    (ratios.x - 1.0).clamp(-MOST_OWED, MOST_OWED)
}

/// How many triangles each piece can lose: a needle keeps one, a card with a mask two, so that all
/// of its picture stays, and a closed piece four.
fn spare_triangles(patch: &Patch, pieces: &Pieces, is_masked: impl Fn(u32) -> bool) -> Vec<u32> {
    let mut counts = vec![(0u32, 0u32, false); pieces.areas.len()];
    pieces.of_point.iter().for_each(|&piece| counts[piece as usize].1 += 1);
    for triangle in 0..patch.triangles.len() {
        let count = &mut counts[pieces.of_point[patch.points_of(triangle)[0] as usize] as usize];
        count.0 += 1;
        count.2 |= is_masked(patch.material_of(triangle));
    }
    let spare = |(triangles, points, masked): (u32, u32, bool)| {
        // By Euler's formula, only a closed piece has this many triangles for its points.
        let closed = triangles + 4 >= 2 * points;
        triangles.saturating_sub(if closed { 4 } else { 1 + u32::from(masked) })
    };
    counts.into_iter().map(spare).collect()
}

/// The root-mean-square distances from the source to the clusters, and from them to what they
/// replace; and the source's samples that each cluster carries on.
fn measure(
    members: &[Loose],
    before: &[[Vec3A; 3]],
    clusters: &[Cluster],
    origin: IVec3,
) -> (f32, f32, Vec<Legacy>) {
    let corners = |cluster| triangles_of(cluster, origin);
    let mut samples: Vec<Sample> = Vec::new();
    for member in members {
        samples.extend(&member.legacy.samples);
        if member.level == 0 {
            let (points, weight) =
                Scatter::over(&corners(&member.cluster), SAMPLES_PER_GROUP / members.len());
            samples.extend(points.iter().map(|point| (origin + point.as_ivec3(), weight)));
        }
    }
    let after: Vec<[Vec3A; 3]> = clusters.iter().flat_map(corners).collect();
    let owners: Vec<usize> = clusters
        .iter()
        .enumerate()
        .flat_map(|(i, c)| std::iter::repeat_n(i, c.triangles.len()))
        .collect();
    let mut query = Query::new();
    samples.iter().for_each(|sample| query.push((sample.0 - origin).as_vec3a()));
    query.farthest_from(&after);
    let total: f32 = samples.iter().map(|sample| sample.1).sum::<f32>().max(f32::MIN_POSITIVE);
    let from_source: f32 =
        samples.iter().enumerate().map(|(i, sample)| query.squared(i) * (sample.1 / total)).sum();

    // Half as many go on, as the next group will have two such sets; a last group keeps them all.
    let mut legacies: Vec<Legacy> = clusters.iter().map(|_| Legacy::default()).collect();
    let kept = SAMPLES_PER_GROUP * clusters.len().max(8) / 16;
    let (weight, mut owed) = (total / kept as f32, 0.5);
    for (index, sample) in samples.iter().enumerate() {
        owed += sample.1 / weight;
        if owed >= 1.0 {
            legacies[owners[query.nearest(index)]].samples.push((sample.0, weight * owed.floor()));
            owed -= owed.floor();
        }
    }

    let points = Scatter::over(&after, SAMPLES_PER_GROUP / 4).0;
    query.clear();
    points.iter().for_each(|&point| query.push(point));
    query.farthest_from(before);
    let to_finer = (0..points.len()).map(|index| query.squared(index)).sum::<f32>()
        / points.len().max(1) as f32;
    (from_source.sqrt(), to_finer.sqrt(), legacies)
}

fn triangles_of(cluster: &Cluster, origin: IVec3) -> Vec<[Vec3A; 3]> {
    let position = |vertex: u8| (cluster.positions[usize::from(vertex)] - origin).as_vec3a();
    cluster.triangles.iter().map(|triangle| triangle.map(position)).collect()
}
