//! What is done to each asset: keep it, download it, or cook it.

use super::cache::Cache;
use super::discover::{Asset, Source};
use super::memory::Needs;
use super::recipe::{self, Inputs, Recipe};
use super::tracker::{Totals, Tracker};
use super::warning::Warning;
use super::{Error, Observer, Options, Outcome, Status, failures, memory, options, schedule};
use crate::import::{self, ImportError, Imported, Stamp};
use crate::paging::{Pager, PagingError};
use crate::{Monitor, Settings};
use indicatif::HumanBytes;
use rayon::ThreadPool;
use rayon::prelude::*;
use std::io::{BufWriter, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use tempfile::NamedTempFile;
use vgeo_format::ContentHash;

/// An asset this large takes minutes of a core, so it keeps a journal even if it fits in memory.
const RESUMABLE_TRIANGLES: u64 = 1 << 24;

/// A cooked file that is not yet in the cache.
pub(super) struct Made {
    pub file: NamedTempFile,
    pub content_hash: ContentHash,
    #[cfg(feature = "remote-cache")]
    pub source_key: ContentHash,
    pub recipe: Recipe,
}

pub(super) struct Jobs<'a> {
    options: &'a Options,
    cache: &'a Cache,
    inputs: &'a Inputs,
    threads: &'a ThreadPool,
    observer: &'a dyn Observer,
    #[cfg(feature = "remote-cache")]
    remote: Option<super::remote::Remote<'a>>,
}

impl<'a> Jobs<'a> {
    pub fn new(
        options: &'a Options,
        cache: &'a Cache,
        inputs: &'a Inputs,
        threads: &'a ThreadPool,
        observer: &'a dyn Observer,
    ) -> Result<Self, Error> {
        if options.remote_cache.is_some() && !cfg!(feature = "remote-cache") {
            let cause = "--remote-cache needs a vgeo-cook built with `--features remote-cache`";
            return Err(Error::Usage(cause.into()));
        }
        #[cfg(feature = "remote-cache")]
        let remote = super::remote::Remote::open(options, observer)?;
        Ok(Self {
            options,
            cache,
            inputs,
            threads,
            observer,
            #[cfg(feature = "remote-cache")]
            remote,
        })
    }

    /// The outcome of an asset that needs no cooking.
    pub fn keep(&self, asset: &Asset) -> Option<Outcome> {
        if self.observer.is_cancelled() {
            return None;
        }
        let outcome = match self.cache.fresh(asset, self.inputs) {
            Ok((entry, recipe)) => {
                let judged =
                    self.judge(asset, Status::Cached, recipe.warnings, &self.cache.path_of(&entry));
                match judged {
                    Ok(_) if self.options.check && failures::is_stale(&entry) => {
                        Err("stale: the manifest says that its last build failed".into())
                    }
                    judged => judged.map(|outcome| Outcome { file: Some(entry.file), ..outcome }),
                }
            }
            Err(stale) if self.options.check => Err(format!("stale: {stale}")),
            Err(_) => return None,
        };
        Some(self.finish(asset, outcome))
    }

    /// Downloads or cooks assets. Those that a cancellation stops have no outcome.
    pub fn make(&self, stale: Vec<&Asset>) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        #[cfg(feature = "remote-cache")]
        let stale = self.download(stale, &mut outcomes);
        if stale.is_empty() {
            return outcomes;
        }

        let budget = self.options.memory.unwrap_or_else(memory::available);
        let sized = stale.into_par_iter().map(|asset| (Needs::of(asset), asset));
        let (fitting, too_large): (Vec<_>, Vec<_>) =
            self.threads.install(|| sized.partition(|(needs, _)| needs.least() <= budget));
        for (needs, asset) in too_large {
            let cause = format!("{}; raise --memory", shortage(needs.least(), budget));
            outcomes.push(self.finish(asset, Err(cause)));
        }

