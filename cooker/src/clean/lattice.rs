//! The power-of-two lattice that a mesh's positions lie on.

use super::{Bulk, layers};
use crate::build_error::BuildError;
use crate::{Mesh, Settings};
use glam::{DVec3, IVec3, Vec3};
use rayon::prelude::*;
use vgeo_format::MAX_LATTICE_BITS;

/// The least resolution across a mesh's longest side.
const DEFAULT_BITS: i32 = 18;
/// What lies past this many times the bulk of a mesh does not count towards that side.
const MOST_SIDE_PER_BULK: f64 = 4.0;
/// Snapping cannot close a gap of this many steps between two layers.
const STEPS_PER_GAP: f64 = 4.0;
/// A thinner gap is lost in the runtime's `f32`, as a share of the mesh.
const LEAST_GAP: f64 = f32::EPSILON as f64 / 4.0;
/// Simplification may move vertices a little past the source's box.
const SPAN_IN_STEPS: f64 = (1u64 << MAX_LATTICE_BITS) as f64 * 0.99;
/// Edges are sampled, since only their quantiles matter.
const EDGE_SAMPLES: usize = 1 << 16;
/// Steps far below this would underflow the runtime's `f32` arithmetic.
const FINEST_STEP: f64 = 1.0 / (1u128 << 100) as f64;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Lattice {
    /// A multiple of `step`.
    pub origin: DVec3,
    pub step: f64,
}

/// How large a mesh and its triangles are, in steps.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sizes {
    /// The longest side of its [`Bulk`].
    pub bulk: f64,
    /// The longest edge that a tenth of its triangles stay within.
    pub edge: f64,
}

/// The steps that suit one mesh.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StepChoice {
    center: DVec3,
    half_size: DVec3,
    /// Like `center`, with the mesh's origin added.
    bulk: Bulk,
    small_edge: f64,
    pub wanted: f64,
    /// Any finer, and the mesh would not fit.
    pub finest: f64,
    /// The grid of locked open borders, which does not depend on the tile.
    pub border_grid: Option<f64>,
}

impl StepChoice {
    /// `scale` is the most that any node enlarges the mesh. It is a chunk of something `whole` across.
    pub fn new(
        mesh: &Mesh,
        scale: f64,
        whole: f64,
        settings: &Settings,
    ) -> Result<Self, BuildError> {
        let (min, max) = bounds(mesh);
        let extent = (max - min).max_element();
        let finest = power_of_two_below((2.0 * extent / SPAN_IN_STEPS).max(FINEST_STEP));
        let position = |vertex: u32| mesh.positions[vertex as usize].as_dvec3();
        let bulk = Bulk::of(mesh.triangles.iter(), mesh.triangles.len(), position);
        let edges = edge_quantiles(mesh);
        let [median_edge, small_edge, _] = edges.unwrap_or([extent; 3]);
        if median_edge < finest && finest > FINEST_STEP && edges.is_some() {
            let cause = format!(
                "it is {extent:.1e} across, too much for edges of {median_edge:.1e}; make its far \
                 parts a mesh of their own"
            );
            return Err(BuildError::InvalidMesh { mesh: mesh.name.clone(), cause });
        }
        let mut wanted = default_step(mesh, [extent, whole], &bulk, edges).max(finest);
        let mut border_grid = None;
        if let Some(asked) = settings.precision {
            if !(asked > 0.0 && asked.is_finite()) {
                return Err(BuildError::InvalidPrecision(asked));
            }
            wanted = power_of_two_below((asked / scale).clamp(f64::MIN_POSITIVE, 1e30));
            if wanted < finest {
                let (mesh, finest) = (mesh.name.clone(), finest * scale);
                return Err(BuildError::PrecisionTooFine { mesh, asked, finest });
            }
        } else if settings.lock_borders {
            let grid = tile_grid(extent, finest);
            wanted = wanted.min(grid);
            border_grid = Some(grid);
        }
        let (center, half_size) = (mesh.origin + min.midpoint(max), (max - min) / 2.0);
        let bulk = Bulk { center: mesh.origin + bulk.center, ..bulk };
        Ok(Self { center, half_size, bulk, small_edge, wanted, finest, border_grid })
    }

    /// The longest side of the mesh's box.
    pub(super) fn extent(&self) -> f64 {
        2.0 * self.half_size.max_element()
    }

    /// The side of its bulk, which no stray triangle enlarges.
    pub(super) fn side(&self) -> f64 {
        self.bulk.size
    }

