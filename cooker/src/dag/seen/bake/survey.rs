//! The points of a source that can be seen from outside.

use super::Subject;
use super::paint::Paint;
use crate::dag::seen::film::{Film, NOTHING};
use crate::dag::seen::picture::Picture;
use crate::dag::seen::view::{BETWEEN_COUNT, View};
use glam::{Vec3, Vec3A};
use rayon::prelude::*;

/// A point that one sample shows.
pub(super) struct Surfel {
    pub position: Vec3,
    /// The normal of its triangle, on the side that was seen.
    pub facing: Vec3,
    pub paint: Paint,
}

/// What one side shows.
pub(super) struct Shot {
    pub view: View,
    /// For each sample, its surfel or [`NOTHING`], and its height towards the eye.
    pub surfels: Vec<u32>,
    pub heights: Vec<f32>,
}

pub(super) struct Survey {
    pub shots: Vec<Shot>,
    pub surfels: Vec<Surfel>,
    /// The pixels that a surfel adds to the coverage from a usual side.
    pub pixels_per_surfel: f32,
}

impl Subject<'_> {
    /// Textures are blurred over a sample, as in the survey: over a pixel, atlases would bleed.
    pub(super) fn picture(&self, view: View) -> Picture {
        Film::expose(self.model, self.palette, view).develop(1).reduced(self.block)
    }

    pub(super) fn framed(&self, view: View) -> View {
        /// Room for what grows.
        const MARGIN_PIXELS: usize = 3;
        let corner = |k: u32| self.extent * glam::uvec3(k & 1, k >> 1 & 1, k >> 2).as_vec3a();
        let outline = view.outline(&Vec::from_iter((0..8).map(corner)));
        let view = view.framing(outline, 1.0 / self.block as f32, MARGIN_PIXELS * self.block);
        View { size: view.size.map(|side| side / self.block * self.block), ..view }
    }
}

impl Survey {
    pub fn new(subject: Subject) -> Self {
        let shoot = |side: usize| shoot(subject, subject.framed(View::between_sides(side)));
        let taken: Vec<_> = (0..BETWEEN_COUNT).into_par_iter().map(shoot).collect();
        let mut survey = Self {
            shots: Vec::new(),
            surfels: Vec::with_capacity(taken.iter().map(|shot| shot.1.len()).sum()),
            pixels_per_surfel: 1.0 / (BETWEEN_COUNT * subject.block.pow(2)) as f32,
        };
        for (mut shot, surfels) in taken {
            let own = shot.surfels.iter_mut().filter(|surfel| **surfel != NOTHING);
            own.for_each(|surfel| *surfel += survey.surfels.len() as u32);
            survey.surfels.extend(surfels);
            survey.shots.push(shot);
        }
        survey
    }
}

fn shoot(Subject { model, palette, material, .. }: Subject, view: View) -> (Shot, Vec<Surfel>) {
    let (film, baked) = (Film::expose(model, palette, view), palette.finish(material));
    let mut shot =
        Shot { view, surfels: vec![NOTHING; film.heights.len()], heights: film.heights.clone() };
    let mut surfels = Vec::new();
    for (sample, triangle, place) in film.samples() {
        let [a, b, c] = model.corners(triangle).map(|wedge| model.positions[wedge.point as usize]);
        let facing = (b - a).cross(c - a).normalize_or(view.to_eye);
        shot.surfels[sample] = surfels.len() as u32;
        surfels.push(Surfel {
            position: view.unproject(place.extend(film.heights[sample]).into()).into(),
            facing: (facing * facing.dot(view.to_eye).signum()).into(),
            paint: Paint::of(&film.look(triangle, place, 1.0), baked),
        });
    }
    (shot, surfels)
}

impl Shot {
    /// How far the nearest ray goes on past a point. It is below zero where the point is hidden.
    #[inline]
    pub fn depth_past(&self, point: Vec3A) -> f32 {
        let place = self.view.project(point) + Vec3A::new(0.5, 0.5, 0.0);
        let (x, y, [width, height]) = (place.x as usize, place.y as usize, self.view.size);
        if x < width && y < height { place.z - self.heights[y * width + x] } else { f32::MAX }
    }
}
