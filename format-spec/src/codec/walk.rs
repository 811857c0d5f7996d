//! Connectivity: a cluster's triangles as a spiral walk over open edges, after Rossignac 1999,
//! "Edgebreaker". Unlike his, it takes any triangles: non-manifold, degenerate or loose.

use super::strides::STRIDES;
use crate::{MAX_CLUSTER_TRIANGLES, MAX_CLUSTER_VERTICES};
use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x16, u32x4};
use std::hint::select_unpredictable as select;

/// The gate's triangle has a new vertex.
pub const NEW: u8 = 0;
/// Its vertex is the end of the next open edge.
const RIGHT: u8 = 1;
/// The gate has no triangle.
pub const DROP: u8 = 2;
/// Its vertex is the start of the last open edge.
const LEFT: u8 = 3;
/// Its vertex is named.
const NAMED: u8 = 4;
/// A triangle of three named vertices starts a new piece.
const START: u8 = 5;
/// In a name: the vertex is new, and the rest of the name is the one to predict it from.
const NEW_NAME: u8 = 128;

/// The three base-6 digits of each byte, lowest first.
pub const SENARY_DIGITS: [[u8; 4]; 256] = {
    let mut digits = [[0; 4]; 256];
    let mut byte = 0;
    while byte < 256 {
        digits[byte] = [(byte % 6) as u8, (byte / 6 % 6) as u8, (byte / 36 % 6) as u8, 0];
        byte += 1;
    }
    digits
};

/// A vertex, and the earlier ones that predict it: the two of its gate, and the one behind that.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Prediction {
    pub from: [u8; 3],
    pub vertex: u8,
}

/// A directed edge that a later triangle may have, and the vertex behind it. As one integer it is
/// selected without a branch. Its last byte means nothing.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(transparent)]
struct Edge(u32);

impl Edge {
    fn new(from: u8, to: u8, behind: u8) -> Self {
        Self(u32::from_le_bytes([from, to, behind, 0]))
    }

    fn from(self) -> u8 {
        self.0 as u8
    }

    fn to(self) -> u8 {
        (self.0 >> 8) as u8
    }

    fn predicting(self, vertex: u8) -> Prediction {
        bytemuck::cast(self.0 & 0xff_ffff | u32::from(vertex) << 24)
    }
}

/// A triangle's corners, as its low three bytes.
type Corners = u32;

/// The open edges: the gate, then a part of a ring that cannot fill, as a triangle adds at most one.
/// It is small enough to stay in registers.
#[derive(Clone, Copy, Default)]
struct Front {
    gate: Edge,
    first: u8,
    end: u8,
}

/// Any byte is an index, with room for a vector after it.
const ROOM: usize = 256 + 4;

type Ring = [Edge; ROOM];

impl Front {
    fn next(self, ring: &Ring) -> Edge {
        ring[usize::from(self.first)]
    }

    fn last(self, ring: &Ring) -> Edge {
        ring[usize::from(self.end.wrapping_sub(1))]
    }

    fn start(&mut self, ring: &mut Ring, [a, b, c]: [u8; 3]) -> Corners {
        ring[..2].copy_from_slice(&[Edge::new(b, a, c), Edge::new(a, c, b)]);
        *self = Self { gate: Edge::new(c, b, a), first: 0, end: 2 };
        Edge::new(a, b, c).0
    }

    /// Takes [`NEW`] with `vertex`, [`RIGHT`] or [`DROP`], and returns the triangle. It has no
    /// branch, since no processor predicts these steps in an irregular mesh.
    #[inline(always)]
    fn advance(&mut self, ring: &mut Ring, step: u8, vertex: u8) -> Corners {
        let (Edge(gate), next) = (self.gate, self.next(ring));
        let c = select(step == NEW, u32::from(vertex) << 8, next.0 & 0xff00);
        let abc = gate & 0xffff | c << 8;
        let acb = Edge(gate & 0xff | c | gate << 8 & 0xff_0000);
        let cba = Edge(abc.swap_bytes() >> 8);
        self.gate = select(step == NEW, cba, select(step == DROP, next, acb));
        ring[usize::from(self.end)] = acb;
        self.first = self.first.wrapping_add((step != NEW).into());
        self.end = self.end.wrapping_add((step == NEW).into());
        abc
    }

