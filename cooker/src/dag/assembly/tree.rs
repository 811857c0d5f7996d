//! How many bundles a scene gets, and which parts they hold.

use super::content::root_triangles;
use super::{Part, Workshop};
use glam::DVec3;

const MOST_CHILDREN: usize = 8;
const LEAST_PARTS: usize = 16;
/// About what a stand-in below the root has.
const STAND_IN_TRIANGLES: u64 = 6_000;
/// Such stand-ins have one triangle for this many that the file stores; a part counts as two.
const STORED_PER_TRIANGLE: u64 = 16;
/// They have one more for this many that the scene shows, up to a limit: instances of a detailed mesh
/// take no room, and are dear to draw.
const SHOWN_PER_TRIANGLE: u64 = 128;
const MOST_FOR_SHOWN: u64 = 150_000;
/// A bundle's parts must fit in memory while it is baked.
const MOST_ROOT_TRIANGLES: u64 = 500_000;

/// How many bundles hold parts, and no bundles.
pub(super) fn smallest_bundles(workshop: &Workshop, parts: &[Part]) -> usize {
    let leaves = |dag: &crate::dag::Dag| {
        let clusters = dag.groups.iter().flat_map(|group| &group.clusters);
        clusters.filter(|it| it.finer_group.is_none()).map(|it| it.triangles.len() as u64).sum()
    };
    let sizes: Vec<[u64; 2]> =
        workshop.dags.iter().map(|dag| [leaves(dag), root_triangles(dag) as u64]).collect();
    let meshes = parts.iter().filter_map(|part| workshop.nodes[part.node as usize].mesh);
    let [shown, roots] =
        [0, 1].map(|k| meshes.clone().map(|it| sizes[it as usize][k]).sum::<u64>());
    let stored = sizes.iter().map(|size| size[0]).sum::<u64>() + 2 * parts.len() as u64;
    let budget = stored / STORED_PER_TRIANGLE + (shown / SHOWN_PER_TRIANGLE).min(MOST_FOR_SHOWN);
    let count = (budget / STAND_IN_TRIANGLES).max(roots.div_ceil(MOST_ROOT_TRIANGLES)) as usize;
    // Two or three would be hardly smaller than the root.
    Some(count.min(parts.len() / LEAST_PARTS)).filter(|&count| count >= 4).unwrap_or(1)
}

pub(super) enum Shares<'a> {
    Whole(&'a mut [Part]),
    /// The parts of each child, and its number of smallest bundles.
    Split(Vec<(&'a mut [Part], usize)>),
}

pub(super) fn share_out(parts: &mut [Part], smallest: usize) -> Shares<'_> {
    if smallest == 1 {
        parts.sort_unstable_by_key(|part| part.index);
        return Shares::Whole(parts);
    }
    let levels = (smallest - 1).ilog(MOST_CHILDREN) + 1;
    let children = (2..).find(|count: &usize| count.pow(levels) >= smallest).unwrap_or(2);
    let (mut shares, mut pending) = (Vec::new(), vec![(parts, smallest, children)]);
    while let Some((parts, smallest, children)) = pending.pop() {
        if children == 1 {
            shares.push((parts, smallest));
            continue;
        }
        let around = |[min, max]: [DVec3; 2], it: &Part| [min.min(it.center), max.max(it.center)];
        let [min, max] = parts.iter().fold([DVec3::MAX, DVec3::MIN], around);
        let (axis, half) = ((max - min).max_position(), children / 2);
        let (few, middle) = (smallest * half / children, parts.len() * half / children);
        parts.select_nth_unstable_by(middle, |a, b| {
            a.center[axis].total_cmp(&b.center[axis]).then(a.index.cmp(&b.index))
        });
        let (low, high) = parts.split_at_mut(middle);
        pending.extend([(high, smallest - few, children - half), (low, few, half)]);
    }
    Shares::Split(shares)
}
