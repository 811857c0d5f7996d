//! OBJ, PLY and FBX have no alpha mode: a base colour's alpha is a mask if the faces show holes in it.

use std::collections::BTreeMap;

use glam::{Affine2, IVec2, Vec2};
use image::{ImageDecoder, RgbaImage};
use rayon::prelude::*;
use vgeo_format::{MaterialRecord, TextureSlot};

use super::BASE_COLOR;
use crate::import::corners::GRAIN;
use crate::import::draft::Draft;
use crate::texture::decode;
use crate::{Image, ImageData, Mesh, Scene};

/// Texels that are looked at for one material, besides one for each of its triangles.
const SAMPLES: f32 = 65536.0;
/// The share of the faces that must lie in holes wider than a texel or two.
const LEAST_OPEN: f32 = 1.0 / 500.0;
/// The same for finer holes. The rims of an atlas's charts can pass for a few of those.
const LEAST_PIERCED: f32 = 1.0 / 8.0;
/// How far inside a triangle, in texels, the centre of a texel must lie to be sure of it.
const INSET: f32 = 0.1;
/// The steps of the R2 sequence, which spreads any number of points evenly (Roberts, 2018).
const SPREAD: Vec2 = Vec2::new(0.754_877_7, 0.569_840_3);

pub fn mask_by_alpha(draft: &mut Draft) {
    let Scene { meshes, materials, images, .. } = &mut draft.scene;
    let mut is_undecided: Vec<bool> =
        materials.iter().map(|it| it.record.flags & MaterialRecord::MASKED == 0).collect();
    draft.blended.iter().for_each(|&material| is_undecided[material as usize] = false);
    let mut users: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, material) in materials.iter().enumerate().filter(|(at, _)| is_undecided[*at]) {
        let image = material.record.textures[BASE_COLOR].texture as usize;
        if images.get(image).is_some_and(may_have_alpha) {
            users.entry(image).or_default().push(index);
        }
    }
    if users.is_empty() {
        return;
    }
    let runs = runs_by_material(meshes, materials.len());
    for (image, users) in users {
        let Ok(texels) = decode(&images[image]) else { continue };
        if texels.as_chunks::<4>().0.par_iter().all(|texel| is_solid(texel[3])) {
            continue;
        }
        for material in users {
            let record = &mut materials[material].record;
            if Alpha::new(&texels, &record.textures[BASE_COLOR]).cuts(&runs[material]) {
                record.flags |= MaterialRecord::MASKED;
            }
        }
    }
}

/// From the header, so that a scan's atlases are not decoded twice.
fn may_have_alpha(image: &Image) -> bool {
    let ImageData::Encoded(bytes) = &image.data else { return true };
    let reader = image::ImageReader::new(std::io::Cursor::new(bytes)).with_guessed_format();
    let decoder = reader.ok().and_then(|reader| reader.into_decoder().ok());
    decoder.is_none_or(|decoder| decoder.color_type().has_alpha())
}

fn is_solid(alpha: u8) -> bool {
    alpha >= 128
}

/// Consecutive triangles of a mesh.
pub(super) type Run<'a> = (&'a Mesh, &'a [[u32; 3]]);

pub(super) fn runs_by_material(meshes: &[Mesh], count: usize) -> Vec<Vec<Run<'_>>> {
    let mut runs = vec![Vec::new(); count];
    for mesh in meshes {
        let mut rest = &mesh.triangles[..];
        for alike in mesh.materials.chunk_by(|a, b| a == b) {
            let length = if mesh.materials.len() == 1 { rest.len() } else { alike.len() };
            runs[alike[0] as usize].extend(rest.split_off(..length).map(|run| (mesh, run)));
        }
    }
    runs
}

struct Alpha<'a> {
    texels: &'a RgbaImage,
    size: IVec2,
    slot: &'a TextureSlot,
    texel_from_uv: Affine2,
}

