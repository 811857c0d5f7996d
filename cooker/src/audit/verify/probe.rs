//! Seeks the point of some triangles that lies farthest from a surface.
//!
//! The distance to one triangle is convex, so a piece whose corners are near that triangle holds no
//! farther point. A triangle is cut along the edges of those that it lies over, until that is so for
//! every piece or a budget of samples is spent.

use super::surface::{Surface, Triangle, area, squared_distance};
use glam::DVec3;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A search stops at any triangle within this share of the threshold, which will do for a wide piece.
const NEAR_ENOUGH: f64 = 0.4;
/// A cut passes at least this share of the threshold outside an edge, so as to leave no thin wedges.
const LEAST_MARGIN: f64 = 0.05;
/// Ends the search in a triangle of a file that dwarfs its source.
const MOST_SAMPLES: f64 = (1 << 24) as f64;

/// The greatest of some distances, shared between threads.
#[derive(Default)]
pub struct Maximum(AtomicU64);

impl Maximum {
    pub fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Relaxed))
    }

    fn raise(&self, distance: f64) {
        self.0.fetch_max(distance.to_bits(), Relaxed);
    }
}

/// How many samples one triangle may take.
#[derive(Clone, Copy)]
pub struct Budget {
    pub least: f64,
    /// A large triangle gets one for each such area.
    pub area_per_sample: f64,
}

/// The corners of a convex polygon.
type Piece = Vec<DVec3>;

pub struct Probe<'a> {
    to: &'a Surface,
    budget: Budget,
    /// Nearer points are of no interest.
    floor: f64,
    worst: &'a Maximum,
    /// The triangle of `to` that the last sample found.
    hint: usize,
    /// Large pieces first, so that a budget which runs out has been spent evenly.
    pieces: VecDeque<Piece>,
}

impl<'a> Probe<'a> {
    pub fn new(to: &'a Surface, budget: Budget, floor: f64, worst: &'a Maximum) -> Self {
        Self { to, budget, floor, worst, hint: 0, pieces: VecDeque::new() }
    }

    pub fn triangle(&mut self, triangle: Triangle) {
        if self.to.len() == 0 {
            return self.worst.raise(f64::INFINITY);
        }
        if self.is_near_hint(&triangle) {
            return;
        }
        let for_area = (area(triangle) / self.budget.area_per_sample).min(MOST_SAMPLES);
        self.pieces.push_back(triangle.into());
        for _ in 0..for_area.max(self.budget.least) as usize {
            let Some(piece) = self.pieces.pop_front() else { return };
            self.settle(piece);
        }
        self.pieces.clear();
        triangle.into_iter().for_each(|corner| _ = self.sample(corner, self.threshold()));
    }

    fn threshold(&self) -> f64 {
        self.floor.max(self.worst.get())
    }

    fn sample(&mut self, point: DVec3, enough: f64) -> f64 {
        let distance = self.to.distance(point, enough, &mut self.hint);
        if distance > self.threshold() {
            self.worst.raise(distance);
        }
        distance
    }

    fn is_near_hint(&self, piece: &[DVec3]) -> bool {
        let (limit, under) = (self.threshold().powi(2), self.to.triangle(self.hint));
        piece.iter().all(|&corner| squared_distance(corner, under) <= limit)
    }

    /// Deals with the part of a piece that lies over the triangle at its centre, and queues the rest.
    fn settle(&mut self, mut piece: Piece) {
        let center = piece.iter().sum::<DVec3>() / piece.len() as f64;
        let distance = self.sample(center, NEAR_ENOUGH * self.threshold());
        let (threshold, under @ [a, b, c]) = (self.threshold(), self.to.triangle(self.hint));
        let is_small =
            piece.iter().all(|at| at.distance_squared(center) <= (threshold - distance).powi(2));
        if is_small || self.is_near_hint(&piece) {
            return;
        }

        let room = (threshold.powi(2) - distance.powi(2)).max(0.0).sqrt();
        let (normal, least_margin) = ((b - a).cross(c - a), LEAST_MARGIN * threshold);
        for (from, to) in [(a, b), (b, c), (c, a)] {
            let outward = (to - from).cross(normal).normalize_or_zero();
            let margin =
                (room / 2.0).max(outward.dot(center - from) + least_margin).max(least_margin);
            piece = self.queue_beyond(piece, outward, outward.dot(from) + margin);
        }
        let distances = piece.iter().map(|&corner| (squared_distance(corner, under), corner));
        let farthest = distances.max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((squared, corner)) = farthest.filter(|far| far.0 > threshold.powi(2)) else {
            return;
        };
        // Another triangle may be nearer to that corner. If none is, the piece holds no farther point.
        if self.sample(corner, threshold).powi(2) * (1.0 + 1e-9) < squared {
            let reaches = piece.iter().map(|&other| other - corner);
            let across = reaches.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()));
            let across = across.unwrap_or_default();
            let half = self.queue_beyond(piece, across, across.dot(corner + across / 2.0));
            self.pieces.extend(Some(half).filter(|half| !half.is_empty()));
        }
    }

    /// Queues the part of a piece that lies past `offset` along `normal`, and returns the other.
    fn queue_beyond(&mut self, piece: Piece, normal: DVec3, offset: f64) -> Piece {
        if piece.iter().all(|corner| normal.dot(*corner) <= offset) {
            return piece;
        }
        let mut parts = [(); 2].map(|()| Vec::with_capacity(piece.len() + 1));
        for (&from, &to) in piece.iter().zip(piece.iter().cycle().skip(1)) {
            let [start, end] = [from, to].map(|corner| normal.dot(corner) - offset);
            parts[usize::from(start > 0.0)].push(from);
            if (start > 0.0) != (end > 0.0) {
                let crossing = from.lerp(to, start / (start - end));
                parts.iter_mut().for_each(|part| part.push(crossing));
            }
        }
        let [within, beyond] = parts;
        self.pieces.push_back(beyond);
        within
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pit_between_the_samples_of_any_grid_is_found() {
        let mut ground = vgeo_testdata::plane(40);
        ground.positions.iter_mut().for_each(|at| at.z = 1e-3 * (9.0 * at.x).sin());
        ground.positions[13 * 41 + 17].z = -0.005;
        let positions = ground.positions.iter().map(|at| at.as_dvec3()).collect();
        let (ground, worst) = (Surface::new(positions, ground.triangles), Maximum::default());
        let budget = Budget { least: 20_000.0, area_per_sample: 1.0 };
        let lid =
            [DVec3::new(-1.0, -1.0, 0.0), DVec3::new(1.0, -1.0, 0.0), DVec3::new(-1.0, 1.0, 0.0)];
        Probe::new(&ground, budget, 1e-4, &worst).triangle(lid);
        assert!((0.00485..0.005).contains(&worst.get()), "{}", worst.get());
    }
}
