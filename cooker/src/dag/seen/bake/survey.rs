//! The points of a source that can be seen from outside.

use super::Subject;
use super::paint::Paint;
use crate::dag::seen::film::{Film, NOTHING};
use crate::dag::seen::picture::Picture;
use crate::dag::seen::view::{BETWEEN_COUNT, View};
use glam::{Vec3, Vec3A};
use rayon::prelude::*;

/// A point that one sample shows.
#[derive(Clone, Copy, Default)]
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
        let expose = |side: usize| {
            let view = subject.framed(View::between_sides(side));
            let film = Film::expose(subject.model, subject.palette, view);
            (film.samples().count(), film)
        };
        let films: Vec<_> = (0..BETWEEN_COUNT).into_par_iter().map(expose).collect();
        // Surfels are most of what baking holds, so each is made in its place.
        let mut surfels = vec![Surfel::default(); films.iter().map(|it| it.0).sum()];
        let (mut rest, mut first, mut lots) = (&mut surfels[..], 0, Vec::new());
        for (count, film) in films {
            lots.push((film, first, rest.split_off_mut(..count).unwrap_or_default()));
            first += count as u32;
        }
        let shots = lots.into_par_iter().map(|(film, first, own)| shoot(subject, film, first, own));
        let pixels_per_surfel = 1.0 / (BETWEEN_COUNT * subject.block.pow(2)) as f32;
        Self { shots: shots.collect(), surfels, pixels_per_surfel }
    }
}

/// Fills in a film's surfels, which are the survey's from `first` on.
fn shoot(subject: Subject, film: Film, first: u32, own: &mut [Surfel]) -> Shot {
    let (model, view, baked) = (subject.model, film.view, subject.palette.finish(subject.material));
    let mut surfels = vec![NOTHING; film.heights.len()];
    for ((sample, triangle, place), (index, surfel)) in film.samples().zip((first..).zip(own)) {
        let [a, b, c] = model.corners(triangle).map(|wedge| model.positions[wedge.point as usize]);
        let facing = (b - a).cross(c - a).normalize_or(view.to_eye);
        surfels[sample] = index;
        *surfel = Surfel {
            position: view.unproject(place.extend(film.heights[sample]).into()).into(),
            facing: (facing * facing.dot(view.to_eye).signum()).into(),
            paint: Paint::of(&film.look(triangle, place, 1.0), baked),
        };
    }
    Shot { view, surfels, heights: film.heights }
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