    pub(super) fn sizes(&self) -> Sizes {
        Sizes { bulk: self.bulk.size / self.wanted, edge: self.small_edge / self.wanted }
    }

    pub fn lattice(&self) -> Lattice {
        let grid = self.border_grid.map_or(self.wanted, |grid| grid.max(self.wanted));
        // The runtime's positions are most precise near the origin, so it goes where the detail is.
        let is_lopsided = self.extent() > MOST_SIDE_PER_BULK * self.bulk.size;
        let play = (self.wanted * SPAN_IN_STEPS / 2.0 - self.half_size).max(DVec3::ZERO);
        let play = if is_lopsided { play } else { DVec3::ZERO };
        let origin = self.center + (self.bulk.center - self.center).clamp(-play, play);
        Lattice { origin: (origin / grid).round() * grid, step: self.wanted }
    }
}

impl Lattice {
    /// The lattice point nearest to `origin + position`, and how far away it is, in steps.
    ///
    /// Halves round up on both sides of the origin, so that meshes with different origins agree.
    pub fn snap(&self, origin: DVec3, position: DVec3) -> (IVec3, f64) {
        let exact = ((origin - self.origin) + position) * self.step.recip();
        // Truncating a positive number is `floor`, which baseline x86-64 has no instruction for.
        let bias = f64::from(1u32 << MAX_LATTICE_BITS);
        let shifted = (exact + (bias + 0.5)).clamp(DVec3::ZERO, DVec3::splat(2.0 * bias - 1.0));
        let point = shifted.as_ivec3() - (1 << MAX_LATTICE_BITS);
        (point, exact.distance(point.as_dvec3()))
    }
}

/// The box around the vertices that triangles use.
fn bounds(mesh: &Mesh) -> (DVec3, DVec3) {
    let widen = |a: (Vec3, Vec3), b: (Vec3, Vec3)| (a.0.min(b.0), a.1.max(b.1));
    let used = mesh.triangles.as_flattened().par_iter().map(|&v| mesh.positions[v as usize]);
    let (min, max) = used.map(|p| (p, p)).reduce_with(widen).unwrap_or_default();
    (min.as_dvec3(), max.as_dvec3())
}

/// At least [`DEFAULT_BITS`] across, and fine enough that small triangles keep their shape and close
/// layers their order.
fn default_step(
    mesh: &Mesh,
    [extent, whole]: [f64; 2],
    bulk: &Bulk,
    edges: Option<[f64; 3]>,
) -> f64 {
    let steps_across = f64::from(1 << DEFAULT_BITS);
    let Some([median, small, smallest]) = edges else {
        return power_of_two_below(extent.max(1.0) / steps_across);
    };
    let side = extent.min(MOST_SIDE_PER_BULK * bulk.size.max(median)).max(whole);
    let step = power_of_two_below((small / 32.0).min(smallest / 4.0).min(side / steps_across));
    let gap = layers::least_gap(mesh, LEAST_GAP * side..STEPS_PER_GAP * step);
    gap.map_or(step, |gap| power_of_two_below(gap / STEPS_PER_GAP))
}

/// The longest edges that a half, a tenth and a two-hundredth of the triangles stay within.
fn edge_quantiles(mesh: &Mesh) -> Option<[f64; 3]> {
    let stride = (mesh.triangles.len() / EDGE_SAMPLES) | 1;
    let longest_edge = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|v| mesh.positions[v as usize].as_dvec3());
        a.distance(b).max(b.distance(c)).max(c.distance(a))
    };
    let sampled = crate::paging::sampled(&mesh.triangles, stride).map(longest_edge);
    let mut edges: Vec<f64> = sampled.filter(|&edge| edge > 0.0).collect();
    let count = edges.len();
    let quantile = |one_in| *edges.select_nth_unstable_by(count / one_in, f64::total_cmp).1;
    (count > 0).then(|| [2, 10, 200].map(quantile))
}

/// Tiles cooked apart know nothing of each other, so their borders take one of a few fixed grids,
/// each of which serves a wide range of sizes: 2^-18 for tiles from 1/64 to 4,000 units.
fn tile_grid(extent: f64, finest: f64) -> f64 {
    let mut grid = 1.0 / f64::from(1 << DEFAULT_BITS);
    while extent < grid * 4096.0 && grid > FINEST_STEP * 1024.0 {
        grid /= 1024.0;
    }
    while grid < finest {
        grid *= 1024.0;
    }
    grid
}

fn power_of_two_below(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & (0x7ff << 52))
}
