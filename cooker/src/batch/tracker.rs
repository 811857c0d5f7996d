//! Turns the events of each cook into the progress of the build.

use super::discover::Asset;
use super::warning::Warning;
use super::{Observer, Progress, lock};
use crate::paging::Pager;
use crate::{Journal, Monitor, Stage, WarningCode};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use vgeo_format::ContentHash;

/// The observer hears of an asset at most this many times.
const STEPS: u64 = 1000;

/// The work of all cooks, in steps weighted by the assets' sizes.
pub(super) struct Totals {
    all: u64,
    done: AtomicU64,
}

impl Totals {
    pub fn new(bytes: impl Iterator<Item = u64>) -> Self {
        Self { all: bytes.map(weight).sum::<u64>() * STEPS, done: AtomicU64::new(0) }
    }
}

fn weight(bytes: u64) -> u64 {
    (bytes >> 20).clamp(1, 1 << 24)
}

/// The [`Monitor`] of one asset.
pub(super) struct Tracker<'a> {
    name: &'a str,
    weight: u64,
    totals: &'a Totals,
    observer: &'a dyn Observer,
    steps: AtomicU64,
    /// Sorted, since threads warn in any order and the manifest must not differ.
    warnings: Mutex<BTreeSet<Warning>>,
    journal: OnceLock<Journal>,
    is_paged: AtomicBool,
}

impl<'a> Tracker<'a> {
    pub fn new(name: &'a str, bytes: u64, totals: &'a Totals, observer: &'a dyn Observer) -> Self {
        let (steps, warnings, journal, is_paged) = Default::default();
        Self { name, weight: weight(bytes), totals, observer, steps, warnings, journal, is_paged }
    }

    pub fn stop_if_paging_fails(&self) {
        self.is_paged.store(true, Relaxed);
    }

    pub fn open_journal(&self, path: &Path, cook: ContentHash) -> std::io::Result<()> {
        let journal = Journal::open(path, cook)?;
        if journal.resumes() {
            self.observer.warn(&format!("{}: resuming a cook that was cut short", self.name));
        }
        self.journal.get_or_init(|| journal);
        Ok(())
    }

    /// Removes the journal, unless the next build will want it.
    pub fn close_journal(&self, path: &Path) {
        if self.journal.get().is_some() && !self.observer.is_cancelled() {
            let _or_the_builds_end_will = std::fs::remove_file(path);
        }
    }

    pub fn warnings(&self) -> Vec<Warning> {
        lock(&self.warnings).iter().cloned().collect()
    }

    pub fn complete(&self) {
        self.advance(Stage::Pack, 1.0);
    }

    /// The monitor for importing one of the asset's sources.
    pub fn source(&'a self, asset: &'a Asset, index: usize) -> SourceTracker<'a> {
        SourceTracker { whole: self, asset, index }
    }

    fn advance(&self, stage: Stage, asset: f32) {
        let steps = ((asset * STEPS as f32) as u64).clamp(1, STEPS);
        let gained = steps.saturating_sub(self.steps.fetch_max(steps, Relaxed)) * self.weight;
        if gained > 0 {
            let done = self.totals.done.fetch_add(gained, Relaxed) + gained;
            let build = (done as f64 / self.totals.all as f64) as f32;
            self.observer.progress(Progress { source: self.name, stage, asset, build });
        }
    }
}

impl Monitor for Tracker<'_> {
    fn progress(&self, stage: Stage, fraction: f32) {
        // Typical shares of the time. The last step waits for the file to be in place.
        let (start, end) = match stage {
            Stage::Import => (0.0, 0.08),
            Stage::Textures => (0.08, 0.12),
            Stage::Hierarchy => (0.12, 0.9),
            Stage::Pack => (0.9, 0.99),
        };
        self.advance(stage, start + (end - start) * fraction.clamp(0.0, 1.0));
    }

    fn warn(&self, message: String) {
        self.warn_with_code(WarningCode::Other, message);
    }

    fn warn_with_code(&self, code: WarningCode, message: String) {
        lock(&self.warnings).insert(Warning { message, code });
    }

    fn is_cancelled(&self) -> bool {
        self.observer.is_cancelled() || self.is_paged.load(Relaxed) && Pager::check().is_err()
    }

    fn journal(&self) -> Option<&Journal> {
        self.journal.get()
    }
}

pub(super) struct SourceTracker<'a> {
    whole: &'a Tracker<'a>,
    asset: &'a Asset,
    index: usize,
}

impl SourceTracker<'_> {
    /// Says which source of a merged asset a message is about.
    pub fn label(&self, message: String) -> String {
        match self.asset.sources[self.index].path.file_name() {
            Some(name) if self.asset.sources.len() > 1 => format!("{}: {message}", name.display()),
            _ => message,
        }
    }
}

impl Monitor for SourceTracker<'_> {
    fn progress(&self, stage: Stage, fraction: f32) {
        self.whole
            .progress(stage, (self.index as f32 + fraction) / self.asset.sources.len() as f32);
    }

    fn warn(&self, message: String) {
        self.warn_with_code(WarningCode::Other, message);
    }

    fn warn_with_code(&self, code: WarningCode, message: String) {
        self.whole.warn_with_code(code, self.label(message));
    }

    fn is_cancelled(&self) -> bool {
        self.whole.is_cancelled()
    }
}
