//! The sides from which a model is seen, each under a light of its own.

use glam::{Vec2, Vec3A, Vec3Swizzles};

/// The corners of an icosahedron, turned so that none lies in a plane of the lattice. The first
/// six spread round the sphere, and the others lie opposite them.
const SIDES: [Vec3A; 6] = [
    Vec3A::new(0.12, 0.43, 0.89),
    Vec3A::new(0.04, 0.61, -0.79),
    Vec3A::new(-0.65, -0.76, -0.03),
    Vec3A::new(-0.39, 0.91, 0.13),
    Vec3A::new(0.88, -0.18, 0.43),
    Vec3A::new(0.80, -0.07, -0.60),
];
pub(super) const SIDE_COUNT: usize = 2 * SIDES.len();
/// The corners of half of that icosahedron's faces, as indices of sides.
const FACES: [[usize; 3]; 10] = [
    [0, 3, 8],
    [0, 3, 11],
    [0, 4, 7],
    [0, 4, 8],
    [0, 7, 11],
    [1, 3, 8],
    [1, 3, 10],
    [1, 5, 8],
    [2, 10, 11],
    [3, 10, 11],
];
pub(super) const BETWEEN_COUNT: usize = 2 * FACES.len();

/// An orthographic camera and its sun.
#[derive(Clone, Copy)]
pub(super) struct View {
    /// Right, up, and towards the eye. The first two are scaled to samples.
    pub rows: [Vec3A; 3],
    pub offset: Vec3A,
    pub to_eye: Vec3A,
    pub to_sun: Vec3A,
    pub to_sky: Vec3A,
    /// In samples.
    pub size: [usize; 2],
}

fn direction(side: usize) -> Vec3A {
    let axis = SIDES[side % SIDES.len()].normalize();
    if side < SIDES.len() { axis } else { -axis }
}

impl View {
    /// One sample to a unit, and with no picture yet.
    pub fn from_side(side: usize) -> Self {
        Self::towards(direction(side), side)
    }

    /// As [`Self::from_side`], from between three sides. The first [`BETWEEN_COUNT`] lie in the middle,
    /// and three times as many more lean towards one.
    pub fn between_sides(index: usize) -> Self {
        let (lean, face) = (index / BETWEEN_COUNT, index % BETWEEN_COUNT);
        let corners = FACES[face % FACES.len()].map(direction);
        let leaning = corners.get(lean.wrapping_sub(1)).map_or(Vec3A::ZERO, |&corner| 2.5 * corner);
        let axis = (corners.iter().sum::<Vec3A>() + leaning).normalize();
        Self::towards(if face < FACES.len() { axis } else { -axis }, face + 5 * lean)
    }

    /// `side` chooses the sun.
    fn towards(to_eye: Vec3A, side: usize) -> Self {
        let right = to_eye.any_orthonormal_vector();
        let up = to_eye.cross(right);
        // A sun that rakes shows the most; its height and its side vary from view to view.
        let across = [right, up, -right, -up][side % 4];
        let to_sun = (across + to_eye * [1.0, 0.3, 0.6][side % 3]).normalize();
        let rows = [right, up, to_eye];
        Self { rows, offset: Vec3A::ZERO, to_eye, to_sun, to_sky: across, size: [0; 2] }
    }

    /// The same camera, with the sun and the sky across from where they were.
    pub fn lit_from_across(self) -> Self {
        let to_sun = 2.0 * self.to_sun.dot(self.to_eye) * self.to_eye - self.to_sun;
        Self { to_sun, to_sky: -self.to_sky, ..self }
    }

    #[inline]
    pub fn project(&self, position: Vec3A) -> Vec3A {
        let [x, y, z] = self.rows;
        glam::Mat3A::from_cols(x, y, z).transpose() * position + self.offset
    }

    /// The point that lands at a place and a height.
    pub fn unproject(&self, projected: Vec3A) -> Vec3A {
        let along = |k: usize| (projected - self.offset)[k] / self.rows[k].length_squared();
        (0..3).map(|k| self.rows[k] * along(k)).sum()
    }

    /// The corners of the rectangle that some positions take up.
    pub fn outline(&self, positions: &[Vec3A]) -> [Vec2; 2] {
        let projected = positions.iter().map(|&position| self.project(position).xy());
        projected.fold([Vec2::MAX, Vec2::MIN], |[min, max], p| [min.min(p), max.max(p)])
    }

    /// Frames an outline with samples `spacing` apart, and `margin` more of them on each side.
    pub fn framing(self, [min, max]: [Vec2; 2], spacing: f32, margin: usize) -> Self {
        let [right, up, to_eye] = self.rows;
        Self {
            rows: [right / spacing, up / spacing, to_eye],
            offset: (margin as f32 - min / spacing).extend(0.0).into(),
            size: ((max - min) / spacing).to_array().map(|side| side as usize + 1 + 2 * margin),
            ..self
        }
    }
}
