//! What stops a whole build.

use std::io;
use std::path::{Path, PathBuf};

/// Why a build could not run. One asset's failure is an [`Outcome`](super::Outcome) instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder of the build cannot be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The failure.
        cause: io::Error,
    },
    /// A `vgeo.toml` has a mistake.
    #[error("{}: {cause}", path.display())]
    Config {
        /// The file.
        path: PathBuf,
        /// The place and the mistake.
        cause: String,
    },
    /// The options cannot be followed.
    #[error("{0}")]
    Usage(String),
    /// A manifest cannot be used.
    #[error(transparent)]
    Manifest(#[from] vgeo_format::ManifestError),
    /// The threads cannot be started.
    #[error("cannot start threads: {0}; try fewer --jobs")]
    Threads(String),
    /// The system will not report changes.
    #[error("cannot watch for changes: {0}")]
    Watch(String),
    /// The observer cancelled the build.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    pub(super) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}
