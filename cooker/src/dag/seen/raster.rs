//! Finds the nearest triangle at each sample of a view.
//!
//! Most triangles hold a sample or two, or none, and a processor cannot foresee which. So a batch of
//! them goes through loops that hardly branch: it is culled, set up, cut into *spans* of one row
//! each, and filled. Triangles that share an edge share no sample and miss none.

use super::holes::Holes;
use super::model::Model;
use super::palette::Palette;
use super::plane::Plane;
use super::view::View;
use crate::dag::vectors;
use fearless_simd::{Simd, dispatch, f32x8, i32x8, mask32x8, prelude::*, u32x8};
use glam::{Vec3A, Vec3Swizzles};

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
                raster.fill(simd, &batch, palette);
            });
        }
        raster.heights.truncate(count);
        raster
    }

    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, batch: &Batch, palette: &Palette) {
        let (width, mut drawn) = (batch.size[0] as u32, 0);
        // Those of the latest triangle that had any.
        let mut holes: Option<(u32, Holes)> = None;
        for span in batch.spans.iter() {
            let triangle = batch.triangles[span.slot];
            drawn += span.length as u32;
            if batch.model.outlines[triangle as usize].is_solid {
                self.fill_span(
                    simd,
                    batch,
                    &span,
                    #[inline(always)]
                    |_, shows| shows,
                );
                continue;
            }
            holes.take_if(|known| known.0 != triangle);
            let (_, holes) = holes.get_or_insert_with(|| {
                let plane = Plane::new(batch.corners(triangle));
                (triangle, Holes::new(batch.model.corners(triangle), &plane, palette))
            });
            let (column, row) = (span.first as u32 % width, span.first as u32 / width);
            let last = (span.length - 1) as i32 as f32;
            self.fill_span(
                simd,
                batch,
                &span,
                #[inline(always)]
                |x, shows| match shows.any_true() {
                    true => shows & holes.exists(x.min(last) + column as i32 as f32, row, width),
                    false => shows,
                },
            );
        }
        self.drawn += drawn;
    }

    /// `cut_out` is given places along the span, and takes the holes from those that would show.
    #[inline(always)]
    fn fill_span<S: Simd>(
        &mut self,
        simd: S,
        batch: &Batch,
        span: &Span,
        cut_out: impl Fn(f32x8<S>, mask32x8<S>) -> mask32x8<S>,
    ) {
        let (setup, lane) = (&batch.setups[span.slot / LANES], span.slot % LANES);
        let triangle = u32x8::splat(simd, batch.triangles[span.slot]);
        let (mut x, mut first) = (f32x8::from_slice(simd, &LANE_NUMBERS), span.first);
        while first < span.first + span.length {
            let nearest = &mut self.nearest[first..first + LANES];
            let heights = &mut self.heights[first..first + LANES];
            let height = x * setup.rise_per_column[lane] + span.height;
            let height = height.max(setup.least[lane]).min(setup.most[lane]);
            let (held, was) = (f32x8::from_slice(simd, heights), u32x8::from_slice(simd, nearest));
            let shows = cut_out(x, x.simd_lt(span.length as i32 as f32) & height.simd_gt(held));
            // Not selections of what was there, which would become masked stores: some processors
            // are slow at those.
            shows.select(height, f32x8::splat(simd, f32::MIN)).max(held).store_slice(heights);
            (was + ((triangle - was) & shows.to_vector().cast_unsigned())).store_slice(nearest);
            (x, first) = (x + LANES as f32, first + LANES);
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
