//! What a level is measured against, and which cluster stands for each part of it.

use super::piece::Piece;
use super::surface::Adjacency;
use crate::journal::{put, take};
use crate::paging::{page_out, paged};
use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use vgeo_format::Cluster;

/// The clusters of one whole level: the leaves, or a far finer level than the one being measured.
pub(in crate::dag) struct Reference {
    pub(super) clusters: Vec<ReferenceCluster>,
    pub triangles: usize,
    /// The slack that nine clusters in ten stay within.
    pub typical_slack: f32,
}

pub(super) struct ReferenceCluster {
    pub cluster: Arc<Cluster>,
    pub adjacency: Adjacency,
    /// Its own bound against the leaves, which is added to every distance from it.
    pub slack: f32,
    /// The clusters of the reference before, of which it held parts when it became one itself.
    stands_in_for: Box<[u32]>,
    /// The bits of the greatest bound, slack included, with which a part of it was handed on before
    /// this reference took over.
    reach: AtomicU32,
}

impl Reference {
    /// Takes each cluster with its slack, and with its portion of the reference before, if any.
    pub fn new(clusters: Vec<(Arc<Cluster>, f32, Option<&Portion>)>) -> Self {
        let triangles = clusters.iter().map(|own| own.0.triangles.len()).sum();
        let typical_slack = percentile(clusters.iter().map(|own| own.1), 90);
        let prepare =
            |(cluster, slack, held): (Arc<Cluster>, f32, Option<&Portion>)| ReferenceCluster {
                adjacency: page_out(Adjacency::of(&cluster)),
                cluster,
                slack,
                stands_in_for: paged(|| held.into_iter().flat_map(Portion::clusters).collect()),
                reach: AtomicU32::new(slack.to_bits()),
            };
        Self { clusters: clusters.into_par_iter().map(prepare).collect(), triangles, typical_slack }
    }

    /// Notes that a portion has been handed to clusters that are within `bound` of it.
    pub fn note_reach(&self, portion: &Portion, bound: f32) {
        for cluster in portion.clusters() {
            self.clusters[cluster as usize].reach.fetch_max(bound.to_bits(), Relaxed);
        }
    }

    /// For a cluster's portions of `before` and of this reference, the least error that it must have
    /// once only this one is measured against.
    ///
    /// A point of the source then goes by its stand-in, which may have been handed to a neighbour. If
    /// that neighbour is still drawn, only the stand-in's reach bounds the point's distance.
    pub fn errors_on_taking_over(
        &self,
        before: &Self,
    ) -> impl Fn(&Portion, &Portion) -> f32 + Sync {
        let reach = |cluster: &ReferenceCluster| f32::from_bits(cluster.reach.load(Relaxed));
        let mut of_stand_ins = vec![0.0f32; before.clusters.len()];
        for cluster in &self.clusters {
            for &earlier in &cluster.stands_in_for {
                of_stand_ins[earlier as usize] = of_stand_ins[earlier as usize].max(reach(cluster));
            }
        }
        move |earlier, own| {
            let earlier = earlier.clusters().map(|cluster| of_stand_ins[cluster as usize]);
            let own = own.clusters().map(|cluster| reach(&self.clusters[cluster as usize]));
            earlier.chain(own).fold(0.0, f32::max)
        }
    }
}

pub(in crate::dag) fn percentile(values: impl Iterator<Item = f32>, percent: usize) -> f32 {
    let mut values: Vec<f32> = values.collect();
    let rank = values.len() * percent / 100;
    *values.select_nth_unstable_by(rank, f32::total_cmp).1
}

/// Part of a reference triangle.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Fragment {
    pub cluster: u32,
    pub triangle: u32,
    corners: [[u16; 4]; 2],
}

impl Fragment {
    const STEPS: f32 = u16::MAX as f32;
    /// Rounded corners may leave gaps between fragments. This share of the triangle's longest edge
    /// covers those of eight cuts in a row, and is added to every distance from a fragment.
    pub const ROUNDING: f32 = 8.0 / Self::STEPS;

