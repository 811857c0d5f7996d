//! Connectivity: a cluster's triangles as a spiral walk over open edges, after Rossignac 1999,
//! "Edgebreaker". Unlike his, it takes any triangles: non-manifold, degenerate or loose.

use crate::{MAX_CLUSTER_TRIANGLES, MAX_CLUSTER_VERTICES};

/// The gate's triangle has a new vertex.
const NEW: u8 = 0;
/// Its vertex is the end of the next open edge.
const RIGHT: u8 = 1;
/// Its vertex is the start of the last open edge.
const LEFT: u8 = 2;
/// The gate has no triangle.
const DROP: u8 = 3;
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

/// For each vertex, the earlier ones that predict it: the two of its gate, and the one behind that.
pub type Predictors = [[u8; 4]; MAX_CLUSTER_VERTICES];

/// A directed edge that a later triangle may have, and the vertex behind it.
#[derive(Clone, Copy, Default)]
#[repr(align(4))]
struct Edge {
    from: u8,
    to: u8,
    behind: u8,
}

/// The open edges: the gate, then a ring that cannot fill, as a triangle adds at most one.
struct Front {
    gate: Edge,
    ring: [Edge; 256],
    first: u8,
    end: u8,
}

impl Front {
    fn new() -> Self {
        Self { gate: Edge::default(), ring: [Edge::default(); 256], first: 0, end: 0 }
    }

    fn next(&self) -> Edge {
        self.ring[usize::from(self.first)]
    }

    fn last(&self) -> Edge {
        self.ring[usize::from(self.end.wrapping_sub(1))]
    }

    fn push(&mut self, edge: Edge) {
        self.ring[usize::from(self.end)] = edge;
        self.end = self.end.wrapping_add(1);
    }

    fn start(&mut self, [a, b, c]: [u8; 3]) {
        self.first = self.end;
        self.gate = Edge { from: c, to: b, behind: a };
        self.push(Edge { from: b, to: a, behind: c });
        self.push(Edge { from: a, to: c, behind: b });
    }

    fn grow(&mut self, c: u8) -> [u8; 3] {
        let Edge { from: a, to: b, .. } = self.gate;
        self.push(Edge { from: a, to: c, behind: b });
        self.gate = Edge { from: c, to: b, behind: a };
        [a, b, c]
    }

    fn close_right(&mut self) -> [u8; 3] {
        let (Edge { from: a, to: b, .. }, c) = (self.gate, self.next().to);
        self.first = self.first.wrapping_add(1);
        self.gate = Edge { from: a, to: c, behind: b };
        [a, b, c]
    }

    fn close_left(&mut self) -> [u8; 3] {
        let (Edge { from: a, to: b, .. }, c) = (self.gate, self.last().from);
        self.end = self.end.wrapping_sub(1);
        self.gate = Edge { from: c, to: b, behind: a };
        [a, b, c]
    }

    fn drop_gate(&mut self) {
        self.gate = self.next();
        self.first = self.first.wrapping_add(1);
    }

    fn predictors(&self) -> [u8; 4] {
        [self.gate.from, self.gate.to, self.gate.behind, 0]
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
    pub predictors: Predictors,
    numbers: [Option<u8>; MAX_CLUSTER_VERTICES],
}

impl VertexOrder {
    fn add(&mut self, source: u8, predictors: [u8; 4]) -> u8 {
        let number = self.sources.len() as u8;
        self.sources.push(source);
        self.predictors[usize::from(number)] = predictors;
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
        predictors: [[0; 4]; MAX_CLUSTER_VERTICES],
        numbers: [None; MAX_CLUSTER_VERTICES],
    };
    let mut front = Front::new();
    let mut steps = Vec::with_capacity(2 * triangles.len());
    while let Some(triangle) = unwalked.take_first() {
        steps.push(START);
        front.start(triangle.map(|source| {
            if let Some(number) = order.numbers[usize::from(source)] {
                names.push(order.name_of(number));
                return number;
            }
            let earlier = (0..order.sources.len()).rev();
            let near = earlier.min_by_key(|&i| distance(order.sources[i], source)).unwrap_or(0);
            names.push(NEW_NAME | order.name_of(near as u8));
            order.add(source, [near as u8; 4])
        }));
        walk_piece(&mut front, &mut unwalked, &mut order, &mut steps, names);
        while steps.pop_if(|step| *step == DROP).is_some() {}
    }
    let pack = |three: &[u8]| three.iter().rev().fold(0, |byte, step| 6 * byte + step);
    packed_steps.extend(steps.chunks(3).map(pack));
    order
}

fn walk_piece(
    front: &mut Front,
    unwalked: &mut Unwalked,
    order: &mut VertexOrder,
    steps: &mut Vec<u8>,
    names: &mut Vec<u8>,
) {
    loop {
        let Edge { from: a, to: b, .. } = front.gate;
        let is_alone = front.first == front.end;
        let [source_a, source_b] = [a, b].map(|number| order.sources[usize::from(number)]);
        let Some(source) = unwalked.take_across(source_a, source_b) else {
            if is_alone {
                return;
            }
            steps.push(DROP);
            front.drop_gate();
            continue;
        };
        let is_open = |edge: Edge, from, to| !is_alone && edge.from == from && edge.to == to;
        let (step, _) = match order.numbers[usize::from(source)] {
            None => (NEW, front.grow(order.add(source, front.predictors()))),
            Some(c) if is_open(front.next(), b, c) => (RIGHT, front.close_right()),
            Some(c) if is_open(front.last(), c, a) => (LEFT, front.close_left()),
            Some(c) => {
                names.push(order.name_of(c));
                (NAMED, front.grow(c))
            }
        };
        steps.push(step);
    }
}

/// Fills `triangles` and `predictors`, and returns the count of vertices. Whatever the bytes, every
/// index that it writes is 0 or below that count.
pub fn decode(
    packed_steps: &mut &[u8],
    names: &mut &[u8],
    triangles: &mut [[u8; 3]],
    predictors: &mut Predictors,
) -> Option<usize> {
    let mut front = Front::new();
    let mut count = 0usize;
    let mut add = |count: &mut usize, from: [u8; 4]| {
        *predictors.get_mut(*count)? = from;
        *count += 1;
        Some(*count as u8 - 1)
    };
    let named = |count: usize, name: u8| (count.saturating_sub(1) as u8).checked_sub(name);
    let mut written = 0;
    loop {
        for &step in &SENARY_DIGITS[usize::from(*packed_steps.split_off_first()?)][..3] {
            triangles[written] = match step {
                NEW => front.grow(add(&mut count, front.predictors())?),
                RIGHT => front.close_right(),
                LEFT => front.close_left(),
                DROP => {
                    front.drop_gate();
                    continue;
                }
                NAMED => front.grow(named(count, *names.split_off_first()?)?),
                _ => {
                    let mut triangle = [0; 3];
                    for corner in &mut triangle {
                        let name = *names.split_off_first()?;
                        *corner = named(count, name & !NEW_NAME)?;
                        if name & NEW_NAME != 0 {
                            *corner = add(&mut count, [*corner; 4])?;
                        }
                    }
                    front.start(triangle);
                    triangle
                }
            };
            written += 1;
            if written == triangles.len() {
                return Some(count);
            }
        }
    }
}
