//! Cooks files and folders into a cache folder, as `vgeo-cook build` does.
//!
//! Only what changed is cooked, so [`build`] can run on every compile. In a build script, which
//! can leave the command line out with `default-features = false`:
//!
//! ```
//! use vgeo_cook::batch::{self, Options, Status};
//!
//! # let project = tempfile::tempdir()?;
//! # let (assets, out_dir) = (project.path().join("assets"), project.path().join("out"));
//! # std::fs::create_dir(&assets)?;
//! # std::fs::write(assets.join("sail.obj"), "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")?;
//! let options = Options { inputs: vec![assets], output: out_dir, ..Options::default() };
//! let summary = batch::build(&options, &())?;
//! for path in &summary.dependencies {
//!     println!("cargo::rerun-if-changed={}", path.display());
//! }
//! for asset in summary.failures() {
//!     println!("cargo::error={}: {}", asset.source, asset.message);
//! }
//! assert_eq!(summary.assets[0].status, Status::Cooked);
//! assert_eq!(batch::build(&options, &())?.assets[0].status, Status::Cached);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An editor follows and cancels a build through an [`Observer`], and keeps it fresh with `watch`.

mod cache;
mod config;
mod console;
mod depfile;
mod discover;
mod error;
mod failures;
mod job;
mod memory;
mod observer;
mod options;
mod policy;
mod recipe;
#[cfg(feature = "remote-cache")]
mod remote;
mod replace;
mod schedule;
mod shard;
#[cfg(feature = "remote-cache")]
mod store;
mod summary;
mod tracker;
mod warning;
#[cfg(feature = "watch")]
mod watch;

pub use config::Overrides;
pub use console::Console;
pub use error::Error;
pub use failures::failures;
pub use observer::{Observer, Progress};
pub use options::Options;
pub use policy::{Budget, Policy};
pub use recipe::settings_of;
pub use shard::{Shard, merge};
pub use summary::{Outcome, Status, Summary};
#[cfg(feature = "watch")]
pub use watch::watch;

use cache::Cache;
use discover::{Asset, Found};
use job::Jobs;
use rayon::prelude::*;
use recipe::Inputs;

/// Brings the cache folder up to date with the inputs.
///
/// An asset that fails does not stop the others, and is reported in the [`Summary`]. Builds into
/// one folder take turns. A build that is cancelled or killed keeps what it finished.
pub fn build(options: &Options, observer: &dyn Observer) -> Result<Summary, Error> {
    let started = std::time::SystemTime::now();
    let threads = options.thread_pool()?;
    let found = discover::find(options)?;
    let mut summary = Summary::default();
    found.report(&mut summary, options.strict, observer);
    if found.assets.is_empty() && found.folders.is_empty() && !options.output.exists() {
        summary.dependencies = found.consulted.into_iter().collect();
        return Ok(summary);
    }

    let cache = match options.check {
        true => Cache::peek(&options.output)?,
        false => Cache::lock(&options.output, observer)?,
    };
    cache.forget_failures(|name, origin| found.disowns(name, origin, options.prune));
    if !options.check {
        summary.assets.iter_mut().for_each(|rejected| cache.record(rejected));
    }
    let inputs = Inputs::default();
    let jobs = Jobs::new(options, &cache, &inputs, &threads, observer)?;
    let (mut ours, mut others) = shard::split(&found.assets, options.shard);
    if !options.replace {
        others.retain(|asset| name_conflict(asset, &found, &cache, &inputs).is_none());
        ours.retain(|asset| {
            let conflict = name_conflict(asset, &found, &cache, &inputs);
            conflict
                .map(|cause| summary.add(Outcome::failed(&asset.name, cause), observer))
                .is_none()
        });
    }
    cache.note_origins(&[&ours[..], &others].concat());

    let kept: Vec<_> = threads.install(|| ours.par_iter().map(|asset| jobs.keep(asset)).collect());
    let mut stale: Vec<&Asset> = Vec::new();
    for (asset, outcome) in ours.into_iter().zip(kept) {
        match outcome {
            Some(outcome) => summary.assets.push(outcome),
            None => stale.push(asset),
        }
    }
    summary.assets.extend(jobs.make(stale));
    if observer.is_cancelled() {
        cache.save()?;
        return Err(Error::Cancelled);
    }

    let mut obsolete =
        cache.sources_where(|name, origin| found.disowns(name, origin, options.prune));
    let is_outdated = |asset: &&Asset| cache.is_outdated(asset, &inputs);
    let outdated: Vec<_> = threads.install(|| others.into_par_iter().filter(is_outdated).collect());
    obsolete.extend(outdated.iter().map(|asset| asset.name.clone()));
    summary.dependencies = inputs.paths(&found.consulted);

    if options.check {
        for name in obsolete {
            summary.add(
                Outcome::failed(&name, "stale: the manifest should no longer list it"),
                observer,
            );
        }
    } else {
        cache.abandon_work()?;
        cache.forget(&obsolete);
        cache.save()?;
        if options.prune {
            summary.pruned = cache.prune()?;
        }
        if let Some(path) = &options.depfile {
            depfile::write(path, &options.output, &summary, &cache.files(), started)?;
        }
    }
    summary.assets.sort_by(|a, b| a.source.cmp(&b.source));
    Ok(summary)
}

/// Why an asset may not have its name: a build of other inputs gave it to a different file.
fn name_conflict(asset: &Asset, found: &Found, cache: &Cache, inputs: &Inputs) -> Option<String> {
    let origin = cache.origin(&asset.name).filter(|origin| found.belongs_to_another(origin))?;
    cache.fresh(asset, inputs).is_err().then(|| {
        format!(
            "the cache has this name from {}; give both builds one --root, use another -o, or pass --replace",
            origin.display()
        )
    })
}

/// A cook that panics fails only its own asset, so a poisoned lock is still good.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
