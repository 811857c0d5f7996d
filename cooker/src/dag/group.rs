//! Gathers neighbouring clusters into groups, and finds the vertices that groups share.

use super::families::Families;
use super::split::{self, Item};
use crate::box_tree::{Aabb, BoxTree};
use crate::clean::first_equal;
use crate::paging::{keep_pace, paged};
use glam::{IVec3, Vec3};
use rayon::prelude::*;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use vgeo_format::{Cluster, MAX_CLUSTER_TRIANGLES, MAX_GROUP_CLUSTERS, MAX_PAGE_BYTES};

/// Larger groups lock fewer vertices; smaller ones follow the camera more closely.
pub(super) const TARGET_TRIANGLES: usize = 16 * MAX_CLUSTER_TRIANGLES;
/// A group may pass the target by this much to take in a small neighbour.
const MOST_TRIANGLES: usize = 24 * MAX_CLUSTER_TRIANGLES;
/// Each material leaves a cluster part full, so a group with several grows to make up for it.
const TRIANGLES_PER_MATERIAL: usize = 8 * MAX_CLUSTER_TRIANGLES;
/// Clusters that touch nothing are offered this many on each side along a space-filling curve.
const CURVE_NEIGHBOURS: usize = 3;
/// And this many of those whose boxes nearly meet their own.
const BOX_NEIGHBOURS: usize = 16;

/// A level's groups.
pub(super) struct Grouping {
    /// The clusters of each group.
    pub members: Vec<Vec<u32>>,
    /// For each cluster, a bit for each vertex that another group uses too.
    pub shared: Vec<u128>,
    /// For each cluster, the corners of its box.
    pub boxes: Vec<[IVec3; 2]>,
}

/// What limits the size of a group.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    clusters: usize,
    triangles: usize,
    bytes: usize,
    /// A bit for each family of materials, modulo 64.
    materials: u64,
}

impl Load {
    pub fn of(cluster: &Cluster, families: &Families) -> Self {
        let (triangles, materials) =
            (cluster.triangles.len(), 1 << (families.of(cluster.material) % 64));
        Self { clusters: 1, triangles, bytes: cluster.decoded_bytes(), materials }
    }

    pub fn with(self, other: Self) -> Self {
        Self {
            clusters: self.clusters + other.clusters,
            triangles: self.triangles + other.triangles,
            bytes: self.bytes + other.bytes,
            materials: self.materials | other.materials,
        }
    }

    pub fn fits_a_group(self) -> bool {
        self.clusters <= MAX_GROUP_CLUSTERS && self.bytes <= MAX_PAGE_BYTES - 64
    }

    fn allowance(self) -> usize {
        (self.materials.count_ones() as usize - 1) * TRIANGLES_PER_MATERIAL
    }
}

/// A vertex of a cluster, at a point where there are others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Contact {
    /// The earliest vertex at that point, counted through all clusters.
    point: u32,
    cluster: u32,
    vertex: u8,
}

/// Groups clusters that share much border, and else those that lie together. The groups are
/// `enlargement` times as large as usual, as far as the format allows.
pub(super) fn partition(
    clusters: &[&Cluster],
    families: &Families,
    enlargement: usize,
) -> Grouping {
    let describe = |cluster: &&Cluster| {
        keep_pace();
        (Load::of(cluster, families), cluster.bounds())
    };
    let (loads, boxes): (Vec<_>, Vec<_>) = clusters.par_iter().map(describe).unzip();
    let contacts = contacts(clusters);
    let mut pairs: Vec<u64> = contacts.par_chunk_by(at_one_point).flat_map_iter(touching).collect();
    pairs.par_sort_unstable();
    let nearby = nearby(&boxes);
    let group_of = paged(|| {
        let mut graph = Graph::new(loads, enlargement);
        for run in { pairs }.chunk_by(|a, b| a == b) {
            graph.link((run[0] >> 32) as u32, run[0] as u32, run.len() as f32);
        }
        graph.link_weakly(nearby, &boxes);
        graph.merge()
    });

    let mut shared = vec![0u128; clusters.len()];
    for point in contacts.chunk_by(at_one_point) {
        let group = |contact: &Contact| group_of[contact.cluster as usize];
        if point.iter().any(|contact| group(contact) != group(&point[0])) {
            point
                .iter()
                .for_each(|contact| shared[contact.cluster as usize] |= 1 << contact.vertex);
        }
    }
    let mut members = vec![Vec::new(); clusters.len()];
    for (cluster, &group) in group_of.iter().enumerate() {
        members[group as usize].push(cluster as u32);
    }
    members.retain(|members| !members.is_empty());
    Grouping { members, shared, boxes }
}

