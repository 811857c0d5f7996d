//! Finds the nearest triangle at each sample of a view.
//!
//! Most triangles hold a sample or two, or none, and a processor cannot foresee which. So a batch of
//! them goes through loops that hardly branch: it is culled, set up, cut into *spans* of one row
//! each, and filled. Triangles that share an edge share no sample and miss none.

use super::model::Model;
use super::palette::Palette;
use super::plane::{Plane, blend};
use super::view::View;
use crate::dag::vectors;
use fearless_simd::{Simd, dispatch, f32x8, i32x8, prelude::*, u32x8};
use glam::{Vec2, Vec3A, Vec3Swizzles};
use std::hint::select_unpredictable;

/// No triangle.
pub(super) const NOTHING: u32 = u32::MAX;
/// Triangles, rows or samples that are worked on together.
pub(super) const LANES: usize = 8;
const LANE_NUMBERS: [f32; LANES] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
const BATCH: usize = 128;

pub(super) struct Raster {
    /// The nearest triangle at each sample, and [`LANES`] to spare.
    pub nearest: Vec<u32>,
    /// Its height towards the eye.
    pub heights: Vec<f32>,
    /// The area of the triangles that face the eye, and how many samples they hold.
    pub area: f32,
    pub drawn: u32,
}

impl Raster {
    pub fn of(model: &Model, palette: &Palette, view: &View) -> Self {
        let projected: Vec<Vec3A> = model.positions.iter().map(|&p| view.project(p)).collect();
        let count = view.size[0] * view.size[1];
        let (nearest, heights) = (vec![NOTHING; count + LANES], vec![f32::MIN; count + LANES]);
        let mut raster = Self { nearest, heights, area: 0.0, drawn: 0 };
        let mut batch = Batch {
            model,
            projected: &projected,
            size: view.size,
            triangles: [0; BATCH],
            count: 0,
            setups: [Setup::default(); BATCH / LANES],
            spans: Spans::default(),
        };
        let mut next = 0;
        while next < model.outlines.len() {
            raster.area += batch.cull(&mut next);
            dispatch!(vectors::level(), simd => {
                batch.set_up(simd);
                batch.cut_into_spans(simd);
                raster.fill(simd, &batch);
            });
            raster.fill_those_with_holes(&batch, palette);
        }
        raster.heights.truncate(count);
        raster
    }

    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, batch: &Batch) {
        let (all_nearest, all_heights) = (&mut self.nearest[..], &mut self.heights[..]);
        let (hidden, mut drawn) = (f32x8::splat(simd, f32::MIN), 0);
        for span in batch.spans.iter() {
            let (setup, lane) = (&batch.setups[span.slot / LANES], span.slot % LANES);
            let triangle = batch.triangles[span.slot];
            drawn += span.length as u32;
            if !batch.model.outlines[triangle as usize].is_solid {
                continue;
            }
            let (mut x, mut first) = (f32x8::from_slice(simd, &LANE_NUMBERS), span.first);
            while first < span.first + span.length {
                let nearest = &mut all_nearest[first..first + LANES];
                let heights = &mut all_heights[first..first + LANES];
                let height = x * setup.rise_per_column[lane] + span.height;
                let height = height.max(setup.least[lane]).min(setup.most[lane]);
                let height = x.simd_lt(span.length as i32 as f32).select(height, hidden);
                let (held, was) =
                    (f32x8::from_slice(simd, heights), u32x8::from_slice(simd, nearest));
                // Not a selection, which would become a masked store: some processors are slow at those.
                height.max(held).store_slice(heights);
                let shows = height.simd_gt(held).to_vector().cast_unsigned();
                (was + ((u32x8::splat(simd, triangle) - was) & shows)).store_slice(nearest);
                (x, first) = (x + LANES as f32, first + LANES);
            }
        }
        self.drawn += drawn;
    }

    fn fill_those_with_holes(&mut self, batch: &Batch, palette: &Palette) {
        let has_holes = |&triangle: &u32| !batch.model.outlines[triangle as usize].is_solid;
        if !batch.triangles[..batch.count].iter().any(has_holes) {
            return;
        }
        let mut spans =
            batch.spans.iter().filter(|it| has_holes(&batch.triangles[it.slot])).peekable();
        while let Some(&Span { slot, .. }) = spans.peek() {
            let (triangle, setup, lane) =
                (batch.triangles[slot], &batch.setups[slot / LANES], slot % LANES);
            let (wedges, plane) =
                (batch.model.corners(triangle), Plane::new(batch.corners(triangle)));
            let (material, width) = (wedges[0].material, batch.size[0] as u32);
            let finish = palette.finish(material);
            let mask = finish.mask.as_ref().map(|mask| {
                let uvs = wedges.map(|wedge| wedge.uvs[mask.uv_set]);
                (palette.sampler(mask, plane.uv_area(uvs)), uvs)
            });
            let exists = |sample: usize, place: Vec2| match &mask {
                None => 255.0 * finish.opacity > noise(sample as u32 ^ material << 24),
                Some((sampler, uvs)) => {
                    // The holes of a mask stay with its texels, so that equal cards look equal.
                    let (texel, index) = sampler.at(blend(*uvs, plane.weights(place)));
                    f32::from(texel[3]) * finish.opacity > noise(index)
                }
            };
            while let Some(span) = spans.next_if(|span| span.slot == slot) {
                let start =
                    glam::uvec2(span.first as u32 % width, span.first as u32 / width).as_vec2();
                for (sample, x) in (span.first..span.first + span.length).zip(0i32..) {
                    let height = x as f32 * setup.rise_per_column[lane] + span.height;
                    let height = height.clamp(setup.least[lane], setup.most[lane]);
                    let (nearest, held) = (&mut self.nearest[sample], &mut self.heights[sample]);
                    if height > *held {
                        let shows = exists(sample, start + Vec2::new(x as f32, 0.0));
                        *nearest = select_unpredictable(shows, triangle, *nearest);
                        *held = f32::from_bits(select_unpredictable(
                            shows,
                            height.to_bits(),
                            held.to_bits(),
                        ));
                    }
                }
            }
        }
    }
}

