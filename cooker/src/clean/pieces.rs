//! Finds canopies: needles, leaves and twigs that may be thinned out instead of simplified.

use super::CleanMesh;
use glam::{IVec3, Mat3, Vec3};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A larger piece is a surface in its own right.
const MOST_PIECE_TRIANGLES: u32 = 1536;
/// So is one that spans more than this share of the mesh, like a low-polygon trunk.
const MOST_PIECE_SPAN: f32 = 0.2;
/// Fewer pieces of a material are crumbs or parts, not a canopy.
const LEAST_PIECES: usize = 64;
/// So are pieces whose area lies in no more than about this many, as in furniture.
const LEAST_EQUAL_PIECES: f64 = 48.0;
/// So are pieces with less than this share of the mesh's area.
const LEAST_AREA_SHARE: f32 = 0.05;
/// Volume over area and span. A cube has 0.1, a brick 0.07, and a twig under 0.01.
const MOST_THICKNESS: f32 = 0.03;
/// Around a canopy's piece, other pieces have this many times the area of larger surfaces.
const LEAST_DOMINANCE: f32 = 2.0;

/// A small connected set of triangles, in lattice steps.
struct Piece {
    center: IVec3,
    span: f32,
    area: f32,
    is_thin: bool,
    /// The sum of `n nᵀ` over its area.
    facing: Mat3,
    material: u32,
}

/// What lies in one cell of a grid.
#[derive(Clone, Copy)]
struct Cell {
    loose_area: f32,
    other_area: f32,
    facing: Mat3,
}

const EMPTY: Cell = Cell { loose_area: 0.0, other_area: 0.0, facing: Mat3::ZERO };

/// Moves the triangles of canopies out of `triangles`, each with the centre of its piece.
pub(crate) fn take_canopy(mesh: &CleanMesh, triangles: &mut Vec<u32>) -> Vec<(u32, IVec3)> {
    let small = small_pieces(mesh, triangles);
    let of_one_piece = |a: &(u32, u32), b: &(u32, u32)| a.0 == b.0;
    if small.chunk_by(of_one_piece).nth(LEAST_PIECES - 1).is_none() {
        return Vec::new();
    }
    let corners = |&triangle: &u32| mesh.corners(triangle);
    let widen = |a: (IVec3, IVec3), b: (IVec3, IVec3)| (a.0.min(b.0), a.1.max(b.1));
    let boxes =
        triangles.par_iter().map(corners).map(|[a, b, c]| (a.min(b).min(c), a.max(b).max(c)));
    let (min, max) = boxes.reduce_with(widen).unwrap_or_default();
    let most_span = MOST_PIECE_SPAN * (max - min).as_vec3().length();
    let measured =
        small.par_chunk_by(of_one_piece).map(|members| (members, Piece::new(mesh, members)));
    let loose: Vec<_> =
        measured.filter(|(_, piece)| piece.span <= most_span && piece.area > 0.0).collect();
    if loose.len() < LEAST_PIECES {
        return Vec::new();
    }

    let mut taken = vec![false; mesh.source.triangles.len()];
    loose.iter().flat_map(|piece| piece.0).for_each(|member| taken[member.1 as usize] = true);
    let others: Vec<u32> = triangles.par_iter().copied().filter(|&t| !taken[t as usize]).collect();
    let materials =
        canopy_materials(mesh, &loose.iter().map(|piece| &piece.1).collect::<Vec<_>>(), &others);

    let mut canopy = Vec::new();
    for (members, piece) in &loose {
        match materials.contains(&piece.material) {
            true => canopy.extend(members.iter().map(|member| (member.1, piece.center))),
            false => members.iter().for_each(|member| taken[member.1 as usize] = false),
        }
    }
    triangles.retain(|&triangle| !taken[triangle as usize]);
    canopy
}