impl<'a> Alpha<'a> {
    fn new(texels: &'a RgbaImage, slot: &'a TextureSlot) -> Self {
        let size = IVec2::new(texels.width() as i32, texels.height() as i32);
        let texel_from_uv =
            Affine2::from_scale(size.as_vec2()) * Affine2::from_cols_array_2d(&slot.transform);
        Self { texels, size, slot, texel_from_uv }
    }

    fn cuts(&self, runs: &[Run]) -> bool {
        let triangles = || {
            runs.par_iter().flat_map(|&(mesh, triangles)| {
                let uvs = &mesh.uvs[usize::from(self.slot.uv_set)];
                let corner = |at: u32| {
                    self.texel_from_uv
                        .transform_point2(uvs.get(at as usize).copied().unwrap_or_default())
                };
                triangles.par_iter().with_min_len(GRAIN).map(move |triangle| triangle.map(corner))
            })
        };
        // Sums of whole numbers do not depend on the order in which threads add them.
        let total = triangles().map(weight).reduce(|| 0, u64::saturating_add) as f32;
        let add = |a: [u64; 4], b: [u64; 4]| std::array::from_fn(|at| a[at].saturating_add(b[at]));
        let sums = triangles().map(|triangle| self.survey(triangle, total)).reduce(|| [0; 4], add);
        let [solid, graded, open, pierced] = sums.map(|sum| sum as f32 / total);
        // Alpha that is clear all over is unused, and alpha that is mostly grey holds gloss or height.
        solid > 0.0 && graded < 0.5 && (open > LEAST_OPEN || pierced > LEAST_PIERCED)
    }

    /// How much of a triangle's [`weight`] is solid, half clear, in wide holes and in any holes.
    fn survey(&self, triangle: [Vec2; 3], total_weight: f32) -> [u64; 4] {
        let [a, b, c] = triangle;
        let samples = (weight(triangle) as f32 / total_weight * SAMPLES).ceil().min(SAMPLES) as u64;
        let mut counts = [0; 4];
        for sample in 0..samples {
            let spread = (1.0 / 3.0 + SPREAD * sample as f32).fract();
            let along = if spread.element_sum() > 1.0 { 1.0 - spread } else { spread };
            let centre = (a + (b - a) * along.x + (c - a) * along.y).floor() + 0.5;
            let alpha = self.at(centre);
            let mut around = (0..9).map(|at| centre + IVec2::new(at % 3 - 1, at / 3 - 1).as_vec2());
            let findings = [
                is_solid(alpha),
                (32..224).contains(&alpha),
                around.all(|near| !is_solid(self.at(near))),
                !is_solid(alpha) && depth_in(triangle, centre) > INSET,
            ];
            counts.iter_mut().zip(findings).for_each(|(count, found)| *count += u64::from(found));
        }
        counts.map(|count| (count as f64 / samples as f64 * weight(triangle) as f64) as u64)
    }

    fn at(&self, place: Vec2) -> u8 {
        let [x, y] = [0, 1].map(|axis| {
            let (at, size) = (place[axis].floor() as i32, self.size[axis]);
            match self.slot.wrap[axis] {
                TextureSlot::CLAMP => at.clamp(0, size - 1),
                _ => at.rem_euclid(size),
            }
        });
        self.texels.get_pixel(x as u32, y as u32)[3]
    }
}

/// In proportion to the area, in texels.
fn weight([a, b, c]: [Vec2; 3]) -> u64 {
    ((b - a).perp_dot(c - a).abs() * 256.0) as u64
}

/// The distance from the nearest edge, which is negative outside.
fn depth_in([a, b, c]: [Vec2; 3], point: Vec2) -> f32 {
    let side = (b - a).perp_dot(c - a).signum();
    let depth = |(from, to): (Vec2, Vec2)| side * (to - from).normalize().perp_dot(point - from);
    [(a, b), (b, c), (c, a)].map(depth).into_iter().fold(f32::INFINITY, f32::min)
}
