//! Pictures of one group, which its replacements are held against.

use super::film::Film;
use super::model::Model;
use super::palette::Palette;
use super::picture::{Picture, light};
use super::view::{SIDE_COUNT, View};
use crate::dag::patch::Patch;
use glam::{IVec3, Vec2};

const SIDES: usize = SIDE_COUNT / 2;
/// The samples of the largest view, for each triangle of the group.
const SAMPLES_PER_TRIANGLE: f32 = 3.0;
const LEAST_SAMPLES: f32 = 400.0;
/// A long and thin group has no more than this many along it.
const MOST_SAMPLES_ALONG: f32 = 400.0;
/// Room for what grows, in samples.
const MARGIN: usize = 4;
/// Samples along a side of the pixels that are shaded.
const BLOCK: usize = 2;
/// The sizes of pixel that are tried, in blocks.
const PIXEL_SIZES: [usize; 7] = [2, 3, 4, 6, 8, 12, 16];
/// The share of the covered pixels that may be wrong.
const MOST_WRONG: f32 = 0.04;
/// By what share coverage and light may differ: over all sides, and from one.
const TOLERANCE: Vec2 = Vec2::new(0.12, 0.2);
const TOLERANCE_OF_A_SIDE: Vec2 = Vec2::new(0.35, 0.4);
/// A greater difference shows until it takes no more than this many pixels.
const UNNOTICED_PIXELS: f32 = 8.0;

/// For each side, the source's coverage and light over those of the triangles that stand for it.
/// It is handed up the levels, so that small misses are made good instead of adding up.
#[repr(transparent)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub(in crate::dag) struct Debt([Vec2; SIDES]);

impl Default for Debt {
    fn default() -> Self {
        Self([Vec2::ONE; SIDES])
    }
}

impl Debt {
    /// The source's coverage over that of what stands for it, from a usual side.
    pub fn coverage(&self) -> f32 {
        self.0.iter().map(|side| side.x).sum::<f32>() / SIDES as f32
    }

    /// After what stands for the source has shrunk by a factor.
    pub fn times(self, factor: f32) -> Self {
        Self(self.0.map(|side| side * factor))
    }

    /// By weight.
    pub fn mean(debts: impl Iterator<Item = (Self, f32)> + Clone) -> Self {
        let total: f32 = debts.clone().map(|(_, weight)| weight).sum();
        let of_side = |side| debts.clone().map(|(d, weight)| d.0[side] * weight).sum::<Vec2>();
        Self(std::array::from_fn(|side| of_side(side) / total))
    }
}

/// How a replacement looks.
#[derive(Clone, Copy, Default)]
pub(in crate::dag) struct Verdict {
    /// The least size of a pixel, in lattice steps, at which it looks as the group does.
    pub error: f32,
    /// How much is amiss within the tolerances, from 0 for nothing to about 1.
    pub blemish: f32,
    /// The share by which it should cover more, from all sides together.
    pub coverage_owed: f32,
    pub debt: Debt,
}

pub(in crate::dag) struct Portrait<'a> {
    palette: &'a Palette,
    origin: IVec3,
    /// The distance between samples.
    spacing: f32,
    views: [View; SIDES],
    pictures: [Exposure; SIDES],
}

struct Exposure {
    picture: Picture,
    /// Coverage and light, in samples.
    totals: Vec2,
    covered_samples: u32,
}

impl Exposure {
    fn new(model: &Model, palette: &Palette, view: View) -> Self {
        let film = Film::expose(model, palette, view);
        let (picture, (coverage, covered_samples)) = (film.develop(BLOCK), film.coverage());
        let sum = picture.sum();
        let brightness = light(sum) / sum.w.max(f32::MIN_POSITIVE);
        Self { picture, totals: Vec2::new(coverage, coverage * brightness), covered_samples }
    }
}

impl<'a> Portrait<'a> {
    pub fn new(patch: &Patch, origin: IVec3, debt: Debt, palette: &'a Palette) -> Self {
        let model = Model::of_patch(patch, origin, palette);
        let sides: [View; SIDES] = std::array::from_fn(View::from_side);
        let outlines = sides.map(|view| view.outline(&model.positions));
        let samples = LEAST_SAMPLES + SAMPLES_PER_TRIANGLE * patch.triangles.len() as f32;
        let spacing_for = |&[min, max]: &[Vec2; 2]| {
            let size = max - min;
            (size.x * size.y / samples).sqrt().max(size.max_element() / MOST_SAMPLES_ALONG)
        };
        let spacing = outlines.iter().map(spacing_for).fold(f32::EPSILON, f32::max);
        let views = std::array::from_fn(|k| sides[k].framing(outlines[k], spacing, MARGIN));
        let mut pictures = views.map(|view| Exposure::new(&model, palette, view));
        pictures.iter_mut().zip(debt.0).for_each(|(picture, debt)| picture.totals *= debt);
        Self { palette, origin, spacing, views, pictures }
    }

