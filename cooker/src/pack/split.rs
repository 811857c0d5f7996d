//! Splits groups into sets that cameras want together.
//!
//! A group is wanted by the cameras within a ball: its own sphere, widened in proportion to its
//! error. A page or tree node is wanted within a ball about all its groups. So the surface area
//! heuristic (MacDonald and Booth 1990) on those balls weighs distance against error in one measure.

use glam::DVec3;
use rayon::prelude::*;
use vgeo_format::Sphere;

/// At 1080p and one pixel, a group is open within about a thousand times its error. Less keeps sets
/// compact, so that pages have few dependencies and nodes can be culled.
const REACH_AN_ERROR: f64 = 400.0;

#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub id: u32,
    pub center: DVec3,
    pub radius: f64,
    /// How far beyond its sphere it is wanted.
    pub reach: f64,
    /// What it costs to load or test.
    pub weight: f64,
}

impl Item {
    pub fn new(id: u32, sphere: &Sphere, lod_error: f32, weight: f64) -> Self {
        let center = glam::Vec3::from(sphere.center).as_dvec3();
        let reach = f64::from(lod_error) * REACH_AN_ERROR;
        Self { id, center, radius: sphere.radius.into(), reach, weight }
    }

    /// Three axes of space, and one of error. Ids follow the error.
    fn order(&self, other: &Self, axis: usize) -> std::cmp::Ordering {
        let by_id = self.id.cmp(&other.id);
        if axis == 3 { by_id } else { self.center[axis].total_cmp(&other.center[axis]).then(by_id) }
    }
}

/// A summary of some items.
#[derive(Clone, Copy, Debug)]
pub struct Set {
    min: DVec3,
    max: DVec3,
    reach: f64,
    pub weight: f64,
    pub count: usize,
}

impl Set {
    const EMPTY: Self =
        Self { min: DVec3::MAX, max: DVec3::MIN, reach: 0.0, weight: 0.0, count: 0 };

    pub fn of(items: &[Item]) -> Self {
        items.iter().fold(Self::EMPTY, Self::with)
    }

    fn with(self, item: &Item) -> Self {
        Self {
            min: self.min.min(item.center - item.radius),
            max: self.max.max(item.center + item.radius),
            reach: self.reach.max(item.reach),
            weight: self.weight + item.weight,
            count: self.count + 1,
        }
    }

    pub fn center(&self) -> DVec3 {
        self.min.midpoint(self.max)
    }

    /// In proportion to the cameras, spread over the ground, that want any of it.
    pub fn demand(&self) -> f64 {
        let radius = self.min.distance(self.max) / 2.0 + self.reach;
        radius * radius
    }
}

/// Reorders `items`, and returns the length of the first part and the cost of both, for the
/// cheapest split whose first part has an allowed length. One length must be allowed.
pub fn cheapest(
    items: &mut [Item],
    is_allowed: impl Fn(usize) -> bool + Sync,
    cost: impl Fn(&Set) -> f64 + Sync,
) -> (usize, f64) {
    let unsorted = &*items;
    let sweep = |axis: usize| {
        let mut sorted = unsorted.to_vec();
        sorted.sort_unstable_by(|a, b| a.order(b, axis));
        let running = |set: &mut Set, item: &Item| {
            *set = set.with(item);
            Some(cost(set))
        };
        let tails: Vec<f64> = sorted.iter().rev().scan(Set::EMPTY, running).collect();
        let heads = sorted.iter().scan(Set::EMPTY, running);
        let costs = heads.zip(tails.iter().rev().skip(1)).map(|(head, tail)| head + tail);
        let allowed = (1..).zip(costs).filter(|(length, _)| is_allowed(*length));
        (allowed.min_by(|a, b| a.1.total_cmp(&b.1)).expect("a length is allowed"), sorted)
    };
    let axes_a_task = if unsorted.len() < 1024 { 4 } else { 1 };
    let sweeps: Vec<_> = (0..4).into_par_iter().with_min_len(axes_a_task).map(sweep).collect();
    let (best, sorted) = sweeps.iter().min_by(|a, b| a.0.1.total_cmp(&b.0.1)).expect("four sweeps");
    items.copy_from_slice(sorted);
    *best
}
