//! The triangles around each welded vertex.

use rayon::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const END: u32 = u32::MAX;

/// A triangle as seen from one of its corners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Blade {
    /// The welded vertex of the next corner.
    pub next: u32,
    /// The welded vertex of the previous corner.
    pub previous: u32,
    /// Three times the triangle, plus the corner.
    pub corner: u32,
}

impl Blade {
    pub fn triangle(&self) -> usize {
        self.corner as usize / 3
    }
}

/// Lists of corners, linked through arrays. Triangles with two corners at one vertex are in none.
pub(crate) struct Fans<'a> {
    triangles: &'a [[u32; 3]],
    weld: &'a [u32],
    heads: Vec<AtomicU32>,
    links: Vec<[u32; 3]>,
}

impl<'a> Fans<'a> {
    pub fn new(triangles: &'a [[u32; 3]], weld: &'a [u32]) -> Self {
        let heads: Vec<AtomicU32> = weld.par_iter().map(|_| AtomicU32::new(END)).collect();
        let link = |(index, triangle): (usize, &[u32; 3])| {
            let welded = triangle.map(|v| weld[v as usize]);
            if is_collapsed(welded) {
                return [END; 3];
            }
            [0, 1, 2].map(|k| heads[welded[k] as usize].swap((3 * index + k) as u32, Relaxed))
        };
        let links = triangles.par_iter().enumerate().with_min_len(4096).map(link).collect();
        Self { triangles, weld, heads, links }
    }

    /// Calls `visit` with each vertex that has triangles and with its sorted fan, on all threads,
    /// and joins what it pushes in the order of the vertices.
    pub fn gather<S: Default, T: Send>(
        &self,
        visit: impl Fn(u32, &mut Vec<Blade>, &mut S, &mut Vec<T>) + Sync,
    ) -> Vec<T> {
        const BATCH: usize = 4096;
        let batch = |(index, heads): (usize, &[AtomicU32])| {
            let (mut fan, mut scratch, mut found) = (Vec::new(), S::default(), Vec::new());
            for vertex in (index * BATCH) as u32..(index * BATCH + heads.len()) as u32 {
                self.read(vertex, &mut fan);
                if !fan.is_empty() {
                    visit(vertex, &mut fan, &mut scratch, &mut found);
                }
            }
            found
        };
        self.heads.par_chunks(BATCH).enumerate().flat_map_iter(batch).collect()
    }

    pub fn read(&self, vertex: u32, fan: &mut Vec<Blade>) {
        let mut corner = self.heads[vertex as usize].load(Relaxed);
        fan.clear();
        while corner != END {
            let (triangle, k) = (corner as usize / 3, corner as usize % 3);
            let at = |turn: usize| self.weld[self.triangles[triangle][(k + turn) % 3] as usize];
            fan.push(Blade { next: at(1), previous: at(2), corner });
            corner = self.links[triangle][k];
        }
        // The lists' order depends on which thread came first.
        fan.sort_unstable();
    }
}

pub(crate) fn is_collapsed<T: PartialEq>([a, b, c]: [T; 3]) -> bool {
    a == b || b == c || c == a
}

/// The edges of a fan that only one triangle has, as (far end, that triangle's third vertex).
///
/// Copies of a triangle, facing either way, count as one.
pub(crate) fn open_edges(fan: &[Blade], edges: &mut Vec<(u32, u32)>) {
    edges.clear();
    edges.extend(fan.iter().flat_map(|b| [(b.next, b.previous), (b.previous, b.next)]));
    edges.sort_unstable();
    edges.dedup();
    let mut kept = 0;
    let mut previous_end = None;
    for index in 0..edges.len() {
        let end = edges[index].0;
        if previous_end != Some(end) && edges.get(index + 1).is_none_or(|edge| edge.0 != end) {
            edges[kept] = edges[index];
            kept += 1;
        }
        previous_end = Some(end);
    }
    edges.truncate(kept);
}
