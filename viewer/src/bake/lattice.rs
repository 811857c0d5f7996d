//! The probes' places, and the surfaces between them.
//!
//! Each probe has a *link* to each of its six neighbours. A link that crosses a surface is a *wall*,
//! however thin that surface is, and light never passes a wall. Walls across the eight diagonals
//! only hide points: a probe off a building's corner has no other.

use bytemuck::{Pod, Zeroable};
use fastrand::Rng;
use glam::{DAffine3, DVec3, UVec3, Vec3, Vec4};

use super::geometry::{Geometry, Hit};
use crate::camera::Bounds;

/// In the order of the sky's ambient cube.
pub const SIDES: [Vec3; 6] = [Vec3::X, Vec3::Y, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Y, Vec3::NEG_Z];
/// The baked occlusion is four times as fine, and a 3D texture has at most 2,048 texels a side.
const MAX_SIDE: f64 = 500.0;
/// In cells. It keeps probes off the round coordinates at which people put surfaces.
const NUDGE: f64 = 0.0137;
/// The bits of a probe's word, as in `lattice.wgsl`.
const WALL: u32 = 1;
const SHADOW_WALL: u32 = 1 << 6;
pub const BURIED: u32 = 1 << 12;
const DIAGONAL_WALL: u32 = 1 << 13;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lattice {
    /// The first probe.
    pub origin: DVec3,
    pub cell: f64,
    pub count: UVec3,
}

/// The surface that makes a wall, as in `lattice.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Face {
    plane: u32,
    albedo: u32,
    emissive: u32,
    emissive_strength: f32,
}

impl Lattice {
    /// The finest of at most so many probes that reaches half a cell past a box.
    pub fn around(bounds: Bounds, probes: f64) -> Self {
        let extent = bounds.max - bounds.min;
        let count = |cell: f64| (extent / cell).ceil() + 2.0;
        let mut cell = extent.max_element() / MAX_SIDE;
        while count(cell).element_product() > probes {
            cell *= 1.01;
        }
        let origin = bounds.centre() + (NUDGE - (count(cell) - 1.0) / 2.0) * cell;
        Self { origin, cell, count: count(cell).as_uvec3() }
    }

    pub fn probes(&self) -> usize {
        self.count.element_product() as usize
    }

    pub fn cells_from_world(&self) -> DAffine3 {
        DAffine3::from_scale(DVec3::splat(self.cell.recip()))
            * DAffine3::from_translation(-self.origin)
    }

    /// In cells. X runs fastest, then Y.
    pub fn place(&self, probe: usize) -> UVec3 {
        let (probe, UVec3 { x, y, .. }) = (probe as u32, self.count);
        UVec3::new(probe % x, probe / x % y, probe / (x * y))
    }

    /// The probe at the other end of a link.
    pub fn neighbour(&self, probe: usize, side: usize) -> Option<usize> {
        let at = (self.place(probe).as_ivec3() + SIDES[side].as_ivec3()).as_uvec3();
        let index = || (at.x + (at.y + at.z * self.count.y) * self.count.x) as usize;
        at.cmplt(self.count).all().then(index)
    }
}

/// A probe's word, the face of each wall, and the plane of each diagonal one.
pub fn links(geometry: &Geometry, place: Vec3, random: &mut Rng) -> (u32, [Face; 6], [u32; 8]) {
    let (mut word, mut faces, mut from_inside) = (0, [Face::default(); 6], 0);
    for (side, direction) in SIDES.into_iter().enumerate() {
        let Some(hit) = geometry.hit([place, direction], f32::INFINITY, random) else { continue };
        from_inside += usize::from(hit.is_from_inside());
        if hit.distance <= 1.0 {
            let casts_shadow = geometry.is_shadowed([place, direction], 1.0, random);
            word |= (WALL | if casts_shadow { SHADOW_WALL } else { 0 }) << side;
            faces[side] = Face::from(&hit);
        }
    }
    let diagonals = std::array::from_fn(|octant| {
        let link = Vec3::from([1, 2, 4].map(|bit| if octant & bit == 0 { -1.0 } else { 1.0 }));
        let hit = geometry.hit([place, link.normalize()], link.length(), random);
        word |= (u32::from(hit.is_some()) * DIAGONAL_WALL) << octant;
        hit.map_or(0, |hit| plane(&hit, link.length()))
    });
    (word | if from_inside > SIDES.len() / 2 { BURIED } else { 0 }, faces, diagonals)
}

fn plane(hit: &Hit, link_length: f32) -> u32 {
    pack((hit.normal * 0.5 + 0.5).extend(hit.distance / link_length))
}

fn pack(shares: Vec4) -> u32 {
    u32::from_le_bytes((shares * 255.0).round().to_array().map(|byte| byte as u8))
}

impl From<&Hit> for Face {
    fn from(hit: &Hit) -> Self {
        let strength = hit.paint.emissive.max_element().max(f32::MIN_POSITIVE);
        Self {
            plane: plane(hit, 1.0),
            albedo: pack(hit.paint.albedo.extend(0.0)),
            emissive: pack(hit.paint.emissive.extend(0.0) / strength),
            emissive_strength: strength,
        }
    }
}
