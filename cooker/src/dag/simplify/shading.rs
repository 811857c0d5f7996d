//! How much a change of normal or colour shows, as the size of the pixel that would hide it.
//!
//! A slight change hides even on a wide face, and a great one only where it is a pixel or two wide.
//! So each triangle is charged its width, times a share that rises with its change.

use super::looks::{Change, Pairs};
use super::mesh::{Blade, Mesh};
use crate::dag::patch::Wedge;
use crate::dag::seen::{Palette, gamma, linear};
use crate::dag::triangle::area;
use glam::{Vec3A, Vec4};

/// The changes at a corner that are charged half as much as the greatest: of a normal in radians,
/// and of a colour on a display's scale from 0 to 1.
const TELLING_TURN: f32 = 0.5;
const TELLING_TINT: f32 = 0.2;
/// What the greatest change is charged, as a share of the width over which it shows.
const MOST_ERROR_PER_WIDTH: f32 = 0.4;
/// A sliver is one of a row, which is taken to be this many times as wide.
const SLIVERS_IN_A_ROW: f32 = 3.0;
/// A triangle's shading is carried on this many times its own size beyond it.
const FARTHEST_CARRIED: f32 = 1.0;
/// cos 1°: a triangle whose normals are nearer than this is flat.
pub(super) const FLAT: f32 = 0.99985;
/// cos 20°.
const SLIGHT: f32 = 0.94;

/// The squared error of a triangle whose corner changes by this many telling changes, squared.
#[inline]
fn squared_error([a, b, c]: [Vec3A; 3], squared_change: f32) -> f32 {
    let longest = a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a));
    squared_error_of_strip((b - a).cross(c - a).length() / 2.0, longest, squared_change)
}

#[inline]
fn squared_error_of_strip(area: f32, squared_length: f32, squared_change: f32) -> f32 {
    let width = area.min((2.0 * SLIVERS_IN_A_ROW * area).powi(2) / squared_length.max(1.0));
    width * (MOST_ERROR_PER_WIDTH * squared_change / (1.0 + squared_change)).powi(2)
}

/// The squared error of turning the normal at a corner of a triangle.
#[inline]
pub(super) fn squared_turn_error(corners: [Vec3A; 3], from: Vec3A, to: Vec3A) -> f32 {
    squared_error(corners, from.distance_squared(to) / TELLING_TURN.powi(2))
}

/// A normal and a linear colour.
#[derive(Clone, Copy, Default)]
pub(super) struct Shade {
    pub normal: Vec3A,
    pub color: Vec4,
}

/// A triangle around a collapse.
struct Witness {
    /// Its entry in `Shading::fitted`.
    class: usize,
    /// What its own shading would be at the new vertex.
    carried: Shade,
    is_flat: bool,
    is_wholly_flat: bool,
}

/// The shading of the collapse that was measured last.
pub(super) struct Shading<'a> {
    palette: &'a Palette,
    has_colors: bool,
    /// Each wedge that the new vertex will have, its shade, and the area behind that.
    fitted: Vec<(u32, Shade, f32)>,
    witnesses: Vec<Witness>,
    /// Corners of flat triangles, each with the normal that it keeps although its wedge turns.
    pub kept_flat: Vec<(Blade, Vec3A)>,
}

impl<'a> Shading<'a> {
    pub fn new(palette: &'a Palette, has_colors: bool) -> Self {
        let (fitted, witnesses, kept_flat) = Default::default();
        Self { palette, has_colors, fitted, witnesses, kept_flat }
    }

    pub fn fitted(&self, wedge: u32) -> Option<Shade> {
        self.fitted.iter().find(|class| class.0 == wedge).map(|class| class.1)
    }