        let totals = Totals::new(fitting.iter().map(|job| job.0.whole));
        // An asset that is paged takes all of the budget, and so is cooked alone.
        let fitting = fitting.into_iter().map(|job| (job.0.whole.min(budget), job)).collect();
        // Spare lanes keep the cores busy while files are uploaded.
        let lanes_per_thread = if self.options.remote_cache.is_some() { 2 } else { 1 };
        let lanes = lanes_per_thread * self.threads.current_num_threads();
        let cooked = schedule::run(fitting, budget, lanes, |_, (needs, asset)| {
            let tracker = Tracker::new(&asset.name, needs.whole, &totals, self.observer);
            let outcome = self.cook_and_commit(asset, (needs, budget), &tracker);
            tracker.complete();
            (outcome.is_ok() || !self.observer.is_cancelled()).then(|| self.finish(asset, outcome))
        });
        outcomes.extend(cooked.into_iter().flatten());
        outcomes
    }

    /// Returns the assets that the remote cache does not have.
    #[cfg(feature = "remote-cache")]
    fn download<'b>(&self, stale: Vec<&'b Asset>, outcomes: &mut Vec<Outcome>) -> Vec<&'b Asset> {
        let Some(remote) = &self.remote else { return stale };
        let jobs = stale.into_iter().map(|asset| (0, asset)).collect();
        let results = schedule::run(jobs, 0, super::remote::LANES, |_, asset| {
            let made = remote.download(asset, self.inputs, self.cache).ok_or(asset)?;
            Ok(self.finish(asset, self.commit(asset, made, Status::Cached)))
        });
        let mut missing = Vec::new();
        for result in results {
            match result {
                Ok(outcome) => outcomes.push(outcome),
                Err(asset) => missing.push(asset),
            }
        }
        missing
    }

    fn cook_and_commit(
        &self,
        asset: &Asset,
        (needs, budget): (Needs, u64),
        tracker: &Tracker,
    ) -> Result<Outcome, String> {
        if self.observer.is_cancelled() {
            return Err(Error::Cancelled.to_string());
        }
        let is_paged = needs.whole > budget;
        let cook = || self.cook(asset, is_paged || needs.triangles >= RESUMABLE_TRIANGLES, tracker);
        let cook = AssertUnwindSafe(|| match is_paged {
            true => self.paged(needs, budget, tracker, cook),
            false => self.threads.install(cook),
        });
        let made = catch_unwind(cook);
        tracker.close_journal(&self.cache.work_of(&asset.name));
        let made = made.map_err(|_| "the cooker panicked, which is a bug in it")??;
        #[cfg(feature = "remote-cache")]
        if let Some(remote) = &self.remote {
            remote.upload(&made);
        }
        self.commit(asset, made, Status::Cooked)
    }

    /// Cooks with the bulk in temporary files, on as many threads as the budget has room for.
    fn paged(
        &self,
        needs: Needs,
        budget: u64,
        tracker: &Tracker,
        cook: impl FnOnce() -> Result<Made, String> + Send,
    ) -> Result<Made, String> {
        let explain = |cause: PagingError| {
            let remedy = match cause {
                PagingError::Unavailable => {
                    "raise --memory, or cook it with vgeo-cook on Linux or macOS"
                }
                _ => "make room on the cache's disk, or raise --memory",
            };
            format!("{}, but {cause}; {remedy}", shortage(needs.whole, budget))
        };
        let threads = needs.paged_threads(budget).min(self.threads.current_num_threads());
        let pool = options::thread_pool(threads).map_err(|cause| cause.to_string())?;
        let _pager =
            Pager::start(&self.cache.scratch_folder(), budget, needs.least_disk(), threads)
                .map_err(explain)?;
        tracker.stop_if_paging_fails();
        let made = pool.install(cook);
        made.map_err(|cause| Pager::check().err().map_or(cause, explain))
    }

    fn cook(&self, asset: &Asset, is_resumable: bool, tracker: &Tracker) -> Result<Made, String> {
        let settings = shared_settings(asset)?;
        let import = |(index, source)| {
            let part = tracker.source(asset, index);
            let (imported, hash) = self.import(source, &part).map_err(|cause| part.label(cause))?;
            Ok((imported.scene, imported.references, hash))
        };
        let imports = asset.sources.iter().enumerate().map(import);
        let (mut scenes, references, hashes): (Vec<_>, Vec<_>, Vec<_>) =
            imports.collect::<Result<_, String>>()?;
        self.check_strict(&Outcome::new(
            &asset.name,
            Status::Cooked,
            tracker.warnings(),
            &asset.policy,
        ))?;
        let scene = if scenes.len() == 1 { scenes.remove(0) } else { import::merge(scenes) };
        let mut recipe = Recipe::new(asset, &hashes, references, Vec::new());
        if is_resumable {
            tracker
                .open_journal(&self.cache.work_of(&asset.name), recipe.key)
                .map_err(cannot_write)?;
        }

        let mut file = self.cache.partial_file().map_err(cannot_write)?;
        let mut writer = BufWriter::new(file.as_file_mut());
        let cooked = crate::cook(scene, settings, tracker, &mut writer);
        let content_hash = cooked.map_err(|cause| cause.to_string())?.content_hash;
        writer.flush().map_err(cannot_write)?;
        drop(writer);
        recipe.warnings = tracker.warnings();

        Ok(Made {
            file,
            content_hash,
            #[cfg(feature = "remote-cache")]
            source_key: recipe::source_key(asset, &hashes),
            recipe,
        })
    }

    /// Reads a source, and gives the hash of the very bytes that were parsed.
    fn import(
        &self,
        source: &Source,
        monitor: &dyn Monitor,
    ) -> Result<(Imported, ContentHash), String> {
        let stamp = Stamp::of(&source.path);
        let (imported, hash) = rayon::join(
            || import::load(&source.path, &source.settings, &source.access, monitor),
            || recipe::hash_file(&source.path),
        );
        if !stamp.holds() {
            return Err(ImportError::Changed("it".into()).to_string());
        }
        let imported = imported.map_err(|cause| cause.to_string())?;
        for reference in &imported.references {
            self.inputs.locate(source, &mut reference.clone());
        }
        Ok((imported, hash.map_err(|cause| cause.to_string())?))
    }

    fn commit(&self, asset: &Asset, made: Made, status: Status) -> Result<Outcome, String> {
        let entry = made.recipe.entry(asset, made.content_hash);
        let outcome = self.judge(asset, status, made.recipe.warnings, made.file.path())?;
        let file = Some(entry.file.clone());
        self.cache.commit(&asset.name, entry, made.file).map_err(cannot_write)?;
        Ok(Outcome { file, ..outcome })
    }

    /// Holds a cooked file to `--strict` and to its budget.
    fn judge(
        &self,
        asset: &Asset,
        status: Status,
        warnings: Vec<Warning>,
        file: &Path,
    ) -> Result<Outcome, String> {
        let outcome = Outcome::new(&asset.name, status, warnings, &asset.policy);
        self.check_strict(&outcome)?;
        asset.policy.budget.check(file)?;
        Ok(outcome)
    }

    fn check_strict(&self, outcome: &Outcome) -> Result<(), String> {
        match self.options.strict && !outcome.warnings.is_empty() {
            true => Err(format!("{} (refused by --strict)", outcome.message)),
            false => Ok(()),
        }
    }

    fn finish(&self, asset: &Asset, outcome: Result<Outcome, String>) -> Outcome {
        let mut outcome = outcome.unwrap_or_else(|cause| Outcome::failed(&asset.name, cause));
        if !self.options.check {
            self.cache.record(&mut outcome);
        }
        self.observer.finished(&outcome);
        outcome
    }
}

/// Merged sources are imported each with its own settings, but cooked with one set.
fn shared_settings(asset: &Asset) -> Result<&Settings, &'static str> {
    let shared = |settings: &Settings| {
        (settings.precision, settings.lock_borders, settings.keep_bound, settings.textures)
    };
    let first = &asset.sources[0].settings;
    match asset.sources.iter().all(|source| shared(&source.settings) == shared(first)) {
        true => Ok(first),
        false => {
            Err("its sources differ in `precision`, `lock-borders`, `keep-bound` or `textures`")
        }
    }
}

fn shortage(needed: u64, budget: u64) -> String {
    format!("needs about {} of memory, and {} is allowed", HumanBytes(needed), HumanBytes(budget))
}

fn cannot_write(cause: std::io::Error) -> String {
    format!("cannot write to the cache: {cause}")
}
