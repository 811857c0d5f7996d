//! Convex parts of a triangle.

use glam::{Vec3A, Vec4, Vec4Swizzles};

/// A convex part of a triangle `a b c`, with corners at `a + u (b - a) + v (c - a)`. One with three
/// corners repeats the last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Piece {
    pub u: Vec4,
    pub v: Vec4,
}

/// The pieces that a cut leaves, each with its side. Corners 0 to 3 are the old ones, and 4 to 7
/// are where the cut crosses the edges that start at those.
#[derive(Clone, Copy)]
struct Pattern {
    pieces: [([u8; 4], bool); 4],
    count: usize,
}

/// By whether the piece has three corners, then by a bit for each corner on the positive side.
static PATTERNS: [[Pattern; 16]; 2] = {
    let mut patterns = [[Pattern { pieces: [([0; 4], false); 4], count: 0 }; 16]; 2];
    let mut index = 0;
    while index < 32 {
        let pattern = &mut patterns[index / 16][index % 16];
        pattern.add_side(index / 16 == 1, index % 16, true);
        pattern.add_side(index / 16 == 1, !index % 16, false);
        index += 1;
    }
    patterns
};

impl Pattern {
    /// Walks round the outline of the side that has the corners in `mask`, and fans it out.
    const fn add_side(&mut self, three_corners: bool, mask: usize, positive: bool) {
        let (mut outline, mut length, mut corner) = ([0u8; 8], 0, 0);
        while corner < 4 {
            let inside = mask >> corner & 1 == 1;
            if inside && !(three_corners && corner == 3) {
                outline[length] = corner;
                length += 1;
            }
            if inside != (mask >> ((corner + 1) % 4) & 1 == 1) {
                outline[length] = 4 + corner;
                length += 1;
            }
            corner += 1;
        }
        let mut second = 1;
        while second + 1 < length {
            let last = if second + 2 < length { second + 2 } else { second + 1 };
            let corners = [outline[0], outline[second], outline[second + 1], outline[last]];
            self.pieces[self.count] = (corners, positive);
            self.count += 1;
            second += 2;
        }
    }
}

impl Piece {
    pub const WHOLE: Self =
        Self { u: Vec4::new(0.0, 1.0, 0.0, 0.0), v: Vec4::new(0.0, 0.0, 1.0, 1.0) };

    /// Its share of the triangle's area.
    pub fn share(&self) -> f32 {
        (self.u * self.v.yzwx() - self.v * self.u.yzwx()).element_sum().abs()
    }

    /// The x, y and z of its corners.
    #[inline(always)]
    pub fn coordinates(&self, [a, b, c]: [Vec3A; 3]) -> [Vec4; 3] {
        let (b, c) = (b - a, c - a);
        let axis = |a: f32, b: f32, c: f32| self.u * b + self.v * c + a;
        [axis(a.x, b.x, c.x), axis(a.y, b.y, c.y), axis(a.z, b.z, c.z)]
    }

    /// Emits the parts on each side of where a linear function, given at the corners, is zero.
    #[inline(always)]
    pub fn cut(&self, sides: Vec4, mut emit: impl FnMut(Self, bool)) {
        let shares = sides / (sides - sides.yzwx());
        let with_crossings =
            |at: Vec4| -> [f32; 8] { bytemuck::cast([at, at + (at.yzwx() - at) * shares]) };
        let (u, v) = (with_crossings(self.u), with_crossings(self.v));
        let three_corners = (u[2] == u[3]) & (v[2] == v[3]);
        let pattern =
            &PATTERNS[usize::from(three_corners)][sides.cmpgt(Vec4::ZERO).bitmask() as usize % 16];
        for &([a, b, c, d], positive) in &pattern.pieces[..pattern.count] {
            let pick = |from: &[f32; 8]| {
                let at = |corner: u8| from[usize::from(corner % 8)];
                Vec4::new(at(a), at(b), at(c), at(d))
            };
            emit(Self { u: pick(&u), v: pick(&v) }, positive);
        }
    }
}