    /// Gives a collapse's vertex the normal between its ends' wedges, if no corner around differs
    /// much from that, and no face is flat.
    pub fn blend_if_slight(
        &mut self,
        mesh: &Mesh,
        wedges: &[Wedge],
        change: &Change,
        (of_mover, of_keeper): (u32, u32),
    ) -> bool {
        if self.has_colors || change.keeps_wedges {
            return false;
        }
        let normal_of = |wedge: u32| Vec3A::from(wedges[wedge as usize].normal);
        let (start, edge) = (mesh.at(change.mover), mesh.at(change.keeper) - mesh.at(change.mover));
        let share =
            ((change.to - start).dot(edge) / edge.length_squared().max(1.0)).clamp(0.0, 1.0);
        let ends = [normal_of(of_mover), normal_of(of_keeper)];
        let normal = ends[0].lerp(ends[1], share).normalize_or_zero();
        let mut is_slight = normal.dot(ends[0]).min(normal.dot(ends[1])) > SLIGHT;
        for blade in change.ring {
            let next = normal_of(mesh.wedge(blade, 1));
            let is_own = blade.touches(change.keeper);
            is_slight &=
                (next.dot(normal) > SLIGHT) & (is_own | (next != ends[0]) & (next != ends[1]));
        }
        self.kept_flat.clear();
        self.fitted.clear();
        self.fitted.push((of_keeper, Shade { normal, color: Vec4::ONE }, 1.0));
        is_slight
    }

    /// Finds the best shading for a collapse's vertex, and returns the error that is left.
    pub fn measure(
        &mut self,
        mesh: &Mesh,
        wedges: &[Wedge],
        change: &Change,
        pairs: &Pairs,
    ) -> f32 {
        self.fit(mesh, wedges, change, pairs);
        self.kept_flat.clear();
        let is_lit = |blade: &Blade| {
            self.palette.finish(wedges[mesh.wedge(blade, 0) as usize].material).is_lit
        };
        let has_flat_faces =
            change.ring.iter().zip(&self.witnesses).any(|(b, w)| w.is_flat && is_lit(b));
        let mut squared =
            if has_flat_faces { squared_trade_error(mesh, wedges, change) } else { 0.0 };
        for (blade, witness) in change.ring.iter().zip(&self.witnesses) {
            if blade.touches(change.keeper) {
                continue;
            }
            let normal = wedges[mesh.wedge(blade, 0) as usize].normal.into();
            let (fitted, is_lit) = (self.fitted[witness.class].1, is_lit(blade));
            let corners = [change.to, mesh.at(blade.next), mesh.at(blade.previous)];
            let mut changed = 0.0;
            if witness.is_flat && fitted.normal.dot(normal) < FLAT && is_lit {
                self.kept_flat.push((*blade, normal));
            } else if is_lit {
                changed +=
                    fitted.normal.distance_squared(witness.carried.normal) / TELLING_TURN.powi(2);
            }
            if self.has_colors {
                let tint = (gamma(fitted.color) - gamma(witness.carried.color)).abs().max_element();
                changed += (tint / TELLING_TINT).powi(2);
            }
            squared += squared_error(corners, changed);
        }
        squared.sqrt()
    }