    /// Takes [`LEFT`], which is rare, and would make every step wait for the one before.
    #[inline(always)]
    fn close_left(&mut self, ring: &Ring) -> Corners {
        let (a, b, c) = (self.gate.from(), self.gate.to(), self.last(ring).from());
        self.end = self.end.wrapping_sub(1);
        self.gate = Edge::new(c, b, a);
        Edge::new(a, b, c).0
    }
}

/// The triangles not yet walked, by the vertices at their corners.
struct Unwalked<'a> {
    triangles: &'a [[u8; 3]],
    left: u128,
    around: [u128; MAX_CLUSTER_VERTICES],
}

impl<'a> Unwalked<'a> {
    fn new(triangles: &'a [[u8; 3]]) -> Self {
        let mut around = [0; MAX_CLUSTER_VERTICES];
        for (index, triangle) in triangles.iter().enumerate() {
            triangle.iter().for_each(|&vertex| around[usize::from(vertex)] |= 1 << index);
        }
        Self { triangles, left: u128::MAX >> (MAX_CLUSTER_TRIANGLES - triangles.len()), around }
    }

    fn take_first(&mut self) -> Option<[u8; 3]> {
        let triangle = *self.triangles.get(self.left.trailing_zeros() as usize)?;
        self.left &= self.left - 1;
        Some(triangle)
    }

    /// Takes a triangle that has the edge from `a` to `b`, and returns its third vertex.
    fn take_across(&mut self, a: u8, b: u8) -> Option<u8> {
        let mut sharing = self.left & self.around[usize::from(a)] & self.around[usize::from(b)];
        while sharing != 0 {
            let index = sharing.trailing_zeros() as usize;
            let t = self.triangles[index];
            if let Some(corner) = (0..3).find(|&i| t[i] == a && t[(i + 1) % 3] == b) {
                self.left &= !(1 << index);
                return Some(t[(corner + 2) % 3]);
            }
            sharing &= sharing - 1;
        }
        None
    }
}

/// The vertices in the order in which the walk meets them.
pub struct VertexOrder {
    /// The cluster's own index of each.
    pub sources: Vec<u8>,
    pub predictions: Vec<Prediction>,
    /// As the decoder will have them.
    pub triangles: Vec<[u8; 3]>,
    numbers: [Option<u8>; MAX_CLUSTER_VERTICES],
}

impl VertexOrder {
    fn add(&mut self, source: u8, gate: Edge) -> u8 {
        let number = self.sources.len() as u8;
        self.sources.push(source);
        self.predictions.push(gate.predicting(number));
        self.numbers[usize::from(source)] = Some(number);
        number
    }

    /// A name counts back from the newest vertex.
    fn name_of(&self, number: u8) -> u8 {
        (self.sources.len() as u8).saturating_sub(1) - number
    }
}

/// Appends a cluster's steps and names. `distance` chooses what predicts a vertex that has no gate.
pub fn encode(
    triangles: &[[u8; 3]],
    distance: impl Fn(u8, u8) -> u64,
    packed_steps: &mut Vec<u8>,
    names: &mut Vec<u8>,
) -> VertexOrder {
    let mut unwalked = Unwalked::new(triangles);
    let mut order = VertexOrder {
        sources: Vec::with_capacity(MAX_CLUSTER_VERTICES),
        predictions: Vec::with_capacity(MAX_CLUSTER_VERTICES),
        triangles: Vec::with_capacity(triangles.len()),
        numbers: [None; MAX_CLUSTER_VERTICES],
    };
    let mut ring = [Edge::default(); ROOM];
    let mut front = Front::default();
    let mut steps = Vec::with_capacity(2 * triangles.len());
    while let Some(triangle) = unwalked.take_first() {
        steps.push(START);
        let first = triangle.map(|source| {
            if let Some(number) = order.numbers[usize::from(source)] {
                names.push(order.name_of(number));
                return number;
            }
            let earlier = (0..order.sources.len()).rev();
            let near =
                earlier.min_by_key(|&i| distance(order.sources[i], source)).unwrap_or(0) as u8;
            names.push(NEW_NAME | order.name_of(near));
            order.add(source, Edge::new(near, near, near))
        });
        front.start(&mut ring, first);
        order.triangles.push(first);
        walk_piece(front, &mut ring, &mut unwalked, &mut order, &mut steps, names);
        while steps.pop_if(|step| *step == DROP).is_some() {}
    }
    let pack = |three: &[u8]| three.iter().rev().fold(0, |byte, step| 6 * byte + step);
    packed_steps.extend(steps.chunks(3).map(pack));
    order
}

