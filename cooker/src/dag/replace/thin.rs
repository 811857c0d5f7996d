//! Drops some of a group's pieces, and widens their neighbours to stand in for them (Cook, Halstead,
//! Planck and Ryu 2007, "Stochastic Simplification of Aggregate Detail").

use super::{Draft, Judge, widen};
use crate::dag::patch::{Patch, lattice_point};
use crate::dag::simplify::{self, LoosePieces, Simplified, Task};
use crate::dag::split::{self, Item};
use crate::dag::triangle::area;
use glam::Vec3A;

/// Once a collapse would move a piece by this share of the way to its neighbour, it is dropped instead.
const ERROR_PER_SPACING: f32 = 0.35;
/// Among many pieces, one that moves shows this much of what a crack as wide would.
const VISIBLE_SHARE: f32 = 0.5;
/// A survivor moves this share of the way to the middle of itself and the piece that it replaces.
const PULL: f32 = 0.7;

/// A connected piece, in positions from the group's origin.
#[derive(Clone, Copy, Default)]
struct Piece {
    triangles: usize,
    material: u32,
    area: f32,
    center: Vec3A,
}

/// Drops pieces down to the target, and leaves the shapes of the others alone.
pub(super) fn whole_pieces(judge: &Judge, _: Option<&Draft>) -> Option<Draft> {
    let patch = judge.group.patch.clone();
    thin_out(Simplified { patch, shape_error: 0.0, look_error: 0.0, shading_error: 0.0 }, judge)
}

/// Simplifies each piece as far as it keeps its shape, then drops pieces down to the target.
pub(super) fn simplified_pieces(judge: &Judge, _: Option<&Draft>) -> Option<Draft> {
    let (group, level) = (judge.group, judge.level);
    let pieces = describe(&group.patch, judge);
    let spacing = usual_spacing(&pieces, &pairs(&pieces, judge))?;
    let is_masked = |piece: &Piece| level.palette.finish(piece.material).has_holes;
    let (spare, samples) = (spare_triangles(&pieces, judge, is_masked), judge.vertex_samples());
    spare.iter().find(|&&spare| spare > 0)?;
    let simplified = simplify::simplify(&Task {
        loose: Some(LoosePieces {
            piece_of_point: &judge.pieces.of_point,
            spare_triangles: &spare,
            moves_vertices: !pieces.iter().any(is_masked),
        }),
        most_error: ERROR_PER_SPACING * spacing,
        inherited_error: 0.0,
        ..group.task(&samples, level)
    });
    thin_out(simplified, judge)
}

fn thin_out(mut simplified: Simplified, judge: &Judge) -> Option<Draft> {
    let target = judge.group.target_triangles(judge.level.kept_share);
    let (areas, moved) = drop_down_to(&mut simplified.patch, target, judge);
    judge.group.is_reduced_by(&simplified.patch).then_some(())?;
    let most_shift = areas.iter().copied().fold(0.0, f32::max).sqrt();
    simplified.patch = widen::to_cover(&simplified.patch, &areas, 1.0, most_shift, judge).0;
    simplified.shape_error = simplified.shape_error.max(VISIBLE_SHARE * moved);
    judge.draft(simplified)
}

/// The group's pieces as they are in a patch that was made from it.
fn describe(patch: &Patch, judge: &Judge) -> Vec<Piece> {
    let mut pieces = vec![Piece::default(); judge.pieces.areas.len()];
    for (triangle, corners) in patch.corners_from(judge.group.origin).into_iter().enumerate() {
        let ([a, b, c], area) = (corners, area(corners).max(1e-3));
        let piece = &mut pieces[judge.pieces.of_triangle(patch, triangle)];
        piece.triangles += 1;
        piece.material = patch.material_of(triangle);
        piece.area += area;
        piece.center += ((a + b + c) / 3.0 - piece.center) * (area / piece.area);
    }
    pieces
}