    pub fn new(cluster: u32, triangle: u8, piece: Piece) -> Self {
        Self {
            cluster,
            triangle: triangle.into(),
            corners: [piece.u, piece.v]
                .map(|at| (at * Self::STEPS + 0.5).to_array().map(|at| at as u16)),
        }
    }

    pub fn piece(&self) -> Piece {
        let [u, v] = self.corners.map(|at| glam::Vec4::from(at.map(f32::from)) / Self::STEPS);
        Piece { u, v }
    }
}

/// The triangles and fragments of a reference that a cluster stands for: those that have been proven
/// near it, and that its replacement must be near in turn.
///
/// A group deals its clusters' portions out to the clusters that replace them. So each point of the
/// reference has one path of clusters up to a root, and any cut draws one of them.
#[derive(Clone, Default)]
pub(in crate::dag) struct Portion {
    /// Reference clusters, each with a bit for its triangles that are held whole.
    pub(super) whole: Vec<(u32, u128)>,
    pub(super) fragments: Vec<Fragment>,
}

impl Portion {
    /// What a cluster of the reference stands for: itself.
    pub fn for_own_cluster(index: usize, cluster: &Cluster) -> Self {
        let all = u128::MAX >> (128 - cluster.triangles.len());
        Self { whole: vec![(index as u32, all)], fragments: Vec::new() }
    }

    pub fn put(&self, entry: &mut Vec<u8>) {
        let (clusters, triangles): (Vec<u32>, Vec<u128>) = self.whole.iter().copied().unzip();
        put(entry, &clusters);
        put(entry, &triangles);
        put(entry, &self.fragments);
    }

    pub fn take(entry: &mut &[u8]) -> Option<Self> {
        let whole = take(entry)?.into_iter().zip(take(entry)?).collect();
        Some(Self { whole, fragments: take(entry)? })
    }

    /// The reference's clusters that it has parts of, some of them more than once.
    fn clusters(&self) -> impl Iterator<Item = u32> {
        let whole = self.whole.iter().map(|entry| entry.0);
        let cut = self.fragments.chunk_by(|a, b| a.cluster == b.cluster);
        whole.chain(cut.map(|fragments| fragments[0].cluster))
    }

    pub(super) fn add_whole(&mut self, cluster: u32, triangles: u128) {
        match self.whole.last_mut() {
            Some(last) if last.0 == cluster => last.1 |= triangles,
            _ => self.whole.push((cluster, triangles)),
        }
    }

    /// Adds a portion for later clusters of the reference.
    pub(super) fn append(&mut self, mut later: Self) {
        self.whole.append(&mut later.whole);
        self.fragments.append(&mut later.fragments);
    }

    /// Joins portions, sorted, with an entry in `whole` for every cluster that has fragments.
    /// Triangles whose fragments have all come together are whole again.
    pub fn join<'a>(portions: impl Iterator<Item = &'a Self>) -> Self {
        let (mut whole, mut fragments) = (Vec::new(), Vec::new());
        for portion in portions {
            whole.extend_from_slice(&portion.whole);
            fragments.extend_from_slice(&portion.fragments);
        }
        // Each portion's are in order already, so this only merges them.
        let triangle_of = |it: &Fragment| u64::from(it.cluster) << 32 | u64::from(it.triangle);
        fragments.sort_by_key(triangle_of);
        let mut joined = Self::default();
        for own in fragments.chunk_by(|a, b| triangle_of(a) == triangle_of(b)) {
            let complete =
                own.iter().map(|fragment| fragment.piece().share()).sum::<f32>() > 0.9995;
            let triangles = u128::from(complete) << own[0].triangle;
            match whole.last_mut().filter(|last| last.0 == own[0].cluster) {
                Some(last) => last.1 |= triangles,
                None => whole.push((own[0].cluster, triangles)),
            }
            if !complete {
                joined.fragments.extend(own);
            }
        }
        whole.sort_unstable_by_key(|entry| entry.0);
        whole.into_iter().for_each(|(cluster, triangles)| joined.add_whole(cluster, triangles));
        joined
    }
}
