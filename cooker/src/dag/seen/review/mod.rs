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

/// The sizes at which the asset is looked at, from the finest. Those in one row have the same
/// samples, and share their pictures of the source.
const SIZES: [&[Size]; 5] = [
    &[Size::strict(720, 3)],
    &[Size::strict(432, 3), Size::strict(432, 4)],
    &[Size::strict(288, 4), Size::strict(288, 6)],
    // Here two or three pixels are a fault, and a cut drawn between two sizes would have more.
    &[Size::strict(144, 4), Size::strict(144, 5), Size::strict(144, 6)],
    &[Size { samples: 72, block: 4, leniency: 3.0 }, Size { samples: 72, block: 6, leniency: 3.0 }],
];
/// In this row each side is lit from both hands. A rough patch that has been smoothed is a few
/// pixels there, and is wrong only under a sun that grazes it.
const TWICE_LIT_SAMPLES: usize = 144;
const MOST_VIEWS: usize = 2 * SIDE_COUNT;
/// The review starts with this row. An asset that is right there needs no finer.
const FIRST_ROW: usize = 2;
/// Faults are fewer in finer pictures, so the finest are taken only if the next are this far from right.
const FAR_FROM_RIGHT: f32 = 1.6;
/// A finer size has at most this many samples for each triangle of the source. With more, it would
/// show only what a collapse's own measure knows.
const MOST_SAMPLES_PER_TRIANGLE: usize = 24;
/// A cut with this share of a pixel's error stands for a source that has more triangles than the
/// pictures have samples. No cut is drawn that has more than `MOST_REVIEWED_TRIANGLES`.
const STAND_IN_ERROR: f32 = 1.0 / 6.0;
pub(crate) const MOST_REVIEWED_TRIANGLES: usize = 1 << 20;
/// A cut is drawn from one size of pixel until the next, so it is looked at a little early.
const ERROR_PER_PIXEL: f32 = 1.1;
/// Each round goes back a level, and hair may need all of its levels back.
const MOST_ROUNDS: usize = 32;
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
    const fn strict(samples: usize, block: usize) -> Self {
        Self { samples, block, leniency: 1.0 }
    }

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
    let mut least_error = 0.0;
    (FIRST_ROW..SIZES.len()).try_for_each(|row| mend(&mut stage, row, &mut least_error, progress))
}

/// Delays groups until the sizes of a row look right. If its first does not, the finer rows go first.
///
/// A cut that is right at one size is right at the next, so no fault leads further back: groups
/// whose error is below `least_error` are left alone.
fn mend(
    stage: &mut Stage,
    row: usize,
    least_error: &mut f32,
    progress: &Progress,
) -> Result<(), BuildError> {
    let (sizes, palette) = (SIZES[row], stage.palette);
    let errors = *least_error..sizes[sizes.len() - 1].error();
    let Some(source) = source_for(stage, sizes[0], errors) else { return Ok(()) };
    let views = views_of(&source, sizes[0]);
    let films = expose(&source, palette, &views, sizes[0]);
    let could_show_more = |&finer: &usize| {
        !stage.fits(0.0, SIZES[finer][0].samples.pow(2) / MOST_SAMPLES_PER_TRIANGLE)
    };
    let mut finer = row.checked_sub(1).filter(|_| row <= FIRST_ROW).filter(could_show_more);
    for &size in sizes {
        let sides = std::cell::LazyCell::new(|| shots(&source, &films, size));
        for _ in 0..MOST_ROUNDS {
            progress.advance(0)?;
            if !stage.replaces_within(*least_error..size.error()) {
                finer = None;
                break;
            }
            let leniency = finer.map(|_| if row == FIRST_ROW { 1.0 } else { FAR_FROM_RIGHT });
            match (examine(stage, &sides, size, *least_error, leniency), finer.take()) {
                (Finding::FarOff, Some(finer)) => mend(stage, finer, least_error, progress)?,
                (Finding::Faults(suspects), _) if !suspects.is_empty() => {
                    stage.delay(&suspects, size.error());
                }
                _ => break,
            }
        }
        *least_error = size.error();
    }
    Ok(())
}

/// What stands for the source at some sizes. `None` if they replace nothing new, or have too much to draw.
fn source_for(stage: &Stage, finest: Size, errors: std::ops::Range<f32>) -> Option<Cut> {
    let is_small = stage.fits(0.0, finest.samples.pow(2));
    let error = if is_small { 0.0 } else { STAND_IN_ERROR * finest.error() };
    (stage.fits(error, MOST_REVIEWED_TRIANGLES) && stage.replaces_within(errors))
        .then(|| stage.cut(error))
}

fn views_of(source: &Cut, size: Size) -> Vec<View> {
    let from_side = |side: usize| {
        let (view, spacing) = (View::from_side(side), 1.0 / size.samples as f32);
        view.framing(view.outline(&source.model.positions), spacing, MARGIN)
    };
    (0..SIDE_COUNT).map(from_side).collect()
}

fn expose<'a>(cut: &'a Cut, palette: &'a Palette, views: &[View], size: Size) -> Vec<Film<'a>> {
    let mut films: Vec<_> =
        views.par_iter().map(|&view| Film::expose(&cut.model, palette, view)).collect();
    if size.samples == TWICE_LIT_SAMPLES {
        films.extend(Vec::from_iter(films.iter().map(Film::lit_from_across)));
    }
    films
}

fn shots<'a>(cut: &'a Cut, films: &'a [Film<'a>], size: Size) -> Vec<Shot<'a>> {
    films.par_iter().map(|film| Shot::new(cut, film, size.block)).collect()
}

enum Finding {
    /// The groups to delay.
    Faults(Vec<Suspect>),
    FarOff,
}

/// Looks for faults among the groups whose error is above `least_error`, unless there are some even
/// with the leniency `far_off`.
fn examine(
    stage: &Stage,
    sources: &[Shot],
    size: Size,
    least_error: f32,
    far_off: Option<f32>,
) -> Finding {
    let cut = stage.cut(size.error());
    let views = Vec::from_iter(sources[..SIDE_COUNT].iter().map(|source| source.film.view));
    let films = expose(&cut, stage.palette, &views, size);
    let sides = sources.par_iter().zip(shots(&cut, &films, size));
    let sides: Vec<_> = sides.map(|(source, shot)| Comparison::new(source, shot)).collect();
    let summaries: Vec<_> = sides.par_iter().map(Comparison::summary).collect();
    let charges = Charges::new(&summaries, size.leniency);
    if charges.is_empty() {
        return Finding::Faults(Vec::new());
    }
    let by_group = |(index, side): (usize, &Comparison)| {
        let mut faults = side.by_group(stage, size.error(), charges.count_every_pixel(index));
        faults.retain(|&(suspect, _)| stage.error_of(suspect) > least_error);
        faults
    };
    if far_off.is_some_and(|leniency| !Charges::new(&summaries, leniency).is_empty()) {
        return Finding::FarOff;
    }
    let faults = sides.par_iter().enumerate().map(by_group).collect();
    Finding::Faults(charges.lay_on(faults, |key| stage.saving(key)))
}
