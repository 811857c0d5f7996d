//! Progress bars on a terminal, plain lines elsewhere.

use super::{Observer, Outcome, Progress, Status, Summary, lock};
use crate::Stage;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use std::collections::HashMap;
use std::io::Write;
use std::sync::Mutex;
use std::time::Duration;

const BAR_STEPS: f32 = 10_000.0;
const TICK: Duration = Duration::from_millis(200);
/// Bars must fit a small terminal, or each redraw scrolls it.
const MAX_ASSET_BARS: usize = 8;
/// A summary names at most this many of the failures above it.
const MAX_NAMED_FAILURES: usize = 10;

/// The [`Observer`] of the command line. It writes to stderr.
#[derive(Default)]
pub struct Console {
    screen: MultiProgress,
    bars: Mutex<Bars>,
}

#[derive(Default)]
struct Bars {
    build: Option<ProgressBar>,
    assets: HashMap<String, ProgressBar>,
}

impl Console {
    /// A console that has drawn nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// `text` with its control characters escaped, so that a name cannot drive the terminal.
    pub fn printable(text: &str) -> String {
        let mut printable = String::new();
        for character in text.chars() {
            match character.is_control() {
                true => printable.extend(character.escape_default()),
                false => printable.push(character),
            }
        }
        printable
    }

    /// Prints one [`printable`](Self::printable) line above the bars.
    pub fn line(&self, text: &str) {
        let line = Self::printable(text) + "\n";
        // A closed stderr must not fail the build.
        let _ = self.screen.suspend(|| std::io::stderr().write_all(line.as_bytes()));
    }

    /// Clears the bars and prints the counts.
    pub fn summarize(&self, summary: &Summary) {
        self.clear();
        if summary.assets.len() == 1 && !summary.is_ok() {
            return;
        }
        let count = |status| summary.assets.iter().filter(|asset| asset.status == status).count();
        let (cooked, cached) = (count(Status::Cooked), count(Status::Cached));
        let failed = count(Status::Failed);
        let mut line = format!("{cooked} cooked, {cached} cached, {failed} failed");
        if failed > 0 {
            let names = summary.failures().take(MAX_NAMED_FAILURES).map(|asset| &*asset.source);
            let more = if failed > MAX_NAMED_FAILURES { ", ..." } else { "" };
            line += &format!(" ({}{more})", names.collect::<Vec<_>>().join(", "));
        }
        if !summary.pruned.is_empty() {
            line += &format!(", {} pruned", summary.pruned.len());
        }
        self.line(&line);
    }

    fn clear(&self) {
        let bars = std::mem::take(&mut *lock(&self.bars));
        bars.assets.values().chain(&bars.build).for_each(|bar| self.remove(bar));
    }

    fn add(&self, template: &str) -> ProgressBar {
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        self.screen.add(ProgressBar::new(BAR_STEPS as u64).with_style(style.progress_chars("=> ")))
    }

    fn remove(&self, bar: &ProgressBar) {
        bar.finish_and_clear();
        self.screen.remove(bar);
    }
}

impl Observer for Console {
    fn progress(&self, progress: Progress) {
        if self.screen.is_hidden() {
            return;
        }
        let bars = &mut *lock(&self.bars);
        let build = bars.build.get_or_insert_with(|| {
            let bar = self.add("   cooking [{bar:30.green}] {percent:>3}%  {elapsed}, {eta} left");
            bar.enable_steady_tick(TICK);
            bar
        });
        build.set_position(build.position().max((progress.build * BAR_STEPS) as u64));

        if bars.assets.len() < MAX_ASSET_BARS && !bars.assets.contains_key(progress.source) {
            let bar = self.add("{prefix:>10} [{bar:30}] {percent:>3}%  {wide_msg}");
            bar.set_message(Self::printable(progress.source));
            bars.assets.insert(progress.source.into(), bar);
        }
        if let Some(bar) = bars.assets.get(progress.source) {
            bar.set_prefix(match progress.stage {
                Stage::Import => "reading",
                Stage::Textures => "textures",
                Stage::Hierarchy => "hierarchy",
                Stage::Pack => "packing",
            });
            bar.set_position((progress.asset * BAR_STEPS) as u64);
        }
    }

    fn finished(&self, outcome: &Outcome) {
        let mut bars = lock(&self.bars);
        if let Some(bar) = bars.assets.remove(&outcome.source) {
            self.remove(&bar);
        }
        if let Some(bar) = bars.build.take_if(|bar| Some(bar.position()) == bar.length()) {
            self.remove(&bar);
        }
        for warning in &outcome.warnings {
            self.warn(&format!("{}: {warning}", outcome.source));
        }
        match outcome.status {
            Status::Cooked => self.line(&format!("cooked {}", outcome.source)),
            Status::Cached => {}
            Status::Failed => {
                let kept =
                    outcome.stale_file.as_ref().map_or("", |_| "; its last good version is kept");
                self.line(&format!("error: {}: {}{kept}", outcome.source, outcome.message));
            }
        }
    }

    fn warn(&self, message: &str) {
        self.line(&format!("warning: {message}"));
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.clear();
    }
}
