//! Which texels of an image the triangles use.

use super::picture::Picture;
use crate::Mesh;
use glam::{Affine2, Vec2};
use rayon::prelude::*;
use std::ops::Range;
use vgeo_format::TextureSlot;

/// Marking a row of a triangle costs about as much as this many of its texels.
const TEXELS_A_ROW: f64 = 64.0;
/// Triangles that cover an image more often than this repeat it, and leave nothing unused.
const MAX_OVERLAP: f64 = 64.0;

/// The triangles of each material.
pub struct Surfaces<'a> {
    meshes: &'a [Mesh],
    /// For each material, runs of triangles of one mesh.
    runs: Vec<Vec<(usize, Range<usize>)>>,
}

impl<'a> Surfaces<'a> {
    pub fn new(meshes: &'a [Mesh], materials: usize) -> Self {
        let mut runs: Vec<Vec<(usize, Range<usize>)>> = vec![Vec::new(); materials];
        let mapped =
            meshes.iter().enumerate().filter(|(_, it)| it.uvs.iter().any(|uvs| !uvs.is_empty()));
        for (index, mesh) in mapped {
            for triangle in 0..mesh.triangles.len() {
                let Some(runs) = runs.get_mut(mesh.material_of(triangle) as usize) else {
                    continue;
                };
                match runs.last_mut() {
                    Some((last, run)) if (*last, run.end) == (index, triangle) => run.end += 1,
                    _ => runs.push((index, triangle..triangle + 1)),
                }
            }
        }
        Self { meshes, runs }
    }

    /// A material's triangles as a slot lays them on an image, in texels. The meshes have not been
    /// checked yet, so triangles that make no sense are passed over.
    fn on_image(
        &self,
        material: usize,
        slot: TextureSlot,
        size: Vec2,
    ) -> impl Iterator<Item = [Vec2; 3]> {
        let texel_from_uv =
            Affine2::from_scale(size) * Affine2::from_cols_array_2d(&slot.transform);
        self.runs[material].iter().flat_map(move |(mesh, run)| {
            let mesh = &self.meshes[*mesh];
            let uvs = &mesh.uvs[usize::from(slot.uv_set)];
            let corner = move |vertex: u32| {
                Some(texel_from_uv.transform_point2(*uvs.get(vertex as usize)?))
                    .filter(|it| it.is_finite())
            };
            let triangles = mesh.triangles[run.clone()].iter();
            triangles.filter_map(move |&[a, b, c]| Some([corner(a)?, corner(b)?, corner(c)?]))
        })
    }

    /// How `users`, each a material and its slot, use an image.
    pub fn usage(&self, users: &[(usize, TextureSlot)], size: [u32; 2]) -> Usage {
        let scale = Vec2::from(size.map(|side| side as f32));
        let triangles = || {
            users.iter().flat_map(|&(material, slot)| {
                self.on_image(material, slot, scale).map(move |corners| (corners, slot.wrap))
            })
        };
        let (mut count, mut collapsed, mut work) = (0.0, 0.0, 0.0);
        for ([a, b, c], _) in triangles() {
            let area = (b - a).perp_dot(c - a).abs() / 2.0;
            let rows = a.y.max(b.y).max(c.y) - a.y.min(b.y).min(c.y);
            count += 1.0;
            collapsed += f64::from(area == 0.0);
            work += f64::from(area) + TEXELS_A_ROW * f64::from(rows);
        }
        if 2.0 * collapsed > count {
            return Usage::Palette;
        }
        let texels = f64::from(size[0]) * f64::from(size[1]);
        let is_affordable = work <= MAX_OVERLAP * (texels + TEXELS_A_ROW * count);
        // A material that no triangle has is there to replace another asset's.
        if !is_affordable || users.iter().any(|(material, _)| self.runs[*material].is_empty()) {
            return Usage::Whole;
        }
        let mut charts = Charts::new(size);
        triangles().for_each(|(corners, wrap)| charts.mark(corners, wrap));
        if count == 0.0 { Usage::Whole } else { Usage::Charts(charts) }
    }
}

