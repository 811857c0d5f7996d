//! Drops some of a patch's loose pieces, and grows others to stand in for them.

use crate::dag::patch::{Patch, Pieces};
use crate::dag::split::{self, Item};
use crate::dag::triangle::area;
use glam::{IVec3, Mat3A, Vec3A};

/// A survivor moves this share of the way to the middle of itself and the piece that it replaces.
const PULL: f32 = 0.5;

/// A connected piece, in positions from the group's origin.
#[derive(Clone, Copy, Default)]
pub(super) struct Piece {
    triangles: usize,
    material: u32,
    /// It goes on in another group, so it is left as it is.
    anchored: bool,
    /// It carries a picture, which stretching would spoil.
    masked: bool,
    area: f32,
    center: Vec3A,
    /// The direction in which it is longest, and its spread along and across that.
    axis: Vec3A,
    length: f32,
    width: f32,
    /// The area that it stands for.
    owed_area: f32,
    shift: Vec3A,
    dropped: bool,
}

/// What becomes of the survivors.
#[derive(Clone, Copy)]
pub(super) struct Growth {
    /// Their area, over the area that they stand for.
    pub area: f32,
    /// What their distances from each other are multiplied by.
    pub spread: f32,
}

/// A patch's pieces, and what is to become of each.
pub(super) struct Thinning<'a> {
    patch: &'a Patch,
    positions: Vec<Vec3A>,
    piece_of_point: &'a [u32],
    pieces: Vec<Piece>,
}

impl<'a> Thinning<'a> {
    /// `before` describes the pieces as they were before the patch was simplified.
    pub fn new(
        patch: &'a Patch,
        origin: IVec3,
        before: &'a Pieces,
        is_masked: impl Fn(u32) -> bool,
    ) -> Self {
        let positions = patch.positions_from(origin);
        let blank = |(&anchored, &owed_area)| Piece { anchored, owed_area, ..Piece::default() };
        let mut pieces: Vec<Piece> = before.anchored.iter().zip(&before.areas).map(blank).collect();
        let triangles = || {
            let points = (0..patch.triangles.len()).map(|triangle| patch.points_of(triangle));
            points.map(|points| {
                (
                    before.of_point[points[0] as usize] as usize,
                    points.map(|p| positions[p as usize]),
                )
            })
        };
        for (index, (piece, corners @ [a, b, c])) in triangles().enumerate() {
            let (piece, area) = (&mut pieces[piece], area(corners).max(1e-3));
            piece.triangles += 1;
            piece.material = patch.material_of(index);
            piece.masked |= is_masked(piece.material);
            piece.area += area;
            piece.center += ((a + b + c) / 3.0 - piece.center) * (area / piece.area);
        }
        let mut spreads = vec![Mat3A::ZERO; pieces.len()];
        for (index, corners) in triangles() {
            let (piece, spread) = (&mut pieces[index], &mut spreads[index]);
            let share = area(corners).max(1e-3) / piece.area;
            for offset in corners.map(|corner| corner - piece.center) {
                *spread +=
                    Mat3A::from_cols(offset * offset.x, offset * offset.y, offset * offset.z)
                        * share;
                if offset.length_squared() > piece.axis.length_squared() {
                    piece.axis = offset;
                }
            }
        }
        for (piece, spread) in pieces.iter_mut().zip(spreads) {
            for _ in 0..3 {
                piece.axis = (spread * piece.axis.normalize_or(Vec3A::X)).normalize_or(Vec3A::X);
            }
            let (along, all) = (
                piece.axis.dot(spread * piece.axis),
                spread.x_axis.x + spread.y_axis.y + spread.z_axis.z,
            );
            piece.length = along.sqrt().max(1.0);
            piece.width = (all - along).max(1e-6 * along).sqrt().max(0.1);
        }
        Self { patch, positions, piece_of_point: &before.of_point, pieces }
    }

    /// The usual distance between neighbouring pieces; unlimited if there is no pair to thin.
    pub fn spacing(&self) -> f32 {
        let distance = |&(kept, gone): &(usize, usize)| {
            self.pieces[kept].center.distance(self.pieces[gone].center)
        };
        let mut distances: Vec<f32> = self.pairs().iter().map(distance).collect();
        distances.sort_by(f32::total_cmp);
        // Crossed cards have one centre, and yet neither can stand for the other.
        let size = (self.pieces.iter().map(|piece| piece.area).sum::<f32>()
            / self.pieces.len() as f32)
            .sqrt();
        distances.get(distances.len() / 2).map_or(f32::MAX, |&distance| distance.max(size / 4.0))
    }

