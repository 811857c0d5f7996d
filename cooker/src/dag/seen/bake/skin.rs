//! A surface round the solid voxels, shrunk onto the points that were seen.
//!
//! The voxels' outer faces make a closed net (Gibson 1998, "Constrained Elastic Surface Nets"). Each
//! of its corners moves to the nearest point, so edges stay sharp and thin things stay thin.

use super::figure::{Corner, Figure};
use super::paint::Paint;
use super::voxels::{AROUND, Voxels};
use crate::dag::seen::palette::gamma;
use foldhash::HashMap;
use glam::{IVec3, Vec3, Vec3A};
use meshopt::SimplifyOptions;

/// A corner keeps this share of its way out, so that the two faces of a sheet stay apart.
const STAND_OFF: f32 = 0.04;
/// A corner has the mean paint of the points within this many pixels.
const PAINT_REACH: f32 = 0.6;
/// Of this many points in each voxel, the nearest is near enough.
const MOST_POINTS: usize = 48;
/// How much a change of each of the attributes counts, beside one of shape.
const WEIGHTS: [f32; 10] = [0.35, 0.35, 0.35, 0.1, 0.1, 0.2, 0.1, 0.04, 0.04, 0.04];
/// With fewer, a thin slab loses whole corners: its rim has too little area to hold them.
const LEAST_TRIANGLES: usize = 16;
/// Faces that meet within this cosine share a normal.
const CREASE: f32 = 0.75;

#[derive(Default)]
pub(super) struct Skin {
    positions: Vec<[f32; 3]>,
    /// Paints, with colours as a display shows them.
    attributes: Vec<[f32; 10]>,
    indices: Vec<u32>,
}

impl Skin {
    pub fn around(voxels: &Voxels) -> Self {
        let (mut skin, mut known) = (Self::default(), HashMap::default());
        for cell in voxels.cells().filter(|&cell| voxels.is_solid(cell)) {
            for out in AROUND.into_iter().filter(|&out| !voxels.is_solid(cell + out)) {
                let (u, v) = (IVec3::new(out.z, out.x, out.y), IVec3::new(out.y, out.z, out.x));
                let [u, v] = if out.max_element() > 0 { [u, v] } else { [-v, -u] };
                let first = cell + out.max(IVec3::ZERO);
                let corners = [first, first + u, first + u + v, first + v].map(|corner| {
                    let key = (corner, sheet(voxels, corner, cell));
                    *known.entry(key).or_insert_with(|| skin.add_vertex(voxels, corner, cell))
                });
                if let [Some(a), Some(b), Some(c), Some(d)] = corners {
                    let at = |vertex: u32| Vec3::from(skin.positions[vertex as usize]);
                    let is_shorter = at(a).distance_squared(at(c)) <= at(b).distance_squared(at(d));
                    skin.indices.extend(if is_shorter {
                        [a, b, c, a, c, d]
                    } else {
                        [a, b, d, b, c, d]
                    });
                }
            }
        }
        skin
    }

    /// `None` where nothing near was seen.
    fn add_vertex(&mut self, voxels: &Voxels, corner: IVec3, cell: IVec3) -> Option<u32> {
        let solid = (0..8).map(|octant| touching(corner, octant)).filter(|&it| voxels.is_solid(it));
        let points = solid.flat_map(|cell| {
            let all = voxels.surfels(cell);
            all.iter().step_by(all.len() / MOST_POINTS + 1)
        });
        let points = points.map(|&surfel| &voxels.survey.surfels[surfel as usize]);
        // Sheets that only touch at a corner get vertices apart.
        let from = Vec3::from(
            voxels.corner(corner).lerp((voxels.corner(cell) + voxels.corner(cell + 1)) / 2.0, 0.01),
        );
        let nearest =
            points.clone().min_by_key(|it| it.position.distance_squared(from).to_bits())?;
        let out = from - nearest.position;
        let (mut sum, mut weights) = (Paint::default(), 0.0);
        for point in points.filter(|it| it.position.distance(nearest.position) <= PAINT_REACH) {
            let weight = if point.facing.dot(out) > 0.0 { 1.0 } else { 1e-3 };
            (sum, weights) = (sum + point.paint * weight, weights + weight);
        }
        let Paint { color, gloss: it, normal } = sum * weights.recip();
        let [r, g, b, _] = gamma(color.extend(1.0)).into();
        self.attributes.push([r, g, b, it.x, it.y, it.z, it.w, normal.x, normal.y, normal.z]);
        self.positions.push((nearest.position + out * STAND_OFF).into());
        Some(self.positions.len() as u32 - 1)
    }

    /// It strays by about `error` pixels.
    pub fn simplified(self, error: f32, material: u32) -> Figure {
        let Self { mut positions, mut attributes, mut indices } = self;
        let kept = meshopt::simplify_with_update(
            &mut indices,
            &mut positions,
            attributes.as_flattened_mut(),
            &WEIGHTS,
            size_of_val(&WEIGHTS),
            None,
            3 * LEAST_TRIANGLES,
            error,
            SimplifyOptions::ErrorAbsolute | SimplifyOptions::PreserveFolds,
            None,
        );
        let positions: Vec<Vec3A> = positions.into_iter().map(Vec3A::from).collect();
        let mut figure = Figure::default();
        // For each vertex, its place in the figure and its corners.
        let mut fans: HashMap<u32, (u32, Vec<u32>)> = HashMap::default();
        for triangle in indices[..kept].as_chunks::<3>().0 {
            let [a, b, c] = triangle.map(|vertex| positions[vertex as usize]);
            let Some(normal) = Vec3::from((b - a).cross(c - a)).try_normalize() else { continue };
            let corners = triangle.map(|vertex| {
                let (point, fan) = fans.entry(vertex).or_insert_with(|| {
                    figure.positions.push(positions[vertex as usize]);
                    (figure.positions.len() as u32 - 1, Vec::new())
                });
                let is_alike =
                    |&it: &u32| figure.corners[it as usize].paint.normal.dot(normal) > CREASE;
                fan.iter().copied().find(is_alike).unwrap_or_else(|| {
                    let own = &attributes[vertex as usize];
                    let (shown, gloss) = (Vec3::from_slice(own), glam::Vec4::from_slice(&own[3..]));
                    let paint = Paint { color: shown * shown, gloss, normal };
                    fan.push(figure.corners.len() as u32);
                    figure.corners.push(Corner { point: *point, material, paint });
                    figure.corners.len() as u32 - 1
                })
            });
            figure.triangles.push(corners);
        }
        figure
    }
}

/// One of the eight voxels at a corner.
fn touching(corner: IVec3, octant: i32) -> IVec3 {
    corner - IVec3::new(octant & 1, octant >> 1 & 1, octant >> 2)
}

/// A bit for each of the solid voxels at a corner that are joined to `cell` by their faces.
fn sheet(voxels: &Voxels, corner: IVec3, cell: IVec3) -> u8 {
    let bit = |octant: i32| u8::from(voxels.is_solid(touching(corner, octant))) << octant;
    let solid: u8 = (0..8).map(bit).sum();
    let mut joined = 1u8 << (corner - cell).dot(IVec3::new(1, 2, 4));
    for _ in 0..5 {
        let across = |mask: u8, shift: u32| (joined & mask) << shift | (joined >> shift) & mask;
        joined |= solid & (across(0x55, 1) | across(0x33, 2) | across(0x0f, 4));
    }
    joined
}