struct Batch<'a> {
    model: &'a Model,
    projected: &'a [Vec3A],
    size: [usize; 2],
    /// Each has its *slot* here.
    triangles: [u32; BATCH],
    count: usize,
    setups: [Setup; BATCH / LANES],
    spans: Spans,
}

type Lanes = [f32; LANES];

/// A lane for each of some triangles, whose corners are sorted from the top down.
#[derive(Clone, Copy, Default)]
struct Setup {
    top: [Lanes; 3],
    middle: [Lanes; 2],
    /// Columns a row, of the edges from the top to the bottom, to the middle, and on from there.
    slopes: [Lanes; 3],
    /// The first, and the one after the last.
    rows: [Lanes; 2],
    rise_per_column: Lanes,
    rise_per_row: Lanes,
    /// A sliver's rises are not to be trusted, so its heights are held between these.
    least: Lanes,
    most: Lanes,
}

/// The fields of each [`Span`], with its length and slot in one.
#[derive(Default)]
struct Spans {
    fields: [Vec<u32>; 3],
    count: usize,
}

struct Span {
    first: usize,
    length: usize,
    slot: usize,
    /// At its first sample.
    height: f32,
}

impl Spans {
    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = Span> {
        let [firsts, lengths, heights] = &self.fields;
        firsts[..self.count].iter().zip(lengths).zip(heights).map(|((&first, &both), &height)| {
            Span {
                first: first as usize,
                length: both as usize / BATCH,
                slot: both as usize % BATCH,
                height: f32::from_bits(height),
            }
        })
    }
}