/// How many triangles each piece can lose: a needle keeps one, a card with a mask two, so that all
/// of its picture stays, and a closed piece four.
fn spare_triangles(
    pieces: &[Piece],
    judge: &Judge,
    is_masked: impl Fn(&Piece) -> bool,
) -> Vec<u32> {
    let mut points = vec![0; pieces.len()];
    judge.pieces.of_point.iter().for_each(|&piece| points[piece as usize] += 1);
    let spare = |(piece, points): (&Piece, usize)| {
        // By Euler's formula, only a closed piece has this many triangles for its points.
        let is_closed = piece.triangles + 4 >= 2 * points;
        let least = if is_closed { 4 } else { 1 + usize::from(is_masked(piece)) };
        piece.triangles.saturating_sub(least) as u32
    };
    pieces.iter().zip(points).map(spare).collect()
}

/// Neighbours of one material, neither of which goes on in another group.
fn pairs(pieces: &[Piece], judge: &Judge) -> Vec<[usize; 2]> {
    let free = (0..pieces.len()).filter(|&k| !judge.pieces.anchored[k] && pieces[k].triangles > 0);
    let mut items: Vec<Item> =
        free.map(|k| Item { place: pieces[k].center.as_ivec3(), id: k as u32 }).collect();
    let material = |item: &Item| pieces[item.id as usize].material;
    items.sort_by_key(material);
    let mut pairs = Vec::new();
    for items in items.chunk_by_mut(|a, b| material(a) == material(b)) {
        split::order_in_space(items);
        pairs
            .extend(items.as_chunks().0.iter().map(|pair: &[Item; 2]| pair.map(|i| i.id as usize)));
    }
    pairs
}

/// The median distance within a pair; `None` if there is none.
fn usual_spacing(pieces: &[Piece], pairs: &[[usize; 2]]) -> Option<f32> {
    // Crossed cards have one centre, and yet neither can stand for the other.
    let distance = |&[a, b]: &[usize; 2]| {
        let size = pieces[a].area.min(pieces[b].area).sqrt();
        pieces[a].center.distance(pieces[b].center).max(size / 4.0)
    };
    let mut distances: Vec<f32> = pairs.iter().map(distance).collect();
    distances.sort_by(f32::total_cmp);
    distances.get(distances.len() / 2).copied()
}

/// Drops the smaller of each pair, cheapest for its triangles first, until few enough triangles are
/// left. Returns the area that each piece then stands for, and how far the area of those that went
/// has moved, as a root mean square.
fn drop_down_to(patch: &mut Patch, target_triangles: usize, judge: &Judge) -> (Vec<f32>, f32) {
    let (pieces, mut areas) = (describe(patch, judge), judge.pieces.areas.clone());
    let mut pairs = pairs(&pieces, judge);
    pairs.iter_mut().filter(|[a, b]| areas[*a] < areas[*b]).for_each(|pair| pair.reverse());
    pairs.sort_by_cached_key(|&[kept, gone]| {
        let (size, apart) = (areas[gone].sqrt(), pieces[gone].center.distance(pieces[kept].center));
        (size * (apart + size / 2.0) / (pieces[gone].triangles as f32).sqrt()).to_bits()
    });
    let (mut triangles, mut shifts) = (patch.triangles.len(), vec![Vec3A::ZERO; pieces.len()]);
    let (mut is_dropped, mut moved, mut dropped) =
        (vec![false; pieces.len()], 0.0, f32::MIN_POSITIVE);
    for [kept, gone] in pairs {
        if triangles <= target_triangles {
            break;
        }
        is_dropped[gone] = true;
        areas[kept] += areas[gone];
        let share = areas[gone] / areas[kept].max(1e-3);
        shifts[kept] = (pieces[gone].center - pieces[kept].center) * (PULL * share);
        dropped += areas[gone];
        moved += (pieces[gone].center.distance_squared(pieces[kept].center) - moved)
            * (areas[gone] / dropped);
        areas[gone] = 0.0;
        triangles -= pieces[gone].triangles;
    }
    let survives = |&triangle: &usize| !is_dropped[judge.pieces.of_triangle(patch, triangle)];
    patch.triangles =
        (0..patch.triangles.len()).filter(survives).map(|t| patch.triangles[t]).collect();
    for (point, &piece) in patch.points.iter_mut().zip(&judge.pieces.of_point) {
        *point = lattice_point(*point, shifts[piece as usize]);
    }
    (areas, f32::sqrt(moved))
}
