//! What a build did.

use super::Observer;
use serde::Serialize;
use std::path::PathBuf;

/// The result of a build.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Every asset, ordered by source.
    pub assets: Vec<Outcome>,
    /// Warnings about no one asset, such as a model file of an unsupported kind.
    pub warnings: Vec<String>,
    /// The files that were removed, relative to the cache folder.
    pub pruned: Vec<String>,
    /// The files and folders whose change can make the cache stale.
    #[serde(skip)]
    pub dependencies: Vec<PathBuf>,
}

impl Summary {
    /// The assets that failed.
    pub fn failures(&self) -> impl Iterator<Item = &Outcome> {
        self.assets.iter().filter(|asset| asset.status == Status::Failed)
    }

    /// Whether no asset failed.
    pub fn is_ok(&self) -> bool {
        self.failures().next().is_none()
    }

    pub(super) fn add(&mut self, outcome: Outcome, observer: &dyn Observer) {
        observer.finished(&outcome);
        self.assets.push(outcome);
    }
}

/// What became of one asset.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Its name in the manifest: the source's relative path, with `/` between its parts.
    pub source: String,
    /// The cooked file, relative to the cache folder; `None` if it failed.
    pub file: Option<String>,
    /// Whether it was cooked.
    pub status: Status,
    /// Why it failed; otherwise its warnings in one line.
    pub message: String,
    /// What was left out or approximated. A cached asset repeats those of its cook.
    pub warnings: Vec<String>,
}

impl Outcome {
    pub(super) fn done(source: &str, file: &str, status: Status, warnings: Vec<String>) -> Self {
        let message = warnings.join("; ");
        Self { source: source.into(), file: Some(file.into()), status, message, warnings }
    }

    pub(super) fn failed(source: &str, cause: impl ToString) -> Self {
        let message = cause.to_string();
        Self {
            source: source.into(),
            file: None,
            status: Status::Failed,
            message,
            warnings: vec![],
        }
    }
}

/// The end of an asset in one build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It was cooked now.
    Cooked,
    /// The cache folder or the remote cache had it.
    Cached,
    /// It has no cooked file; with [`Options::check`](super::Options::check), it is stale.
    Failed,
}
