//! Looks at the whole asset as it will be drawn, at each size from a few hundred pixels down to a
//! few, and delays the groups whose replacements spoil the picture.
//!
//! A group's own measure cannot see what lies behind it or beside it. This one does, and it
//! compares with the source itself, so that nothing drifts from level to level.

mod blame;
mod side;
mod stage;

use super::film::Film;
use super::palette::Palette;
use super::view::{SIDE_COUNT, View};
use crate::dag::progress::Progress;
use crate::dag::{BuildError, Dag};
use crate::instances::Instance;
use blame::Charges;
use rayon::prelude::*;
use side::{Comparison, Shot};
use stage::{Cut, Stage, Suspect};

/// The sizes at which the asset is looked at, from the finest. Those that have the same samples
/// share their pictures of the source.
const SIZES: [Size; 9] = [
    Size { samples: 720, block: 3, leniency: 1.0 },
    Size { samples: 432, block: 3, leniency: 1.0 },
    Size { samples: 432, block: 4, leniency: 1.0 },
    Size { samples: 288, block: 4, leniency: 1.0 },
    Size { samples: 288, block: 6, leniency: 1.0 },
    Size { samples: 144, block: 4, leniency: 1.0 },
    Size { samples: 144, block: 6, leniency: 1.0 },
    Size { samples: 72, block: 4, leniency: 3.0 },
    Size { samples: 72, block: 6, leniency: 3.0 },
];
/// These sizes are tried first, one after another. An asset that is right at one needs no finer.
const PROBED: [usize; 2] = [3, 1];
/// Faults are fewer in finer pictures, so the finest are taken only if these are far from right.
const PROBE_LENIENCY: f32 = 1.6;
/// A size finer than the first probed has at most this many samples for each triangle of the source. With more, it would
/// show only what a collapse's own measure knows.
const MOST_SAMPLES_PER_TRIANGLE: usize = 24;
/// A cut with this share of a pixel's error stands for a source that has more triangles than the
/// pictures have samples. No cut is drawn that has more than `MOST_REVIEWED_TRIANGLES`.
const STAND_IN_ERROR: f32 = 1.0 / 6.0;
pub(crate) const MOST_REVIEWED_TRIANGLES: usize = 1 << 20;
/// A cut is drawn from one size of pixel until the next, so it is looked at a little early.
const ERROR_PER_PIXEL: f32 = 1.1;
const MOST_ROUNDS: usize = 16;
/// Room round the source for what grows, in samples.
const MARGIN: usize = 12;

#[derive(Clone, Copy)]
struct Size {
    /// Across the asset.
    samples: usize,
    /// Samples along a side of a pixel.
    block: usize,
    /// What the limits are multiplied by. Where the asset is a few pixels, only gross faults show.
    leniency: f32,
}

impl Size {
    fn error(self) -> f32 {
        ERROR_PER_PIXEL * self.block as f32 / self.samples as f32
    }
}

/// Raises `lod_error` wherever the asset, seen whole, would look wrong.
pub(in crate::dag) fn review(
    dags: &mut [Dag],
    instances: &[Instance],
    palette: &Palette,
    progress: &Progress,
) -> Result<(), BuildError> {
    let has_levels = dags.iter().any(|dag| dag.groups.iter().any(|group| group.level > 0));
    let Some(mut stage) = has_levels.then(|| Stage::new(dags, instances, palette)).flatten() else {
        return Ok(());
    };
    let (mut first, mut least_error) = (PROBED[0], 0.0);
    for (probed, finer) in PROBED.into_iter().zip([PROBED[1], 0]) {
        let size = SIZES[probed];
        let is_amiss = |source: Cut| {
            let films = expose(&source, palette, size);
            let leniency = if probed == PROBED[0] { 1.0 } else { PROBE_LENIENCY };
            !suspects(&stage, &shots(&source, &films, size), Size { leniency, ..size }, 0.0)
                .is_empty()
        };
        if stage.fits(0.0, SIZES[finer].samples.pow(2) / MOST_SAMPLES_PER_TRIANGLE) {
            break;
        }
        if !source_for(&stage, size, size).is_some_and(is_amiss) {
            (first, least_error) =
                if probed == PROBED[0] { (probed + 1, size.error()) } else { (probed, 0.0) };
            break;
        }
        first = finer;
    }

    // A cut that is right at one size is right at the next, so no fault leads further back.
    for sizes in SIZES[first..].chunk_by(|a, b| a.samples == b.samples) {
        let Some(source) = source_for(&stage, sizes[0], sizes[sizes.len() - 1]) else { continue };
        let films = expose(&source, palette, sizes[0]);
        for &size in sizes {
            let sides = shots(&source, &films, size);
            for _ in 0..MOST_ROUNDS {
                progress.advance(0)?;
                let suspects = suspects(&stage, &sides, size, least_error);
                if suspects.is_empty() {
                    break;
                }
                stage.delay(&suspects, size.error());
            }
            least_error = size.error();
        }
    }
    Ok(())
}

/// What stands for the source at some sizes. `None` if they replace nothing, or have too much to draw.
fn source_for(stage: &Stage, finest: Size, coarsest: Size) -> Option<Cut> {
    let is_small = stage.fits(0.0, finest.samples.pow(2));
    let error = if is_small { 0.0 } else { STAND_IN_ERROR * finest.error() };
    (stage.fits(error, MOST_REVIEWED_TRIANGLES) && stage.replaces_anything(coarsest.error()))
        .then(|| stage.cut(error))
}

fn expose<'a>(source: &'a Cut, palette: &'a Palette, size: Size) -> Vec<Film<'a>> {
    let from_side = |side: usize| {
        let (view, spacing) = (View::from_side(side), 1.0 / size.samples as f32);
        let view = view.framing(view.outline(&source.model.positions), spacing, MARGIN);
        Film::expose(&source.model, palette, view)
    };
    (0..SIDE_COUNT).into_par_iter().map(from_side).collect()
}

fn shots<'a>(cut: &'a Cut, films: &'a [Film<'a>], size: Size) -> Vec<Shot<'a>> {
    films.par_iter().map(|film| Shot::new(cut, film, size.block)).collect()
}

/// The groups to delay at a size, among those whose error is above `least_error`.
fn suspects(stage: &Stage, sources: &[Shot], size: Size, least_error: f32) -> Vec<Suspect> {
    let cut = stage.cut(size.error());
    let expose = |source: &Shot| Film::expose(&cut.model, stage.palette, source.film.view);
    let films: Vec<Film> = sources.par_iter().map(expose).collect();
    let sides = sources.par_iter().zip(shots(&cut, &films, size));
    let sides: Vec<_> = sides.map(|(source, shot)| Comparison::new(source, shot)).collect();
    let summaries: Vec<_> = sides.par_iter().map(Comparison::summary).collect();
    let charges = Charges::new(&summaries, size.leniency);
    if charges.is_empty() {
        return Vec::new();
    }
    let by_group = |(index, side): (usize, &Comparison)| {
        let mut faults = side.by_group(stage, size.error(), charges.count_every_pixel(index));
        faults.retain(|&(suspect, _)| stage.error_of(suspect) > least_error);
        faults
    };
    let faults = sides.par_iter().enumerate().map(by_group).collect();
    charges.lay_on(faults, |key| stage.saving(key))
}