/// The triangles of small pieces that have no pinned point, each after a name for its piece, sorted.
fn small_pieces(mesh: &CleanMesh, triangles: &[u32]) -> Vec<(u32, u32)> {
    // Disjoint sets that threads share. A set's root is its least vertex, whoever joins it first.
    let parents: Vec<AtomicU32> =
        mesh.weld.par_iter().map(|&first| AtomicU32::new(first)).collect();
    let root = |mut vertex: u32| loop {
        let parent = parents[vertex as usize].load(Relaxed);
        let above = parents[parent as usize].load(Relaxed);
        if parent == above {
            return parent;
        }
        parents[vertex as usize].store(above, Relaxed);
        vertex = above;
    };
    let join = |a: u32, b: u32| loop {
        let (a, b) = (root(a), root(b));
        let (low, high) = (a.min(b), a.max(b));
        if a == b || parents[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok() {
            return;
        }
    };
    let vertices = |triangle: u32| mesh.source.triangles[triangle as usize];
    triangles.par_iter().map(|&triangle| vertices(triangle)).for_each(|[a, b, c]| {
        join(a, b);
        join(a, c);
    });

    let sizes: Vec<AtomicU32> = mesh.weld.par_iter().map(|_| AtomicU32::new(0)).collect();
    let piece_of = |triangle: u32| root(vertices(triangle)[0]);
    let is_small = |piece: u32| sizes[piece as usize].load(Relaxed) <= MOST_PIECE_TRIANGLES;
    triangles.par_iter().for_each(|&triangle| {
        let piece = piece_of(triangle);
        if is_small(piece) {
            let pinned = !mesh.pinned.is_empty()
                && mesh.corners(triangle).iter().any(|p| mesh.pinned.contains(p));
            sizes[piece as usize]
                .fetch_add(if pinned { MOST_PIECE_TRIANGLES + 1 } else { 1 }, Relaxed);
        }
    });
    let named = triangles.par_iter().map(|&triangle| (piece_of(triangle), triangle));
    let mut small: Vec<_> = named.filter(|member| is_small(member.0)).collect();
    small.par_sort_unstable();
    small
}

impl Piece {
    fn new(mesh: &CleanMesh, members: &[(u32, u32)]) -> Self {
        let triangles = || members.iter().map(|member| mesh.corners(member.1));
        let (min, max) = triangles()
            .flatten()
            .fold((IVec3::MAX, IVec3::MIN), |(min, max), p| (min.min(p), max.max(p)));
        let (center, span) = ((min + max) / 2, (max - min).as_vec3().length());
        let (mut area, mut facing, mut moment, mut opening, mut flux) =
            (0.0, Mat3::ZERO, Vec3::ZERO, Vec3::ZERO, 0.0);
        for triangle in triangles() {
            let [a, b, c] = triangle.map(|corner| (corner - center).as_vec3());
            let normal = (b - a).cross(c - a) / 2.0;
            let (own, unit) = (normal.length(), normal.normalize_or_zero());
            facing += Mat3::from_cols(normal * unit.x, normal * unit.y, normal * unit.z);
            (area, moment) = (area + own, moment + (a + b + c) * (own / 3.0));
            (opening, flux) = (opening + normal, flux + a.dot(normal));
        }
        // Measured from the centroid, a flat open piece has no volume.
        let volume = (flux - opening.dot(moment / area)).abs() / 3.0;
        let material = mesh.source.material_of(members[0].1 as usize);
        Self {
            center,
            span,
            area,
            is_thin: volume <= MOST_THICKNESS * area * span,
            facing,
            material,
        }
    }
}

/// The materials whose loose pieces mostly stand among others, in the open and facing many ways.
/// Bolts on a plate are outweighed by it, and patches that tile a surface face one way.
fn canopy_materials(mesh: &CleanMesh, pieces: &[&Piece], others: &[u32]) -> Vec<u32> {
    let mut spans: Vec<f32> = pieces.iter().map(|piece| piece.span).collect();
    let side = 2.0 * *spans.select_nth_unstable_by(pieces.len() / 2, f32::total_cmp).1;
    let cell_at = |point: Vec3, offset: f32| (point / side + offset).floor().as_ivec3();
    let mut grid: HashMap<IVec3, Cell> = HashMap::new();
    let mut total_area = 0.0f64;
    for piece in pieces {
        let cell = grid.entry(cell_at(piece.center.as_vec3(), 0.0)).or_insert(EMPTY);
        (cell.loose_area, cell.facing) = (cell.loose_area + piece.area, cell.facing + piece.facing);
        total_area += f64::from(piece.area);
    }
    // Larger surfaces are sampled by area, with a few points a cell, or fewer if they are vast.
    let area_of = |&triangle: &u32| {
        let [a, b, c] = mesh.corners(triangle);
        (b - a).as_vec3().cross((c - a).as_vec3()).length() / 2.0
    };
    let areas: Vec<f32> = others.par_iter().map(area_of).collect();
    let other_area: f64 = areas.iter().copied().map(f64::from).sum();
    let weight = (side * side / 16.0).max((other_area / 1e6) as f32);
    let (mut owed, mut sequence) = (0.0, crate::dag::Scatter::default());
    for (&triangle, area) in others.iter().zip(areas) {
        owed += f64::from(area / weight);
        while owed >= 1.0 {
            owed -= 1.0;
            let point = sequence.point_in(mesh.corners(triangle).map(|corner| corner.as_vec3a()));
            grid.entry(cell_at(point.into(), 0.0)).or_insert(EMPTY).other_area += weight;
        }
    }

    let stands_in_a_canopy = |piece: &&Piece| {
        let (first, mut around) = (cell_at(piece.center.as_vec3(), -0.5), EMPTY);
        for cell in
            (0..8).filter_map(|k| grid.get(&(first + IVec3::new(k & 1, k >> 1 & 1, k >> 2))))
        {
            around.loose_area += cell.loose_area;
            around.other_area += cell.other_area;
            around.facing += cell.facing;
        }
        let alignment: f32 =
            (around.facing / around.loose_area).to_cols_array().iter().map(|e| e * e).sum();
        let tiles_a_surface = alignment > 0.7 && around.loose_area > 2.0 * side * side;
        piece.is_thin
            && !tiles_a_surface
            && around.loose_area >= LEAST_DOMINANCE * around.other_area
    };
    let verdicts: Vec<bool> = pieces.par_iter().map(stands_in_a_canopy).collect();
    let mut votes: BTreeMap<u32, Vote> = BTreeMap::new();
    for (piece, verdict) in pieces.iter().zip(verdicts) {
        votes.entry(piece.material).or_default().add(piece.area.into(), verdict);
    }
    votes.retain(|_, vote| vote.is_for_a_canopy());
    let canopy_area: f64 = votes.values().map(Vote::area).sum();
    let is_enough = canopy_area >= f64::from(LEAST_AREA_SHARE) * (total_area + other_area);
    votes.into_keys().filter(|_| is_enough).collect()
}

/// What one material's loose pieces say, by their area.
#[derive(Default)]
struct Vote {
    pieces: usize,
    for_it: f64,
    against: f64,
    squared_areas: f64,
}

impl Vote {
    fn add(&mut self, area: f64, is_for_it: bool) {
        self.pieces += 1;
        *if is_for_it { &mut self.for_it } else { &mut self.against } += area;
        self.squared_areas += area.powi(2);
    }

    fn area(&self) -> f64 {
        self.against + self.for_it
    }

    fn is_for_a_canopy(&self) -> bool {
        let equal_pieces = self.area().powi(2) / self.squared_areas;
        self.pieces >= LEAST_PIECES
            && equal_pieces >= LEAST_EQUAL_PIECES
            && self.for_it > self.against
    }
}
