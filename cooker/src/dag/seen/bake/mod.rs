//! Bakes what is seen of many triangles into a few painted ones.
//!
//! The source is *surveyed* from all round, which gives its visible points. Where those fill voxels
//! they get a *skin*; where light passes between them, as in leaves and wires, they get loose
//! triangles, the *flecks*. Both are painted from the survey, and judged from other sides.

mod figure;
mod fit;
mod flecks;
mod jury;
mod paint;
mod refine;
mod skin;
mod spots;
mod survey;
mod voxels;

use super::film::Film;
use super::model::Model;
use super::palette::Palette;
use super::view::{SIDE_COUNT, View};
use crate::{Material, Mesh};
use figure::Figure;
use glam::Vec3A;
use jury::Jury;
use rayon::prelude::*;
use refine::Refiner;
use skin::Skin;
use survey::Survey;
use vgeo_format::MaterialRecord;
use voxels::Voxels;

/// How fine a figure is.
#[derive(Clone, Copy)]
struct Grain {
    /// The side of a voxel, and how far the skin may stray, in pixels.
    voxel: f32,
    error: f32,
    /// For each pixel that they cover.
    flecks: f32,
}

/// Tried in turn.
const GRAINS: [Grain; 3] = [
    Grain { voxel: 1.0, error: 0.7, flecks: 3.0 },
    Grain { voxel: 0.7, error: 0.45, flecks: 6.0 },
    Grain { voxel: 0.5, error: 0.28, flecks: 12.0 },
];
/// A finer grain divides a figure's fault by no more than this.
const GAIN_OF_A_GRAIN: f32 = 1.9;
/// The last three quarters of refining usually divide the fault by this. They are left out where even
/// then it would be above the second figure: only a finer grain can help there.
const LATE_GAIN: f32 = 1.25;
const HOPELESS: f32 = 1.6;
/// A sketch within this share of the limits is not refined.
const PLAINLY_RIGHT: f32 = 0.4;

/// The two materials that baked triangles have: one-sided, then two-sided.
pub(crate) fn baked_materials(source: &[Material]) -> [Material; 2] {
    let first = source.first().map(|material| material.record).unwrap_or_default();
    let unlit = source.iter().fold(MaterialRecord::UNLIT, |all, it| all & it.record.flags);
    [("stand-in", 0), ("stand-in, two-sided", MaterialRecord::TWO_SIDED)].map(|(name, sides)| {
        let record = MaterialRecord {
            base_color: [1.0; 4],
            roughness: first.roughness,
            metallic: first.metallic,
            flags: MaterialRecord::BAKED | unlit | sides,
            ..Default::default()
        };
        Material { name: name.into(), record }
    })
}

/// What is to be baked.
#[derive(Clone, Copy)]
pub(in crate::dag) struct Subject<'a> {
    /// Its unit is the pixel at which it is to look right, and its box starts at the origin.
    pub model: &'a Model,
    pub extent: Vec3A,
    /// Samples along a side of a pixel.
    pub block: usize,
    pub palette: &'a Palette,
    /// The first of the [`baked_materials`].
    pub material: u32,
}

/// What a baked mesh must be.
#[derive(Clone, Copy)]
pub(in crate::dag) enum Goal {
    /// It looks right, with at most this many triangles.
    Right(usize),
    /// It looks as right as it can, and has one material, so that its root is one cluster.
    Last,
}

impl Subject<'_> {
    /// The pixels that it covers, from a usual side.
    pub fn coverage(self) -> f32 {
        let covered = |side: usize| {
            let view = self.framed(View::from_side(side));
            Film::expose(self.model, self.palette, view).samples().count()
        };
        let samples: usize = (0..SIDE_COUNT).into_par_iter().map(covered).sum();
        samples as f32 / self.block.pow(2) as f32 / SIDE_COUNT as f32
    }

    /// `None` if nothing of it shows, or if the goal is out of reach.
    pub fn bake(self, goal: Goal) -> Option<Mesh> {
        let (survey, mut jury) = (Survey::new(self), None);
        let mut refiner = None;
        for (index, grain) in GRAINS.into_iter().enumerate() {
            let mut figure = self.sketch(&survey, grain, goal)?;
            let jury = jury.get_or_insert_with(|| Jury::new(self));
            let mut fault = jury.fault(&figure.model(self.palette));
            if fault > PLAINLY_RIGHT {
                let mut forecast = None;
                refiner.get_or_insert_with(|| Refiner::new(self)).refine(&mut figure, |model| {
                    if !matches!(goal, Goal::Last) {
                        forecast = Some(jury.fault(model) / LATE_GAIN).filter(|&it| it > HOPELESS);
                    }
                    forecast.is_some()
                });
                fault = forecast.unwrap_or_else(|| jury.fault(&figure.model(self.palette)));
            }
            if fault <= 1.0 || matches!(goal, Goal::Last) {
                return figure.into_mesh();
            }
            if fault > GAIN_OF_A_GRAIN.powi((GRAINS.len() - 1 - index) as i32) {
                break;
            }
        }
        None
    }

    /// `None` if it has too many triangles.
    fn sketch(self, survey: &Survey, grain: Grain, goal: Goal) -> Option<Figure> {
        let voxels = Voxels::new(survey, self.extent, grain.voxel);
        let skin_material = self.material + u32::from(matches!(goal, Goal::Last));
        let mut figure = Skin::around(&voxels).simplified(grain.error, skin_material);
        let bare = fit::lay_skin(&mut figure, &voxels, self);
        let flecks = flecks::add(&mut figure, bare, grain.flecks, survey, self.material + 1);
        if matches!(goal, Goal::Right(most) if figure.triangles.len() > most) {
            return None;
        }
        fit::size_flecks(&mut figure, &flecks, survey, self.palette);
        fit::paint(&mut figure, survey, self);
        Some(figure)
    }
}
