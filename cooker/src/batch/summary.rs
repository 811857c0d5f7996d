//! What a build did.

use super::warning::Warning;
use super::{Observer, Policy};
use crate::WarningCode;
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
    /// What was left out or approximated, each ending in its code. A cached asset repeats those of
    /// its cook.
    pub warnings: Vec<String>,
    /// The code of each warning.
    pub warning_codes: Vec<WarningCode>,
    /// The warnings that its [`Policy`] accepts, which are not among the others.
    pub accepted_warnings: Vec<String>,
    /// If it failed, its last good version, which the manifest keeps and marks as stale.
    pub stale_file: Option<String>,
}

impl Outcome {
    pub(super) fn new(
        source: &str,
        status: Status,
        warnings: Vec<Warning>,
        policy: &Policy,
    ) -> Self {
        let (accepted, warnings): (Vec<_>, Vec<_>) =
            warnings.into_iter().partition(|warning| policy.accepts(warning));
        let warning_codes = warnings.iter().map(|warning| warning.code).collect();
        let [accepted_warnings, warnings] =
            [accepted, warnings].map(|list| Vec::from_iter(list.into_iter().map(String::from)));
        Self {
            source: source.into(),
            file: None,
            status,
            message: warnings.join("; "),
            warnings,
            warning_codes,
            accepted_warnings,
            stale_file: None,
        }
    }

    pub(super) fn failed(source: &str, cause: impl ToString) -> Self {
        Self {
            message: cause.to_string(),
            ..Self::new(source, Status::Failed, Vec::new(), &Policy::default())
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
    /// It has no up-to-date file, or is over its budget; with [`Options::check`](super::Options::check), it is stale.
    Failed,
}
