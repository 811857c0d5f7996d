//! The edges along which a surface does not simply go on.

use super::fans::is_collapsed;
use super::snapped::Snapped;
use rayon::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// An edge of a triangle, in welded vertices.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    /// In the triangle's order.
    pub ends: [u32; 2],
    /// The triangle's third vertex.
    pub apex: u32,
    /// Three times the triangle, plus the corner at which the edge starts.
    pub corner: u32,
}

pub(super) struct Borders {
    /// The edges that only one triangle has.
    pub open: Vec<Edge>,
    /// Whether two neighbours run along an edge in the same direction.
    pub has_mixed_winding: bool,
}

impl Borders {
    /// Takes two quick passes, and sorts only the edges between vertices on a border.
    pub fn of(snapped: &Snapped) -> Self {
        let welded = || {
            let triangles = snapped.mesh.triangles.par_iter().with_min_len(4096).enumerate();
            let welded = triangles.map(|(index, t)| (index, t.map(|v| snapped.weld[v as usize])));
            welded.filter(|triangle| !is_collapsed(triangle.1))
        };
        // Inside a surface, each neighbour of a vertex comes once before it and once after.
        let balances: Vec<AtomicU32> = snapped.weld.par_iter().map(|_| AtomicU32::new(0)).collect();
        welded().for_each(|(_, vertices)| {
            let [a, b, c] = vertices.map(scramble);
            for (vertex, (next, previous)) in vertices.into_iter().zip([(b, c), (c, a), (a, b)]) {
                balances[vertex as usize].fetch_add(next.wrapping_sub(previous), Relaxed);
            }
        });
        let is_on_border = |vertex: u32| balances[vertex as usize].load(Relaxed) != 0;
        let edges_of = |(index, [a, b, c]): (usize, [u32; 3])| {
            let edges = [[a, b, c], [b, c, a], [c, a, b]].into_iter().zip(3 * index as u32..);
            edges.map(|([from, to, apex], corner)| Edge { ends: [from, to], apex, corner })
        };
        let near_border = welded().filter(|triangle| triangle.1.into_iter().any(is_on_border));
        let edges = near_border.flat_map_iter(edges_of);
        let mut edges: Vec<Edge> = edges.filter(|e| e.ends.into_iter().all(is_on_border)).collect();

        let line = |&Edge { ends: [from, to], .. }: &Edge| (from.min(to), from.max(to));
        edges.par_sort_unstable_by_key(|edge| (line(edge), edge.corner));
        let mut borders = Self { open: Vec::new(), has_mixed_winding: false };
        for sharing in edges.chunk_by(|a, b| line(a) == line(b)) {
            match sharing {
                [only] => borders.open.push(*only),
                [a, b] => borders.has_mixed_winding |= a.ends == b.ends && a.apex != b.apex,
                _ => {}
            }
        }
        borders
    }
}

/// Not linear, so that the neighbours in a regular grid do not cancel.
fn scramble(vertex: u32) -> u32 {
    let mixed = u64::from(vertex).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}
