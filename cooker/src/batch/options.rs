//! What to build, and how.

use super::{Error, Overrides, Policy, Shard};
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// A thread that waits for part of one asset may start on another, on the same stack.
const STACK_BYTES: usize = 32 << 20;

/// The arguments of [`build`](super::build) and of `vgeo-cook build`.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub struct Options {
    /// Source files, or folders to search for them.
    #[cfg_attr(feature = "cli", arg(required = true, value_name = "INPUT"))]
    pub inputs: Vec<PathBuf>,
    /// The cache folder.
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "DIR"))]
    pub output: PathBuf,
    /// Names sources by their path from this folder (default: the deepest that holds all inputs).
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub root: Option<PathBuf>,
    /// Threads to cook on (default: one a core).
    #[cfg_attr(feature = "cli", arg(short, long, value_name = "N"))]
    pub jobs: Option<NonZeroUsize>,
    /// Memory for the assets in flight, such as 8G; a larger asset goes through temporary files (default: what is free).
    #[cfg_attr(feature = "cli", arg(long, value_name = "SIZE", value_parser = super::memory::parse_size))]
    pub memory: Option<u64>,
    /// Cooks all sources as one asset (default name: that of their folder).
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = ""))]
    pub merge: Option<String>,
    /// Fails an asset if anything in it would be left out or approximated.
    #[cfg_attr(feature = "cli", arg(long))]
    pub strict: bool,
    /// Writes nothing, and fails if the cache is stale.
    #[cfg_attr(feature = "cli", arg(long, conflicts_with_all = ["prune", "depfile"]))]
    pub check: bool,
    /// Removes the files that an earlier manifest listed and this one does not.
    #[cfg_attr(feature = "cli", arg(long))]
    pub prune: bool,
    /// Lets a source take over a name in the cache that a build of other inputs gave to another file.
    #[cfg_attr(feature = "cli", arg(long))]
    pub replace: bool,
    /// Writes what manifest.json depends on, for Make or Ninja.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub depfile: Option<PathBuf>,
    /// Cooks only part I of N, counted from 1.
    #[cfg_attr(feature = "cli", arg(long, value_name = "I/N"))]
    pub shard: Option<Shard>,
    /// Shares cooked files through an s3, gs, az, https or file URL (cargo feature remote-cache).
    #[cfg_attr(feature = "cli", arg(long, value_name = "URL"))]
    pub remote_cache: Option<String>,
    /// Never uploads to the remote cache.
    #[cfg_attr(feature = "cli", arg(long, requires = "remote_cache"))]
    pub remote_read_only: bool,
    /// Added to that of `vgeo.toml`.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub policy: Policy,
    /// Settings that win over those of `vgeo.toml`.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub settings: Overrides,
}

impl Options {
    pub(super) fn thread_pool(&self) -> Result<rayon::ThreadPool, Error> {
        thread_pool(self.jobs.map_or(0, NonZeroUsize::get))
    }
}

/// 0 is one thread a core.
pub(super) fn thread_pool(threads: usize) -> Result<rayon::ThreadPool, Error> {
    let threads = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).num_threads(threads);
    threads.build().map_err(|cause| Error::Threads(cause.to_string()))
}
