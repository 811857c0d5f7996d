//! Decides what becomes of the materials that a source calls blended.
//!
//! Exporters often say so of leaves, and of things that are not clear at all. Masked or opaque, those
//! look the same, cast shadows and hide what is behind them.

use glam::DVec3;
use image::RgbaImage;
use rayon::prelude::*;
use vgeo_format::MaterialRecord;

use super::BASE_COLOR;
use super::cut_outs::{Run, runs_by_material};
use crate::Scene;
use crate::import::draft::Draft;
use crate::texture::decode;

/// Alpha this near to an end of its range counts as that end.
const NOISE: u8 = 8;
/// Texels. The edge of a cut-out is smoothed over no more than twice this.
const EDGE: u32 = 2;
/// The share of a cut-out's texels that may be half clear, and far from any edge.
const STRAY_TEXELS: f64 = 0.001;
/// The faces of a sheet, weighted by area, point at least this much the same way.
const LEAST_ALIGNMENT: f64 = 0.7;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Alpha {
    Solid,
    CutOut,
    Graded,
}

pub fn resolve(draft: &mut Draft) {
    if draft.blended.is_empty() {
        return;
    }
    let Scene { meshes, materials, images, .. } = &mut draft.scene;
    let runs = runs_by_material(meshes, materials.len());
    let mut verdicts = vec![None; images.len()];
    for &material in &draft.blended {
        let (record, runs) = (&mut materials[material as usize].record, &runs[material as usize]);
        let image = record.textures[BASE_COLOR].texture as usize;
        // A sheet may be a decal, which would fight with the surface under it unless it is blended.
        let stays = record.transmission > 0.0
            || record.base_color[3] < 1.0
            || runs.iter().any(has_vertex_alpha)
            || is_sheet(runs);
        let judge = || decode(&images[image]).map_or(Alpha::Solid, |texels| alpha_of(&texels));
        let alpha = match verdicts.get_mut(image) {
            _ if stays => Alpha::Graded,
            Some(verdict) => *verdict.get_or_insert_with(judge),
            None => Alpha::Solid,
        };
        match alpha {
            Alpha::Solid => {}
            Alpha::CutOut => {
                (record.flags, record.alpha_cutoff) = (record.flags | MaterialRecord::MASKED, 0.5)
            }
            Alpha::Graded => record.flags |= MaterialRecord::BLENDED,
        }
    }
}

fn has_vertex_alpha(&(mesh, triangles): &Run) -> bool {
    let is_clear = |&corner: &u32| mesh.colors.get(corner as usize).is_some_and(|it| it[3] < 255);
    triangles.as_flattened().iter().any(is_clear)
}

/// Whether most of the area lies in runs that each face one way.
fn is_sheet(runs: &[Run]) -> bool {
    let (mut aligned, mut area) = (0.0, 0.0);
    for (mesh, triangles) in runs {
        let mut sum = DVec3::ZERO;
        for triangle in *triangles {
            let [a, b, c] = triangle.map(|corner| mesh.positions[corner as usize].as_dvec3());
            let normal = (b - a).cross(c - a);
            (sum, area) = (sum + normal, area + normal.length());
        }
        aligned += sum.length();
    }
    aligned >= LEAST_ALIGNMENT * area
}

fn alpha_of(texels: &RgbaImage) -> Alpha {
    let (width, height) = texels.dimensions();
    let alphas = || texels.as_chunks::<4>().0.par_iter().map(|texel| texel[3]);
    if alphas().all(|alpha| alpha >= 255 - NOISE) {
        return Alpha::Solid;
    }
    let is_partial = |alpha: u8| (NOISE..255 - NOISE).contains(&alpha);
    let is_off_edges = |index: usize| {
        let (x, y) = ((index % width as usize) as u32, (index / width as usize) as u32);
        let near = |at: u32, end: u32| at.saturating_sub(EDGE)..(at + EDGE + 1).min(end);
        near(y, height).all(|y| near(x, width).all(|x| is_partial(texels.get_pixel(x, y)[3])))
    };
    let partial = alphas().filter(|&alpha| is_partial(alpha)).count();
    let solid = alphas().filter(|&alpha| alpha >= 255 - NOISE).count();
    let graded =
        alphas().enumerate().filter(|&(at, it)| is_partial(it) && is_off_edges(at)).count();
    // Hair is all edges, and no cut-out.
    let is_cut_out =
        graded as f64 <= STRAY_TEXELS * texels.pixels().len() as f64 && partial < solid;
    if is_cut_out { Alpha::CutOut } else { Alpha::Graded }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Mesh;

    #[test]
    fn a_smoothed_edge_is_a_cut_out_and_a_window_in_an_atlas_is_not() {
        let verdict = |alpha: fn(u32, u32) -> u8| {
            alpha_of(&RgbaImage::from_fn(64, 64, |x, y| image::Rgba([9, 9, 9, alpha(x, y)])))
        };
        assert_eq!(verdict(|_, _| 255), Alpha::Solid);
        assert_eq!(verdict(|x, _| (x.saturating_sub(30) * 85).min(255) as u8), Alpha::CutOut);
        assert_eq!(verdict(|x, y| if x < 10 && y < 10 { 100 } else { 255 }), Alpha::Graded);
        assert_eq!(verdict(|x, _| [0, 90, 160][x as usize % 3]), Alpha::Graded);
    }

    #[test]
    fn a_square_may_be_a_decal_and_a_ball_may_not() {
        let is = |vgeo_testdata::Mesh { positions, triangles, .. }| {
            is_sheet(&[(&Mesh { positions, ..Mesh::default() }, &triangles)])
        };
        assert!(is(vgeo_testdata::plane(3)) && !is(vgeo_testdata::sphere(100)));
    }
}