    /// The area that the group covers from a usual side.
    pub fn mean_coverage(&self) -> f32 {
        let samples: f32 = self.pictures.iter().map(|picture| picture.totals.x).sum();
        samples / SIDES as f32 * self.spacing * self.spacing
    }

    /// The source's coverage over that of a patch, from all sides together.
    pub fn coverage_over(&self, patch: &Patch) -> f32 {
        let model = Model::of_patch(patch, self.origin, self.palette);
        let covered = |&view: &View| Film::expose(&model, self.palette, view).coverage().0;
        let wanted: f32 = self.pictures.iter().map(|picture| picture.totals.x).sum();
        (wanted + f32::EPSILON) / (self.views.iter().map(covered).sum::<f32>() + f32::EPSILON)
    }

    pub fn judge(&self, patch: &Patch) -> Verdict {
        let model = Model::of_patch(patch, self.origin, self.palette);
        let theirs = self.views.map(|view| Exposure::new(&model, self.palette, view));
        let debt = |side: usize| {
            let ratio = (self.pictures[side].totals + 1.0) / (theirs[side].totals + 1.0);
            ratio.clamp(Vec2::splat(0.25), Vec2::splat(4.0))
        };
        let (for_colors, wrong) = self.pixel_for_colors(&theirs);
        let error = self.pixel_for_totals(&theirs).max(for_colors) * self.spacing;
        let totals = |pictures: &[Exposure]| pictures.iter().map(|p| p.totals).sum::<Vec2>() + 1.0;
        let change = (totals(&theirs) / totals(&self.pictures) - 1.0).abs() / TOLERANCE;
        let sides = self.pictures.iter().zip(&theirs);
        let by_side = sides.map(|(own, theirs)| (own.totals - theirs.totals).abs()).sum::<Vec2>();
        let by_side = by_side / totals(&self.pictures) / TOLERANCE_OF_A_SIDE;
        let blemish = change.max(by_side).max_element().max(wrong / MOST_WRONG / 2.0);
        let coverage_owed = totals(&self.pictures).x / totals(&theirs).x - 1.0;
        Verdict { error, blemish, coverage_owed, debt: Debt(std::array::from_fn(debt)) }
    }

    /// The size of pixel, in samples, at which a change of coverage or of light goes unnoticed.
    fn pixel_for_totals(&self, theirs: &[Exposure; SIDES]) -> f32 {
        let excess_area = |wanted: Vec2, got: Vec2, tolerance: Vec2, samples: u32| {
            let noise = Vec2::new(0.5, 2.0) / ((samples + 1) as f32).sqrt();
            let change = (got - wanted).abs() / (wanted + f32::EPSILON);
            // Few samples say little of light, which is a mean over them.
            let change = change.with_y(change.y.min(1.0));
            (change - tolerance - noise).max_element().max(0.0) * wanted.x
        };
        let (mut wanted, mut got, mut samples, mut by_side) = (Vec2::ZERO, Vec2::ZERO, 0, 0.0);
        for (own, theirs) in self.pictures.iter().zip(theirs) {
            let fewer = own.covered_samples.min(theirs.covered_samples);
            by_side += excess_area(own.totals, theirs.totals, TOLERANCE_OF_A_SIDE, fewer);
            (wanted, got, samples) = (wanted + own.totals, got + theirs.totals, samples + fewer);
        }
        let area = excess_area(wanted, got, TOLERANCE, samples).max(by_side) / SIDES as f32;
        (area / UNNOTICED_PIXELS).sqrt()
    }

    /// The least size of pixel, in samples, at which few pixels are wrong, and their share.
    fn pixel_for_colors(&self, theirs: &[Exposure; SIDES]) -> (f32, f32) {
        let wrong_share = |size: usize| {
            let (mut wrong, mut covered) = (0, 0);
            for (own, theirs) in self.pictures.iter().zip(theirs) {
                let (own, theirs) = (own.picture.reduced(size), theirs.picture.reduced(size));
                wrong += (0..own.pixels.len()).filter(|&k| theirs.is_wrong(k, &own)).count();
                covered += own.pixels.iter().filter(|pixel| pixel.w > 0.0).count();
            }
            wrong.saturating_sub(1) as f32 / covered.max(1) as f32
        };
        let mut failed: Option<(f32, f32)> = None;
        for blocks in PIXEL_SIZES {
            let (size, share) = ((blocks * BLOCK) as f32, wrong_share(blocks));
            if share <= MOST_WRONG {
                return failed.map_or((0.0, share), |(finer, worse)| {
                    (finer + (size - finer) * (worse - MOST_WRONG) / (worse - share), MOST_WRONG)
                });
            }
            failed = Some((size, share));
        }
        failed.map_or((0.0, 0.0), |(size, share)| (2.0 * size, share))
    }
}
