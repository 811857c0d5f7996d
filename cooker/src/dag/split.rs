//! Cuts a patch into full clusters by halving space.

use super::families::Families;
use super::patch::{Patch, box_around};
use crate::paging::{self, Leaps};
use glam::IVec3;
use vgeo_format::{MAX_CLUSTER_TRIANGLES, MAX_CLUSTER_VERTICES};

/// A triangle, or something else with a number, and the place by which it is sorted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Item {
    pub place: IVec3,
    pub id: u32,
}

impl Item {
    /// Sorting by a corner of the box keeps the triangles around a vertex together, so a cut runs
    /// along edges. Sorting by centroids would leave a saw's edge, with more vertices to lock.
    pub fn new(triangle: u32, [a, b, c]: [IVec3; 3]) -> Self {
        Self { place: a.max(b).max(c), id: triangle }
    }
}

/// A total order along the longest side of the items' box.
fn order_of(items: &[Item]) -> impl Fn(&Item) -> u128 + use<> {
    let sampled = paging::sampled(items, items.len() / 512 + 1);
    let (min, max) = box_around(sampled.map(|item| item.place));
    let size = max - min;
    let first = size.max_position();
    let (a, b) = ((first + 1) % 3, (first + 2) % 3);
    let second = if size[a] >= size[b] { a } else { b };
    move |item| {
        let place = item.place.to_array();
        let along = |axis: usize| u128::from((place[axis % 3] ^ i32::MIN) as u32);
        along(first) << 64 | along(second) << 32 | u128::from(item.id)
    }
}

/// Splits the items in space, so that the first part has `count` of them.
pub(super) fn halve(items: &mut [Item], count: usize) -> (&mut [Item], &mut [Item]) {
    let (order, all, mut leaps) = (order_of(items), items.as_ptr_range(), Leaps::default());
    items.select_nth_unstable_by(count, |a, b| {
        // Each pivot is chosen from all over the items, and then waits at their start.
        let farther = std::ptr::from_ref(a).max(b);
        if all.contains(&farther) {
            leaps.to(farther);
        }
        order(a).cmp(&order(b))
    });
    items.split_at_mut(count)
}

/// Sorts items so that every aligned run of a power of two is close together.
pub(super) fn order_in_space(items: &mut [Item]) {
    let parallel = items.len() > 4096;
    if items.len() > 2 {
        let (first, second) = halve(items, items.len().next_power_of_two() / 2);
        if parallel {
            rayon::join(|| order_in_space(first), || order_in_space(second));
        } else {
            [first, second].into_iter().for_each(order_in_space);
        }
    }
}

/// The triangles of each cluster: one family of materials each, and as few clusters as fit.
pub(super) fn into_clusters(patch: &Patch, families: &Families) -> Vec<Vec<u32>> {
    let mut items = items_of(patch);
    let material = |item: &Item| families.of(patch.material_of(item.id as usize));
    items.sort_by_key(material);
    let mut splitter =
        Splitter { patch, seen: vec![0; patch.wedges.len()], stamp: 0, clusters: Vec::new() };
    for items in items.chunk_by_mut(|a, b| material(a) == material(b)) {
        splitter.divide(items);
    }
    splitter.clusters
}

/// The triangles of a small piece all take one place, so that cuts pass between pieces.
fn items_of(patch: &Patch) -> Vec<Item> {
    let mut pieces = patch.connected_points();
    let corners: Vec<[u32; 3]> = (0..patch.triangles.len()).map(|t| patch.points_of(t)).collect();
    let mut sizes = vec![0; patch.points.len()];
    corners.iter().for_each(|corners| sizes[pieces.find(corners[0] as usize)] += 1);
    let item = |(triangle, corners): (usize, &[u32; 3])| {
        let piece = pieces.find(corners[0] as usize);
        let places =
            if sizes[piece] <= MAX_CLUSTER_TRIANGLES / 2 { [piece as u32; 3] } else { *corners };
        Item::new(triangle as u32, places.map(|point| patch.points[point as usize]))
    };
    corners.iter().enumerate().map(item).collect()
}

struct Splitter<'a> {
    patch: &'a Patch,
    seen: Vec<u32>,
    stamp: u32,
    clusters: Vec<Vec<u32>>,
}

impl Splitter<'_> {
    /// Tries the least number of clusters first, and one more each time that a cluster overflows.
    fn divide(&mut self, items: &mut [Item]) {
        let vertices = self.running_vertices(items.iter()).last().unwrap_or(0);
        let for_triangles = items.len().div_ceil(MAX_CLUSTER_TRIANGLES);
        let mut parts = for_triangles.max(vertices.div_ceil(MAX_CLUSTER_VERTICES));
        if parts > 12 {
            let (first, second) = halve(items, first_share(items.len(), parts));
            self.divide(first);
            return self.divide(second);
        }
        let done = self.clusters.len();
        let mut by_vertices = vertices > parts * MAX_CLUSTER_VERTICES * 3 / 4;
        while !self.divide_into(items, parts, by_vertices) {
            self.clusters.truncate(done);
            parts += usize::from(by_vertices);
            by_vertices = true;
        }
    }

    fn divide_into(&mut self, items: &mut [Item], parts: usize, by_vertices: bool) -> bool {
        if parts == 1 || items.len() == 1 {
            let mut triangles: Vec<u32> = items.iter().map(|item| item.id).collect();
            triangles.sort_unstable();
            self.clusters.push(triangles);
            return self.running_vertices(items.iter()).all(|count| count <= MAX_CLUSTER_VERTICES);
        }
        let (first, second) = match by_vertices {
            true => self.halve_by_vertices(items, parts),
            false => halve(items, first_share(items.len(), parts)),
        };
        self.divide_into(first, parts / 2, by_vertices)
            && self.divide_into(second, parts - parts / 2, by_vertices)
    }

    /// Cuts where both sides have as many vertices for each of their clusters.
    fn halve_by_vertices<'i>(
        &mut self,
        items: &'i mut [Item],
        parts: usize,
    ) -> (&'i mut [Item], &'i mut [Item]) {
        items.sort_unstable_by_key(order_of(items));
        let before: Vec<usize> = self.running_vertices(items.iter()).collect();
        let after: Vec<usize> = self.running_vertices(items.iter().rev()).collect();
        let (first, second, count) = (parts / 2, parts - parts / 2, items.len());
        let least = count.saturating_sub(second * MAX_CLUSTER_TRIANGLES).max(1);
        let most = (first * MAX_CLUSTER_TRIANGLES).min(count - 1);
        let load = |&cut: &usize| (before[cut - 1] * second).max(after[count - cut - 1] * first);
        items.split_at_mut((least..=most).min_by_key(load).unwrap_or(least))
    }

    /// How many vertices the items have, up to each one.
    fn running_vertices<'i>(
        &mut self,
        items: impl Iterator<Item = &'i Item>,
    ) -> impl Iterator<Item = usize> {
        self.stamp += 1;
        items.scan(0, |count, item| {
            for wedge in self.patch.triangles[item.id as usize] {
                let seen = std::mem::replace(&mut self.seen[wedge as usize], self.stamp);
                *count += usize::from(seen != self.stamp);
            }
            Some(*count)
        })
    }
}

/// How many of `count` triangles go to the first half of `parts` clusters.
pub(super) fn first_share(count: usize, parts: usize) -> usize {
    (count as u64 * (parts / 2) as u64 / parts as u64).max(1) as usize
}
