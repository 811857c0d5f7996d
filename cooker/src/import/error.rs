//! Why a source cannot be read.

/// Why a source cannot be read. Messages leave the source's own path to the caller.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// The source cannot be opened.
    #[error("cannot be read: {0}")]
    Io(#[from] std::io::Error),
    /// A file that the source refers to exists but cannot be read.
    #[error("{name:?} cannot be read: {cause}")]
    UnreadableReference {
        /// The name that the source gives it.
        name: String,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The source, or the file named, was written during the import.
    #[error("{0} changed while it was being read; build again")]
    Changed(String),
    /// The source has no bytes.
    #[error("the file is empty")]
    Empty,
    /// The source, or the file named, was checked out without its content.
    #[error("{0} is a Git LFS pointer, not the content; run `git lfs pull`")]
    LfsPointer(String),
    /// No importer reads files with this extension.
    #[error("files of kind {0:?} are not supported; export as glTF, GLB, FBX, OBJ, PLY or STL")]
    UnsupportedKind(String),
    /// A glTF file of another version than 2.
    #[error("glTF version {0} is not supported; export as glTF 2.0")]
    UnsupportedVersion(String),
    /// A glTF file cannot be read without an extension that the importer lacks.
    #[error("requires the unsupported glTF extension {0:?}; export without it")]
    RequiredExtension(String),
    /// A glTF buffer was not found.
    #[error("buffer {0:?} is missing (looked beside the file)")]
    MissingBuffer(String),
    /// A glTF buffer lies where the source may not read.
    #[error("buffer {0:?} {forbidden}", forbidden = super::files::FORBIDDEN)]
    ForbiddenBuffer(String),
    /// A glTF buffer is a URL.
    #[error("buffer {0:?} is refused: no URL is fetched; put the file beside the source")]
    RemoteBuffer(String),
    /// There is nothing to cook; the text says what the file holds in place of triangles.
    #[error("no triangles: {0}")]
    NoTriangles(String),
    /// An index points at nothing.
    #[error("bad index: {0}")]
    BadIndex(String),
    /// A position or transform is NaN or infinite.
    #[error("non-finite coordinate (NaN or infinity) {0}")]
    NonFinite(String),
    /// The file holds less than it promises.
    #[error("truncated: {0}")]
    Truncated(String),
    /// The file breaks its format's rules.
    #[error("{0}")]
    Malformed(String),
    /// The file is past one of the [`limits`](super::limits).
    #[error("{count} {what} exceed the limit of {limit}")]
    OverLimit {
        /// What was counted.
        what: &'static str,
        /// How many there are, at least.
        count: usize,
        /// How many there may be.
        limit: usize,
    },
    /// The monitor asked to stop.
    #[error("cancelled")]
    Cancelled,
}

pub(super) type Result<T, E = ImportError> = std::result::Result<T, E>;
