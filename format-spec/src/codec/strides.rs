//! Three steps of a [walk](super::walk) at once.
//!
//! The common steps only move vertex numbers about. So all that three of them yield is a shuffle of
//! sixteen bytes: the next three open edges, each followed by the number of a new vertex, and the gate.

use super::walk::{DROP, NEW, SENARY_DIGITS};

/// Where the gate lies among the sixteen.
const GATE: u8 = 12;

/// Each array but the last holds places among the sixteen bytes. Spare ones name a vertex of the gate.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Stride {
    pub triangles: [u8; 16],
    /// Those of the new vertices, and the edges that they open.
    pub predictions: [u8; 16],
    pub edges: [u8; 16],
    /// The next gate and numbers, once `growth` is added.
    pub state: [u8; 16],
    pub growth: [u8; 16],
    pub new_vertices: u8,
    pub triangle_count: u8,
    /// The open edges that it takes.
    pub taken: u8,
}

/// By a byte of steps; `None` if one of them is rare.
pub static STRIDES: [Option<&Stride>; 256] = {
    static COMMON: [Stride; 27] = {
        let mut all = [Stride::of([NEW; 3]); 27];
        let mut index = 0;
        while index < 27 {
            all[index as usize] = Stride::of([index % 3, index / 3 % 3, index / 9]);
            index += 1;
        }
        all
    };
    let mut strides = [None; 256];
    let mut byte = 0;
    while byte < 256 {
        if let [a @ ..=DROP, b @ ..=DROP, c @ ..=DROP, _] = SENARY_DIGITS[byte] {
            strides[byte] = Some(&COMMON[(a + 3 * b + 9 * c) as usize]);
        }
        byte += 1;
    }
    strides
};

impl Stride {
    const fn of(steps: [u8; 3]) -> Self {
        let [mut triangles, mut predictions, mut edges] = [[GATE; 16]; 3];
        let (mut new_vertices, mut triangle_count, mut taken) = (0, 0, 0);
        let [mut a, mut b, mut behind] = [GATE, GATE + 1, GATE + 2];
        let mut index = 0;
        while index < 3 {
            let (step, next) = (steps[index], 4 * taken);
            let c = if step == NEW { 4 * new_vertices + 3 } else { next + 1 };
            if step != DROP {
                put(&mut triangles, triangle_count, [a, b, c]);
                triangle_count += 1;
            }
            if step == NEW {
                put(&mut predictions, new_vertices, [a, b, behind, c]);
                put(&mut edges, new_vertices, [a, c, b, GATE]);
                new_vertices += 1;
                [a, behind] = [c, a];
            } else {
                taken += 1;
                [a, b, behind] = if step == DROP { [next, next + 1, next + 2] } else { [a, c, b] };
            }
            index += 1;
        }
        let (state, n) = ([0, 0, 0, 3, 0, 0, 0, 7, 0, 0, 0, 11, a, b, behind, 0], new_vertices);
        let growth = [0, 0, 0, n, 0, 0, 0, n, 0, 0, 0, n, 0, 0, 0, 0];
        Self { triangles, predictions, edges, state, growth, new_vertices, triangle_count, taken }
    }
}

const fn put<const N: usize>(records: &mut [u8; 16], index: u8, record: [u8; N]) {
    records.as_chunks_mut().0[index as usize] = record;
}