    /// Gives each wedge the mean, by area, of its triangles' shading nearest to the new vertex.
    fn fit(&mut self, mesh: &Mesh, wedges: &[Wedge], change: &Change, pairs: &Pairs) {
        self.fitted.clear();
        self.witnesses.clear();
        for blade in change.ring {
            let own = mesh.wedge(blade, 0);
            let joined = pairs.iter().find(|pair| pair.0 == own).map_or(own, |pair| pair.1);
            let class =
                self.fitted.iter().position(|class| class.0 == joined).unwrap_or_else(|| {
                    self.fitted.push((joined, Shade::default(), 0.0));
                    self.fitted.len() - 1
                });
            let corners = [0, 1, 2].map(|turn| &wedges[mesh.wedge(blade, turn) as usize]);
            let normals = corners.map(|wedge| Vec3A::from(wedge.normal));
            let colors = self.has_colors.then(|| corners.map(|wedge| linear(wedge.color)));
            let shade_at = |at: Vec3A| Shade {
                normal: normals[0] * at.x + normals[1] * at.y + normals[2] * at.z,
                color: colors.map_or(Vec4::ONE, |[a, b, c]| a * at.x + b * at.y + c * at.z),
            };

            let (weights, size) = weights_at(mesh, blade, change.to);
            let positive = weights.max(Vec3A::ZERO);
            let (inside, outside) =
                (positive / positive.element_sum(), positive.element_sum() - 1.0);
            let (nearest, weight) = (shade_at(inside), size / (1.0 + 4.0 * outside * outside));
            let (_, sum, total) = &mut self.fitted[class];
            sum.normal += nearest.normal * weight;
            sum.color += nearest.color * weight;
            *total += weight;

            let mut carried =
                shade_at(inside.lerp(weights, FARTHEST_CARRIED / outside.max(FARTHEST_CARRIED)));
            carried.normal = carried.normal.normalize_or(normals[0]);
            let is_flat = normals[0].dot(normals[1]).min(normals[0].dot(normals[2])) > FLAT;
            let is_wholly_flat = normals.iter().all(|normal| normal.abs_diff_eq(normals[0], 1e-4));
            self.witnesses.push(Witness { class, carried, is_flat, is_wholly_flat });
        }
        for (wedge, shade, total) in &mut self.fitted {
            let present = &wedges[*wedge as usize];
            let is_keepers = pairs.iter().any(|pair| pair.1 == *wedge)
                || change
                    .ring
                    .iter()
                    .any(|b| b.center == change.keeper && mesh.wedge(b, 0) == *wedge);
            *shade = match change.keeps_wedges && is_keepers {
                true => Shade { normal: present.normal.into(), color: linear(present.color) },
                false => Shade {
                    normal: shade.normal.normalize_or(present.normal.into()),
                    color: shade.color / *total,
                },
            };
        }
        // Slight turns would add up, so a face that is wholly flat lends its normal exactly.
        for witness in self.witnesses.iter().filter(|witness| witness.is_wholly_flat) {
            let fitted = &mut self.fitted[witness.class].1.normal;
            if fitted.dot(witness.carried.normal) >= FLAT {
                *fitted = witness.carried.normal;
            }
        }
    }
}

/// The squared error of the area that flat faces take from others, which were lit differently.
fn squared_trade_error(mesh: &Mesh, wedges: &[Wedge], change: &Change) -> f32 {
    // Where each face gains only what others like it lose, the sum of normals by area stays.
    let (mut drift, mut gained, mut lost, mut longest) = (Vec3A::ZERO, 0.0, 0.0, 0.0f32);
    for blade in change.ring {
        let (next, previous) = (mesh.at(blade.next), mesh.at(blade.previous));
        let after =
            if blade.touches(change.keeper) { 0.0 } else { area([change.to, next, previous]) };
        let gain = after - area([mesh.at(blade.center), next, previous]);
        let normals =
            mesh.triangles[blade.triangle as usize].wedges.map(|w| wedges[w as usize].normal);
        drift += Vec3A::from(normals[0] + normals[1] + normals[2]) * (gain / 3.0);
        (gained, lost) = (gained + gain.max(0.0), lost - gain.min(0.0));
        longest = longest.max(change.to.distance_squared(next));
    }
    // The drift is an area times a turn. It shows most if the turn is just a telling one.
    let turned = (drift.length() / TELLING_TURN).min(f32::max(gained, lost)).max(1.0);
    squared_error_of_strip(
        turned,
        longest,
        drift.length_squared() / (turned * TELLING_TURN).powi(2),
    )
}

/// The weights of a blade's corners at a point over its plane, and its doubled area, above zero.
#[inline]
fn weights_at(mesh: &Mesh, blade: &Blade, point: Vec3A) -> (Vec3A, f32) {
    let center = mesh.at(blade.center);
    let (next, previous) = (mesh.at(blade.next) - center, mesh.at(blade.previous) - center);
    let normal = next.cross(previous);
    let doubled = normal.length().max(1e-3);
    let (offset, normal) = (point - center, normal / doubled / doubled);
    let (of_next, of_previous) =
        (offset.cross(previous).dot(normal), next.cross(offset).dot(normal));
    (Vec3A::new(1.0 - of_next - of_previous, of_next, of_previous), doubled)
}