fn walk_piece(
    mut front: Front,
    ring: &mut Ring,
    unwalked: &mut Unwalked,
    order: &mut VertexOrder,
    steps: &mut Vec<u8>,
    names: &mut Vec<u8>,
) {
    loop {
        let (a, b) = (front.gate.from(), front.gate.to());
        let is_alone = front.first == front.end;
        let [source_a, source_b] = [a, b].map(|number| order.sources[usize::from(number)]);
        let Some(source) = unwalked.take_across(source_a, source_b) else {
            if is_alone {
                return;
            }
            steps.push(DROP);
            front.advance(ring, DROP, 0);
            continue;
        };
        let is_open = |edge: Edge, from, to| !is_alone && (edge.from(), edge.to()) == (from, to);
        let (step, c) = match order.numbers[usize::from(source)] {
            None => (NEW, order.add(source, front.gate)),
            Some(c) if is_open(front.next(ring), b, c) => (RIGHT, c),
            Some(c) if is_open(front.last(ring), c, a) => (LEFT, c),
            Some(c) => {
                names.push(order.name_of(c));
                (NAMED, c)
            }
        };
        match step {
            LEFT => front.close_left(ring),
            NAMED => front.advance(ring, NEW, c),
            _ => front.advance(ring, step, c),
        };
        order.triangles.push([a, b, c]);
        steps.push(step);
    }
}

/// A cluster's decoded walk. Its arrays lie together, so that one register reaches them all.
#[repr(C, align(4))]
pub struct Walk {
    /// Three for each triangle, and room to write the last as a vector.
    indices: [u8; 3 * MAX_CLUSTER_TRIANGLES + 16],
    /// By vertex.
    pub predictions: [Prediction; ROOM],
    ring: Ring,
    triangles: usize,
}

impl Default for Walk {
    fn default() -> Self {
        let (predictions, ring) = ([Prediction::default(); _], [Edge::default(); _]);
        Self { indices: [0; _], predictions, ring, triangles: 0 }
    }
}

impl Walk {
    pub fn triangles(&self) -> &[[u8; 3]] {
        &self.indices.as_chunks().0[..self.triangles]
    }

    /// The triangles, padded with zeros.
    pub fn words(&self) -> &[u32] {
        bytemuck::cast_slice(&self.indices[..(3 * self.triangles).next_multiple_of(4)])
    }

    /// Takes from 1 to [`MAX_CLUSTER_TRIANGLES`] triangles, and returns the count of vertices.
    /// Whatever the bytes, if that count fits a cluster, every index is below it, and every vertex but
    /// the first is predicted from earlier ones.
    pub fn decode(&mut self, steps: &mut &[u8], names: &mut &[u8], triangles: u8) -> Option<usize> {
        self.ring.fill(Edge::default());
        self.triangles = triangles.into();
        if steps.first()? % 6 != START {
            return None;
        }
        let count = dispatch!(Level::new(), simd => self.take_all(simd, steps, names))?;
        self.indices[3 * self.triangles..][..4].fill(0);
        Some(count as usize)
    }