fn at_one_point(a: &Contact, b: &Contact) -> bool {
    a.point == b.point
}

fn size_of_box([min, max]: [IVec3; 2]) -> f32 {
    Vec3::length((max - min).as_vec3()) + 1.0
}

/// Pairs of clusters that lie near each other, given their boxes.
fn nearby(boxes: &[[IVec3; 2]]) -> Vec<(u32, u32)> {
    let item = |(&[min, max], id): (&[IVec3; 2], u32)| Item { place: (min + max) / 2, id };
    let mut curve: Vec<_> = boxes.iter().zip(0..).map(item).collect();
    split::order_in_space(&mut curve);
    let mut pairs: Vec<(u32, u32)> = Vec::new();
    for (index, own) in curve.iter().enumerate() {
        let next = curve[index + 1..].iter().take(CURVE_NEIGHBOURS);
        pairs.extend(next.map(|other| (own.id.min(other.id), own.id.max(other.id))));
    }
    let around = |&corners: &[IVec3; 2]| {
        Aabb::around(corners.map(|it| it.as_dvec3()), f64::from(size_of_box(corners)) / 16.0)
    };
    let tree = BoxTree::new(boxes.iter().map(around).zip(0..).collect());
    pairs.par_extend((0..boxes.len()).into_par_iter().flat_map_iter(|own| {
        let mut met = Vec::new();
        tree.search(&around(&boxes[own]), |other| met.push((own as u32, other as u32)));
        met.into_iter().filter(|(own, other)| own < other).take(BOX_NEIGHBOURS)
    }));
    pairs.par_sort_unstable();
    pairs.dedup();
    pairs
}

/// Every vertex at a point that has several, sorted by point.
fn contacts(clusters: &[&Cluster]) -> Vec<Contact> {
    let mut starts = vec![0];
    clusters
        .iter()
        .for_each(|cluster| starts.push(starts[starts.len() - 1] + cluster.positions.len()));
    let first = {
        let mut positions = vec![IVec3::ZERO; starts[clusters.len()]];
        let mut rest = positions.as_mut_slice();
        let slices: Vec<_> =
            clusters.iter().flat_map(|c| rest.split_off_mut(..c.positions.len())).collect();
        slices
            .into_par_iter()
            .zip(clusters)
            .inspect(|_| keep_pace())
            .for_each(|(to, from)| to.copy_from_slice(&from.positions));
        first_equal(&positions)
    };
    let repeated: Vec<AtomicBool> = first.par_iter().map(|_| AtomicBool::new(false)).collect();
    let later = first.par_iter().enumerate().filter(|&(vertex, &first)| first as usize != vertex);
    later.for_each(|(_, &first)| repeated[first as usize].store(true, Relaxed));
    let contacts_of = |(cluster, range): (usize, &[usize])| {
        let vertices = first[range[0]..range[1]].iter().enumerate();
        let shared = vertices.filter(|&(_, &point)| repeated[point as usize].load(Relaxed));
        shared.map(move |(vertex, &point)| Contact {
            point,
            cluster: cluster as u32,
            vertex: vertex as u8,
        })
    };
    let mut contacts: Vec<_> =
        starts.par_windows(2).enumerate().flat_map_iter(contacts_of).collect();
    contacts.par_sort_unstable();
    contacts
}

pub(super) fn set_bits(mut mask: u128) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as u8)?;
        mask &= mask - 1;
        Some(bit)
    })
}

/// The pairs of clusters at one point; where very many meet, each with the next few.
fn touching(point: &[Contact]) -> impl Iterator<Item = u64> {
    let is_first =
        move |&index: &usize| index == 0 || point[index - 1].cluster != point[index].cluster;
    (0..point.len()).filter(is_first).flat_map(move |first| {
        let later = (first + 1..point.len()).filter(is_first).take(4);
        later.map(move |second| {
            u64::from(point[first].cluster) << 32 | u64::from(point[second].cluster)
        })
    })
}

