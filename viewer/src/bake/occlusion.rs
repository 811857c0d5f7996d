//! Ambient occlusion, in a grid that is finer than the probes' and has values only at surfaces.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::Result;
use fastrand::Rng;
use glam::{UVec3, Vec3};

use super::geometry::Geometry;
use super::irradiance::LIFT;
use super::sampling::{about, spread};
use super::{Lattice, Progress};

/// Texels along a cell.
const FINENESS: u32 = 4;
const RAYS: usize = 32;
/// In cells. The probes account for what lies further off.
const REACH: f32 = 1.5;
/// A texel's word counts samples from this bit up, and adds up their bytes below it.
const COUNT_BIT: u32 = 20;

/// Texels along each axis. The first and the last lie on probes.
pub fn size(lattice: &Lattice) -> UVec3 {
    (lattice.count - 1) * FINENESS + 1
}

/// How open each texel's surfaces are, and 255; or zeros, so that filtering can leave it out.
///
/// The surfaces are found by following every row of texels along each axis.
pub fn trace(geometry: &Geometry, lattice: &Lattice, progress: &Progress) -> Result<Vec<[u8; 2]>> {
    let size = size(lattice);
    let texels: Vec<AtomicU32> = (0..size.element_product()).map(|_| 0.into()).collect();
    for axis in 0..3 {
        let (across, up) = ((axis + 1) % 3, (axis + 2) % 3);
        progress.map("occlusion", (size[across] * size[up]) as usize, |row, random| {
            let mut at = UVec3::ZERO;
            (at[across], at[up]) = (row as u32 % size[across], row as u32 / size[across]);
            let (mut point, along) = (at.as_vec3() / FINENESS as f32, Vec3::AXES[axis]);
            let end = (lattice.count[axis] - 1) as f32;
            while let Some(hit) = geometry.hit([point, along], end - point[axis], random) {
                point[axis] += hit.distance;
                at[axis] = ((point[axis] * FINENESS as f32).round() as u32).min(size[axis] - 1);
                let normal = if hit.is_back { -hit.normal } else { hit.normal };
                // Rows along another axis meet a surface that this one only grazes.
                if normal[axis].abs() > 0.5
                    && let Some(open) = openness(geometry, point + normal * LIFT, normal, random)
                {
                    let texel = &texels[(at.x + (at.y + at.z * size.y) * size.x) as usize];
                    texel.fetch_add((open * 255.0) as u32 + (1 << COUNT_BIT), Relaxed);
                }
                point[axis] += LIFT;
            }
        })?;
    }
    let mean = |word: u32| (word % (1 << COUNT_BIT)).checked_div(word >> COUNT_BIT);
    let texel = |word: AtomicU32| mean(word.into_inner()).map_or([0; 2], |open| [open as u8, 255]);
    Ok(texels.into_iter().map(texel).collect())
}

/// `None` for a surface within a solid, which nobody sees.
fn openness(geometry: &Geometry, point: Vec3, normal: Vec3, random: &mut Rng) -> Option<f32> {
    let (mut open, mut from_inside) = (0.0, 0);
    for direction in spread(RAYS, random).map(|even| about(normal, even)) {
        let hit = geometry.hit([point, direction], REACH, random);
        from_inside += usize::from(hit.as_ref().is_some_and(|hit| hit.is_from_inside()));
        open += hit.map_or(1.0, |hit| hit.distance / REACH);
    }
    (from_inside <= RAYS / 4).then_some(open / RAYS as f32)
}