    #[inline(always)]
    fn take_all<S: Simd>(&mut self, simd: S, steps: &mut &[u8], names: &mut &[u8]) -> Option<u32> {
        let (mut front, mut count, mut written) = (Front::default(), 0u32, 0usize);
        loop {
            for &step in &SENARY_DIGITS[usize::from(*steps.split_off_first()?)][..3] {
                let corners = if step < LEFT {
                    self.predictions[count as usize % 256] = front.gate.predicting(count as u8);
                    let corners = front.advance(&mut self.ring, step, count as u8);
                    count += u32::from(step == NEW);
                    corners
                } else if step == LEFT {
                    front.close_left(&self.ring)
                } else {
                    let corners;
                    (front, count, corners) = self.take_names(front, count, step, names)?;
                    corners
                };
                let place = &mut self.indices[3 * (written % MAX_CLUSTER_TRIANGLES)..][..4];
                place.copy_from_slice(&corners.to_le_bytes());
                written += usize::from(step != DROP);
                if written == self.triangles {
                    return Some(count);
                }
            }
            (front, count, written) = self.take_strides(simd, (front, count, written), steps);
        }
    }

    /// Takes whole bytes of steps, until one has a rare step, needs an edge that it opens itself, or
    /// has the last triangle.
    #[inline(always)]
    fn take_strides<S: Simd>(
        &mut self,
        simd: S,
        (front, count, mut written): (Front, u32, usize),
        steps: &mut &[u8],
    ) -> (Front, u32, usize) {
        let numbers = [0, 1, 2].map(|later| (count + later) << 24);
        let state = u32x4::simd_from(simd, [numbers[0], numbers[1], numbers[2], front.gate.0]);
        let mut state = state.to_bytes();
        let is_edge = u32x4::simd_from(simd, [0xff_ffff, 0xff_ffff, 0xff_ffff, 0]).to_bytes();
        let is_edge = is_edge.simd_eq(255);
        let (Front { mut first, mut end, .. }, mut number) = (front, count as u8);
        let (last, mut rest) = (self.triangles.min(MAX_CLUSTER_TRIANGLES), *steps);
        while let [byte, later @ ..] = rest
            && let Some(stride) = STRIDES[usize::from(*byte)]
            && stride.taken <= end.wrapping_sub(first)
            && written + usize::from(stride.triangle_count) < last
        {
            let open = bytemuck::cast_slice(&self.ring[first.into()..][..4]);
            let known = is_edge.select(u8x16::from_slice(simd, open), state);
            let edges = bytemuck::cast_slice_mut(&mut self.ring[end.into()..][..4]);
            known.swizzle_dyn_within_blocks(stride.edges).store_slice(edges);
            let predictions = bytemuck::cast_slice_mut(&mut self.predictions[number.into()..][..4]);
            known.swizzle_dyn_within_blocks(stride.predictions).store_slice(predictions);
            let indices = &mut self.indices[3 * (written % MAX_CLUSTER_TRIANGLES)..][..16];
            known.swizzle_dyn_within_blocks(stride.triangles).store_slice(indices);
            state = known.swizzle_dyn_within_blocks(stride.state)
                + u8x16::simd_from(simd, stride.growth);
            first = first.wrapping_add(stride.taken);
            end = end.wrapping_add(stride.new_vertices);
            number = number.wrapping_add(stride.new_vertices);
            (written, rest) = (written + usize::from(stride.triangle_count), later);
        }
        *steps = rest;
        let gate = Edge(state.bitcast::<u32x4<S>>()[3]);
        (Front { gate, first, end }, count + u32::from(number.wrapping_sub(count as u8)), written)
    }

    /// Takes [`NAMED`] or [`START`].
    #[inline(always)]
    fn take_names(
        &mut self,
        mut front: Front,
        mut count: u32,
        step: u8,
        names: &mut &[u8],
    ) -> Option<(Front, u32, Corners)> {
        let named = |count: u32, name: u8| (count.saturating_sub(1) as u8).checked_sub(name);
        if step == NAMED {
            let corners =
                front.advance(&mut self.ring, NEW, named(count, *names.split_off_first()?)?);
            return Some((front, count, corners));
        }
        let mut triangle = [0; 3];
        for corner in &mut triangle {
            let name = *names.split_off_first()?;
            let (is_new, near) = (name & NEW_NAME != 0, named(count, name & !NEW_NAME)?);
            if count == 0 && !is_new {
                return None;
            }
            self.predictions[count as usize % 256] =
                Edge::new(near, near, near).predicting(count as u8);
            *corner = if is_new { count as u8 } else { near };
            count += u32::from(is_new);
        }
        let corners = front.start(&mut self.ring, triangle);
        Some((front, count, corners))
    }
}