/// Clusters, or groups of them, and how many points each pair shares.
struct Graph {
    loads: Vec<Load>,
    links: Vec<Vec<(u32, f32)>>,
    /// The node that each has become part of; itself while it stands alone.
    merged_into: Vec<u32>,
    enlargement: usize,
}

impl Graph {
    fn new(loads: Vec<Load>, enlargement: usize) -> Self {
        Self {
            links: vec![Vec::new(); loads.len()],
            merged_into: (0..loads.len() as u32).collect(),
            loads,
            enlargement,
        }
    }

    fn link(&mut self, a: u32, b: u32, weight: f32) {
        self.links[a as usize].push((b, weight));
        self.links[b as usize].push((a, weight));
    }

    /// Adds links far weaker than a shared point between clusters that lie near each other.
    fn link_weakly(&mut self, pairs: Vec<(u32, u32)>, boxes: &[[IVec3; 2]]) {
        for (own, other) in pairs {
            let (a, b) = (boxes[own as usize], boxes[other as usize]);
            let both = [a[0].min(b[0]), a[1].max(b[1])];
            let snug = size_of_box(a).min(size_of_box(b)) / size_of_box(both);
            let alike = self.loads[own as usize].materials == self.loads[other as usize].materials;
            self.link(own, other, snug.powi(4) * if alike { 1e-2 } else { 1e-3 });
        }
    }

    fn find(&mut self, mut node: u32) -> u32 {
        while self.merged_into[node as usize] != node {
            let above = self.merged_into[self.merged_into[node as usize] as usize];
            self.merged_into[node as usize] = above;
            node = above;
        }
        node
    }

    /// Lets the smallest node join the neighbour that it shares most with, until none can.
    /// Returns the group of each cluster.
    fn merge(mut self) -> Vec<u32> {
        let entry = |node: usize, load: &Load| Reverse((load.triangles as u32, node as u32));
        let mut smallest: BinaryHeap<_> =
            self.loads.iter().enumerate().map(|(n, l)| entry(n, l)).collect();
        while let Some(Reverse((triangles, node))) = smallest.pop() {
            let load = self.loads[node as usize];
            let stale =
                self.merged_into[node as usize] != node || load.triangles != triangles as usize;
            if stale || load.triangles >= self.enlargement * TARGET_TRIANGLES + load.allowance() {
                continue;
            }
            let Some(other) = self.best_neighbour(node) else { continue };
            let (kept, gone) = (node.min(other) as usize, node.max(other) as usize);
            self.merged_into[gone] = kept as u32;
            self.loads[kept] = load.with(self.loads[other as usize]);
            let links = std::mem::take(&mut self.links[gone]);
            self.links[kept].extend(links);
            smallest.push(entry(kept, &self.loads[kept]));
        }
        (0..self.loads.len() as u32).map(|cluster| self.find(cluster)).collect()
    }

    fn best_neighbour(&mut self, node: u32) -> Option<u32> {
        let mut links = std::mem::take(&mut self.links[node as usize]);
        links.iter_mut().for_each(|link| link.0 = self.find(link.0));
        links.retain(|link| link.0 != node);
        links.sort_by_key(|link| link.0);
        links.dedup_by(|later, first| {
            if later.0 == first.0 {
                first.1 += later.1;
            }
            later.0 == first.0
        });
        let own = self.loads[node as usize];
        let score = |&(other, shared): &(u32, f32)| {
            let theirs = self.loads[other as usize];
            let both = own.with(theirs);
            let fits = both.fits_a_group()
                && both.triangles <= self.enlargement * MOST_TRIANGLES + both.allowance();
            let worthwhile = shared >= 1.0 || 4 * own.triangles <= 3 * TARGET_TRIANGLES;
            // A border grows as the root of the area, so this is the share of theirs that goes.
            (fits && worthwhile).then(|| (shared / (theirs.triangles as f32).sqrt(), other))
        };
        let best = links.iter().filter_map(score).max_by(|a, b| a.0.total_cmp(&b.0));
        self.links[node as usize] = links;
        best.map(|best| best.1)
    }
}
