//! Reports progress from all threads, and notices cancellation.

use super::BuildError;
use crate::{Journal, Monitor, Stage};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Making the leaves takes about as long as simplifying half as many triangles, and all levels
/// together have twice as many.
const WORK_PER_TRIANGLE: f32 = 2.5;

pub(super) struct Progress<'a> {
    monitor: &'a dyn Monitor,
    total: f32,
    done: AtomicUsize,
}

impl<'a> Progress<'a> {
    pub fn new(monitor: &'a dyn Monitor, source_triangles: usize) -> Self {
        let total = WORK_PER_TRIANGLE * source_triangles.max(1) as f32;
        Self { monitor, total, done: AtomicUsize::new(0) }
    }

    pub fn journal(&self) -> Option<&'a Journal> {
        self.monitor.journal()
    }

    /// Counts work on some triangles.
    pub fn advance(&self, triangles: usize) -> Result<(), BuildError> {
        if self.monitor.is_cancelled() {
            return Err(BuildError::Cancelled);
        }
        let done = self.done.fetch_add(triangles, Relaxed);
        self.monitor.progress(Stage::Hierarchy, (done as f32 / self.total).min(0.99));
        Ok(())
    }
}