    /// Neighbours of one material, the larger first.
    fn pairs(&self) -> Vec<(usize, usize)> {
        let free =
            self.pieces.iter().zip(0..).filter(|(piece, _)| !piece.anchored && piece.triangles > 0);
        let mut items: Vec<Item> =
            free.map(|(piece, id)| Item { place: piece.center.as_ivec3(), id }).collect();
        let piece = |item: &Item| &self.pieces[item.id as usize];
        items.sort_by_key(|item| piece(item).material);
        let mut pairs = Vec::new();
        for items in items.chunk_by_mut(|a, b| piece(a).material == piece(b).material) {
            split::order_in_space(items);
            pairs.extend(items.as_chunks().0.iter().map(|[a, b]| {
                let (kept, gone) =
                    if piece(a).owed_area >= piece(b).owed_area { (a, b) } else { (b, a) };
                (kept.id as usize, gone.id as usize)
            }));
        }
        pairs
    }

    /// Drops the smaller of each pair, cheapest for its triangles first, until few enough triangles are left.
    pub fn drop_down_to(&mut self, target_triangles: usize) {
        let mut pairs = self.pairs();
        pairs.sort_by_cached_key(|&(kept, gone)| {
            let (kept, gone) = (&self.pieces[kept], &self.pieces[gone]);
            let size = (gone.owed_area / gone.triangles as f32).sqrt();
            (size * (gone.center.distance(kept.center) + gone.length)).to_bits()
        });
        let mut triangles = self.patch.triangles.len();
        for (kept, gone) in pairs {
            if triangles <= target_triangles {
                break;
            }
            self.pieces[gone].dropped = true;
            let (gone, kept) = (self.pieces[gone], &mut self.pieces[kept]);
            kept.owed_area += gone.owed_area;
            kept.shift =
                (gone.center - kept.center) * (PULL * gone.owed_area / kept.owed_area.max(1e-3));
            triangles -= gone.triangles;
        }
    }

    /// The survivors, with no vertex moved yet.
    pub fn survivors(&self) -> Patch {
        let survives =
            |&triangle: &usize| !self.piece_at(self.patch.points_of(triangle)[0] as usize).dropped;
        let triangles =
            (0..self.patch.triangles.len()).filter(survives).map(|t| self.patch.triangles[t]);
        Patch {
            triangles: triangles.collect(),
            wedges: self.patch.wedges.clone(),
            points: self.patch.points.clone(),
        }
    }

    fn piece_at(&self, point: usize) -> &Piece {
        &self.pieces[self.piece_of_point[point] as usize]
    }

    /// Moves the points of the survivors.
    ///
    /// A piece gains as much in length as in width, so a needle widens and keeps to its twig.
    pub fn grow(
        &self,
        Growth { area: factor, spread }: Growth,
        origin: IVec3,
        points: &mut [IVec3],
    ) {
        let stretches = |piece: &Piece| {
            let growth = (factor * piece.owed_area / piece.area).clamp(0.25, 16.0);
            let (length, width) = (piece.length, piece.width);
            let gain = (((length - width).powi(2) + 4.0 * length * width * growth).sqrt()
                - length
                - width)
                / 2.0;
            if piece.masked {
                [growth.sqrt(); 2]
            } else {
                [1.0 + gain / length, 1.0 + gain / width]
            }
        };
        let stretches: Vec<[f32; 2]> = self.pieces.iter().map(stretches).collect();
        let total: f32 = self.pieces.iter().map(|piece| piece.area).sum();
        let middle: Vec3A =
            self.pieces.iter().map(|piece| piece.center * (piece.area / total)).sum();
        for (index, point) in points.iter_mut().enumerate() {
            let piece = self.piece_at(index);
            if !piece.anchored && !piece.dropped && piece.triangles > 0 {
                let [along, across] = stretches[self.piece_of_point[index] as usize];
                let offset = self.positions[index] - piece.center;
                let grown =
                    offset * across + piece.axis * (offset.dot(piece.axis) * (along - across));
                *point = crate::dag::patch::lattice_point(
                    origin,
                    middle.lerp(piece.center + piece.shift, spread) + grown,
                );
            }
        }
    }
}