impl Batch<'_> {
    #[inline(always)]
    fn corners(&self, triangle: u32) -> [Vec3A; 3] {
        let [a, b, c] = self.model.outlines[triangle as usize].points;
        [self.projected[a as usize], self.projected[b as usize], self.projected[c as usize]]
    }

    /// Takes triangles from `next` on, but for those that face away or fall between the samples.
    /// Returns the area of all that face the eye.
    fn cull(&mut self, next: &mut usize) -> f32 {
        let (mut triangle, mut count, mut areas) = (*next, 0, 0.0);
        while let Some(outline) = self.model.outlines.get(triangle).filter(|_| count < BATCH) {
            let [a, b, c] = self.corners(triangle as u32);
            let area = (b - a).xy().perp_dot((c - a).xy()) / 2.0;
            let back = area * -f32::from(outline.is_two_sided);
            let area = if area > back { area } else { back };
            let (low, high) = (whole_below(a.min(b).min(c)), whole_below(a.max(b).max(c)));
            self.triangles[count] = triangle as u32;
            count += usize::from((area > 0.0) & (low.cmplt(high).bitmask() & 3 == 3));
            (areas, triangle) = (areas + area, triangle + 1);
        }
        (*next, self.count) = (triangle, count);
        areas
    }

    #[inline(always)]
    fn set_up<S: Simd>(&mut self, simd: S) {
        let mut gathered = [[[[0.0; LANES]; 3]; 3]; BATCH / LANES];
        for (slot, &triangle) in self.triangles[..self.count].iter().enumerate() {
            for (to, corner) in gathered[slot / LANES].iter_mut().zip(self.corners(triangle)) {
                let ([x, y, z], lane) = (to, slot % LANES);
                (x[lane], y[lane], z[lane]) = corner.into();
            }
        }
        for (setup, [a, b, c]) in
            self.setups.iter_mut().zip(&gathered[..self.count.div_ceil(LANES)])
        {
            let (a, b) = from_the_top(load(simd, a), load(simd, b));
            let (b, [x2, y2, z2]) = from_the_top(b, load(simd, c));
            let ([x0, y0, z0], [x1, y1, z1]) = from_the_top(a, b);
            let doubled_area = (x1 - x0) * (y2 - y0) - (y1 - y0) * (x2 - x0);
            let per_column = ((z1 - z0) * (y2 - y0) - (z2 - z0) * (y1 - y0)) / doubled_area;
            let per_row = ((z2 - z0) * (x1 - x0) - (z1 - z0) * (x2 - x0)) / doubled_area;
            let is_tame = (per_column.abs() + per_row.abs()).simd_lt(1e30);
            let level = f32x8::splat(simd, 0.0);
            *setup = Setup {
                top: [x0.to_array(), y0.to_array(), z0.to_array()],
                middle: [x1.to_array(), y1.to_array()],
                slopes: [
                    ((x2 - x0) / (y2 - y0)).to_array(),
                    ((x1 - x0) / (y1 - y0)).to_array(),
                    ((x2 - x1) / (y2 - y1)).to_array(),
                ],
                rows: [
                    next_whole(y0, self.size[1]).to_array(),
                    next_whole(y2, self.size[1]).to_array(),
                ],
                rise_per_column: is_tame.select(per_column, level).to_array(),
                rise_per_row: is_tame.select(per_row, level).to_array(),
                least: z0.min(z1).min(z2).to_array(),
                most: z0.max(z1).max(z2).to_array(),
            };
        }
    }

    #[inline(always)]
    fn cut_into_spans<S: Simd>(&mut self, simd: S) {
        let ([width, height], mut count) = (self.size, 0);
        for slot in 0..self.count {
            if self.spans.fields[0].len() < count + height + LANES {
                self.spans
                    .fields
                    .iter_mut()
                    .for_each(|all| all.resize(2 * (count + height + LANES), 0));
            }
            let (setup, lane) = (&self.setups[slot / LANES], slot % LANES);
            let (Setup { top: [x0, y0, z0], middle: [x1, y1], .. }, [long, upper, lower]) =
                (setup, &setup.slopes);
            let (mut first, end) = (setup.rows[0][lane], setup.rows[1][lane]);
            while first < end {
                let y = f32x8::from_slice(simd, &LANE_NUMBERS) + first;
                let (down, is_upper) = (y - y0[lane], y.simd_le(y1[lane]));
                let one = is_upper
                    .select(down * upper[lane] + x0[lane], (y - y1[lane]) * lower[lane] + x1[lane]);
                let other = down * long[lane] + x0[lane];
                let (left, right) =
                    (next_whole(one.min(other), width), next_whole(one.max(other), width));
                let is_span = left.simd_lt(right) & y.simd_lt(end);
                let rise = (left - x0[lane]) * setup.rise_per_column[lane]
                    + down * setup.rise_per_row[lane];
                let start = y.to_int::<i32x8<S>>() * width as i32 + left.to_int::<i32x8<S>>();
                let length = (right - left).to_int::<i32x8<S>>() * BATCH as i32 + slot as i32;
                let fields =
                    [start.cast_unsigned(), length.cast_unsigned(), (rise + z0[lane]).to_bits()];
                for (all, field) in self.spans.fields.iter_mut().zip(fields) {
                    field.compress(is_span).store_slice(&mut all[count..count + LANES]);
                }
                count += is_span.to_bitmask().count_ones() as usize;
                first += LANES as f32;
            }
        }
        self.spans.count = count;
    }
}

type Corner<S> = [f32x8<S>; 3];

#[inline(always)]
fn load<S: Simd>(simd: S, [x, y, z]: &[Lanes; 3]) -> Corner<S> {
    [f32x8::from_slice(simd, x), f32x8::from_slice(simd, y), f32x8::from_slice(simd, z)]
}

#[inline(always)]
fn from_the_top<S: Simd>(a: Corner<S>, b: Corner<S>) -> (Corner<S>, Corner<S>) {
    let swaps = b[1].simd_lt(a[1]);
    (
        [swaps.select(b[0], a[0]), swaps.select(b[1], a[1]), swaps.select(b[2], a[2])],
        [swaps.select(a[0], b[0]), swaps.select(a[1], b[1]), swaps.select(a[2], b[2])],
    )
}

/// The least whole number above each value, from 0 to `most`.
#[inline(always)]
fn next_whole<S: Simd>(values: f32x8<S>, most: usize) -> f32x8<S> {
    (values + 1.0).max(0.0).min(most as i32 as f32).to_int::<i32x8<S>>().to_float()
}

/// Rounds down, near enough, with no call to the C library.
#[inline(always)]
fn whole_below(value: Vec3A) -> Vec3A {
    const ROUNDER: f32 = (3 << 22) as f32;
    (value - 0.5 + ROUNDER) - ROUNDER
}

/// From 0 up to 255.
#[inline]
fn noise(key: u32) -> f32 {
    let mixed = key.wrapping_add(1).wrapping_mul(0x9e37_79b9);
    ((mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) >> 16) as f32 * (255.0 / 65536.0)
}