/// How triangles use an image.
pub enum Usage {
    /// Any texel may be seen.
    Whole,
    /// Most triangles lie on a single point or line of it, so its exact colours matter.
    Palette,
    Charts(Charts),
}

/// A bit for each texel, set where a triangle covers its centre.
pub struct Charts {
    size: [i64; 2],
    row_words: usize,
    words: Vec<u64>,
}

impl Charts {
    fn new([width, height]: [u32; 2]) -> Self {
        let row_words = width.div_ceil(64) as usize;
        let words = vec![0; row_words * height as usize];
        Self { size: [width.into(), height.into()], row_words, words }
    }

    /// Sets the alpha of every unused texel to 0.
    pub fn clear_unused(&self, picture: &mut Picture) {
        let rows = picture.texels.par_chunks_mut(picture.width);
        rows.zip(self.words.par_chunks(self.row_words)).for_each(|(row, words)| {
            for (texels, &word) in row.chunks_mut(64).zip(words).filter(|(_, word)| **word != !0) {
                for (bit, texel) in texels.iter_mut().enumerate() {
                    texel[3] *= (word >> bit & 1) as u8;
                }
            }
        });
    }

    fn mark(&mut self, mut corners: [Vec2; 3], wrap: [u8; 2]) {
        corners.sort_by(|a, b| a.y.total_cmp(&b.y));
        let [top, middle, bottom] = corners;
        let first_centre = |at: f32| i64::from((at - 0.5).ceil() as i32);
        let mut is_marked = false;
        for y in first_centre(top.y)..first_centre(bottom.y) {
            let centre = y as f32 + 0.5;
            let x_on = |a: Vec2, b: Vec2| a.x + (b.x - a.x) * (centre - a.y) / (b.y - a.y);
            let long = x_on(top, bottom);
            let short = if centre < middle.y { x_on(top, middle) } else { x_on(middle, bottom) };
            let columns = first_centre(long.min(short))..first_centre(long.max(short));
            is_marked |= !columns.is_empty();
            self.mark_span(y, columns, wrap);
        }
        if !is_marked {
            let [x, y] =
                ((top + middle + bottom) / 3.0).floor().to_array().map(|at| i64::from(at as i32));
            self.mark_span(y, x..x + 1, wrap);
        }
    }

    fn mark_span(&mut self, y: i64, columns: Range<i64>, wrap: [u8; 2]) {
        let [width, height] = self.size;
        let row = &mut self.words[wrapped(y, height, wrap[1]) * self.row_words..];
        // Two copies of the image hold every texel that the rest could.
        let end = match wrap[0] {
            TextureSlot::CLAMP => columns.end,
            _ => columns.end.min(columns.start + 2 * width),
        };
        let mut start = columns.start;
        while start < end {
            let copy_end = (start.div_euclid(width) + 1) * width;
            let next = if wrap[0] == TextureSlot::CLAMP { end } else { end.min(copy_end) };
            let [a, b] = [start, next - 1].map(|x| wrapped(x, width, wrap[0]));
            let (first, last) = (a.min(b), a.max(b));
            for (index, word) in (first / 64..).zip(&mut row[first / 64..=last / 64]) {
                let low = first.saturating_sub(64 * index);
                let high = (last - 64 * index).min(63);
                *word |= !0 << low & !0 >> (63 - high);
            }
            start = next;
        }
    }
}

fn wrapped(texel: i64, side: i64, wrap: u8) -> usize {
    let within = texel.rem_euclid(side);
    (match wrap {
        TextureSlot::CLAMP => texel.clamp(0, side - 1),
        TextureSlot::MIRROR if texel.div_euclid(side) % 2 != 0 => side - 1 - within,
        _ => within,
    }) as usize
}
