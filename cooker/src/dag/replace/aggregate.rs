//! Measures a replacement that has no bound, by the root mean square of sampled distances.

use super::{Draft, Handover, Judge, Loose, Replacement};
use crate::dag::patch::Patch;
use crate::dag::scatter::Scatter;
use crate::dag::simplify::Query;
use glam::{IVec3, Vec2, Vec3A};
use vgeo_format::Cluster;

/// Enough for the root mean square to be within a few percent.
const SAMPLES_PER_GROUP: usize = 512;

/// A point of the source, and the area that it stands for. Above the last level that has a bound,
/// points of that level take the source's place.
pub(in crate::dag) type Sample = (IVec3, f32);

pub(super) fn measure(members: &[Loose], draft: Draft, judge: &Judge) -> Replacement {
    let group = judge.group;
    let (before, clusters) =
        (group.patch.corners_from(group.origin), judge.clusters_of(&draft.patch));
    let (from_source, to_finer, mut handovers) =
        distances(members, &before, &clusters, group.origin);
    let is_skin = draft.is_skin || group.has_skins;
    for handover in &mut handovers {
        (handover.debt, handover.is_skin) = (draft.verdict.debt, is_skin);
    }
    let bounded = members.iter().filter(|member| !member.errors.is_aggregate);
    let bound = bounded.map(|member| member.errors.deviation).fold(0.0, f32::max);
    // The levels' moves add as noise does, until few pieces are left and all grow outwards. By then
    // the source's samples are dense enough to say so.
    let moves = Vec2::new(group.inherited.strayed.max(bound), to_finer);
    let sampled = to_samples(&handovers, &draft.patch, group.origin);
    let strayed =
        moves.length().max(sampled.map_or(0.0, |rms| (rms + bound).min(moves.x + moves.y)));

    let mut errors =
        judge.errors(&draft, Vec2::new(from_source, bound).length().max(strayed).max(1.0));
    (errors.is_aggregate, errors.strayed) = (true, strayed);
    errors.lod = errors.lod.max(draft.shape_error);
    Replacement { clusters: clusters.into_iter().zip(handovers).collect(), errors, reach: 0.0 }
}

/// The root-mean-square distance from a patch to the source's samples, if they outnumber its triangles.
fn to_samples(handovers: &[Handover], patch: &Patch, origin: IVec3) -> Option<f32> {
    let samples = handovers.iter().flat_map(|handover| &handover.samples);
    let points: Vec<_> = samples.map(|sample| [(sample.0 - origin).as_vec3a(); 3]).collect();
    (points.len() > patch.triangles.len())
        .then(|| mean_distance(&patch.corners_from(origin), &points))
}

/// The root mean square of the distance from some triangles to others.
fn mean_distance(from: &[[Vec3A; 3]], to: &[[Vec3A; 3]]) -> f32 {
    let (points, mut query) = (Scatter::over(from, SAMPLES_PER_GROUP / 4).0, Query::new());
    points.iter().for_each(|&point| query.push(point));
    query.farthest_from(to);
    let squares: f32 = (0..points.len()).map(|index| query.squared(index)).sum();
    (squares / points.len().max(1) as f32).sqrt()
}

/// The root-mean-square distances from the source to the clusters, and from them to what they
/// replace; and the source's samples that each cluster carries on.
fn distances(
    members: &[Loose],
    before: &[[Vec3A; 3]],
    clusters: &[Cluster],
    origin: IVec3,
) -> (f32, f32, Vec<Handover>) {
    let corners = |cluster| triangles_of(cluster, origin);
    let mut samples: Vec<Sample> = Vec::new();
    for member in members {
        samples.extend(&member.handover.samples);
        if !member.errors.is_aggregate {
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
    let mut handovers: Vec<Handover> = clusters.iter().map(|_| Handover::default()).collect();
    let kept = SAMPLES_PER_GROUP * clusters.len().max(8) / 16;
    let (weight, mut owed) = (total / kept as f32, 0.5);
    for (index, sample) in samples.iter().enumerate() {
        owed += sample.1 / weight;
        if owed >= 1.0 {
            handovers[owners[query.nearest(index)]].samples.push((sample.0, weight * owed.floor()));
            owed -= owed.floor();
        }
    }

    (from_source.sqrt(), mean_distance(&after, before), handovers)
}

fn triangles_of(cluster: &Cluster, origin: IVec3) -> Vec<[Vec3A; 3]> {
    let position = |vertex: u8| (cluster.positions[usize::from(vertex)] - origin).as_vec3a();
    cluster.triangles.iter().map(|triangle| triangle.map(position)).collect()
}
