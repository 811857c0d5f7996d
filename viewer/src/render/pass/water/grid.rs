//! The cells and steps of the water's height field.

use glam::{DVec3, UVec2, Vec3Swizzles};

const GRAVITY: f64 = 9.81;
const CELLS: [f64; 2] = [8.0, 256.0];
/// Seconds. Cells are made no smaller than the first needs.
const STEP: [f64; 2] = [1.0 / 240.0, 1.0 / 60.0];
/// The cells that a wave crosses in a step. Above 0.7 the steps would be unstable.
const COURANT: f64 = 0.6;
/// In this many steps, of at least six seconds, waves lose all but 3% of their height.
const MEMORY: f64 = 1440.0;

#[derive(Clone, Copy, PartialEq)]
pub struct Grid {
    /// Of the body of water.
    pub extent: DVec3,
    pub cells: UVec2,
    /// Seconds.
    pub step: f64,
}

impl Grid {
    pub fn new(extent: DVec3) -> Self {
        let (size, speed) = (extent.xz(), (GRAVITY * extent.y).sqrt());
        let cell = (size.max_element() / CELLS[1]).max(speed * STEP[0] / COURANT);
        let cells = (size / cell).floor().map(|count| count.max(CELLS[0]));
        let step = (COURANT * (size / cells).min_element() / speed).min(STEP[1]);
        Self { extent, cells: cells.as_uvec2(), step }
    }
}

/// How far a height field has come.
#[derive(Clone, Copy)]
pub struct Clock {
    grid: Grid,
    /// When it was flat.
    pub start: f64,
    steps: f64,
}

impl Clock {
    /// Flat at time 0, or so long before `time` that nothing earlier would show.
    pub fn before(grid: Grid, time: f64) -> Self {
        Self { grid, start: (time - MEMORY * grid.step).max(0.0), steps: 0.0 }
    }

    /// Whether stepping on is the way to `time`. The shader counts steps in a float.
    pub fn leads_to(&self, grid: &Grid, time: f64) -> bool {
        let steps = self.steps_at(time);
        self.grid == *grid && (0.0..=MEMORY).contains(&(steps - self.steps)) && steps < 1e7
    }

    /// Returns the steps to take.
    pub fn advance_to(&mut self, time: f64) -> u32 {
        let steps = self.steps_at(time);
        (steps - std::mem::replace(&mut self.steps, steps)).min(MEMORY) as u32
    }

    fn steps_at(&self, time: f64) -> f64 {
        ((time - self.start) / self.grid.step).round()
    }
}
