//! Why an asset cannot be opened or drawn in full.

use crate::stream::TextureError;
use std::path::PathBuf;
use std::sync::Arc;
use vgeo_format::{FormatError, ManifestError};

/// Why an asset cannot be opened or drawn in full. Each message names the file.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AssetError {
    /// The file is missing, unreadable, damaged, of another version or of another product.
    #[error("{file}: {cause}")]
    File {
        /// Its path, or the name of its source.
        file: Arc<str>,
        /// What is wrong with it.
        cause: Arc<FormatError>,
    },
    /// The folder's manifest cannot be used.
    #[error("{} is not a folder that vgeo-cook has built: {cause}", folder.display())]
    Manifest {
        /// The folder.
        folder: PathBuf,
        /// What is wrong with its manifest.
        cause: Arc<ManifestError>,
    },
    /// The folder's manifest does not list the source.
    #[error("{}: no asset was cooked from {path:?}{}", folder.display(), hint(similar))]
    NotCooked {
        /// The cooked folder.
        folder: PathBuf,
        /// The source path that was asked for.
        path: String,
        /// A listed source with the same file name.
        similar: Option<String>,
    },
    /// The pool's budget has no room for the asset's roots beside those of the others.
    #[error(
        "{file}: its roots need {root_bytes} bytes of the pool, and other roots take \
         {pinned_bytes} of its {budget_bytes}; raise the pool's budget or unload other assets"
    )]
    RootsDoNotFit {
        /// The asset.
        file: Arc<str>,
        /// The size of its root pages.
        root_bytes: u64,
        /// The size of the other assets' root pages.
        pinned_bytes: u64,
        /// The pool's budget.
        budget_bytes: u64,
    },
    /// The roots of the open assets would not fit the budget that was asked for.
    #[error(
        "a pool of {budget_bytes} bytes cannot hold the roots of the open assets, which take \
         {pinned_bytes}; unload some first"
    )]
    BudgetBelowRoots {
        /// The budget that was asked for.
        budget_bytes: u64,
        /// The pool space that holds roots.
        pinned_bytes: u64,
    },
    /// The buffer that holds all tables cannot grow enough.
    #[error(
        "{file}: its tables need {table_bytes} bytes of GPU memory, and others take {used_bytes} \
         of the {limit_bytes} that the device can bind; raise max_storage_buffer_binding_size or \
         unload other assets"
    )]
    TablesDoNotFit {
        /// The asset.
        file: Arc<str>,
        /// The size of its tables.
        table_bytes: u64,
        /// The size of the other assets' tables.
        used_bytes: u64,
        /// The device's limit.
        limit_bytes: u64,
    },
    /// One of the asset's textures was refused.
    #[error("{file}: {cause}")]
    Texture {
        /// The asset.
        file: Arc<str>,
        /// The reason.
        cause: TextureError,
    },
    /// A tile of a mip cannot be read. The coarser mips stay in use.
    #[error("{file}: {message}")]
    Mip {
        /// The asset.
        file: Arc<str>,
        /// What is wrong with the mip.
        message: String,
    },
    /// A part that is placed turns out not to be in the asset, so that instance shows nothing.
    #[error("{file}: it has no part named {part:?}")]
    UnknownPart {
        /// The asset.
        file: Arc<str>,
        /// The name that was given to `place_part`.
        part: String,
    },
    /// The bytes have not come yet, and WebAssembly cannot block.
    #[error("the asset is still loading, and a browser's thread cannot wait for it")]
    CannotWait,
    /// The id is of an asset that has been unloaded, or of another renderer.
    #[error("the asset is not open in this renderer")]
    NotOpen,
}

fn hint(similar: &Option<String>) -> String {
    match similar {
        Some(similar) => format!("; did you mean {similar:?}?"),
        None => "; manifest.json lists the sources".into(),
    }
}

impl AssetError {
    pub(super) fn file(file: &Arc<str>, cause: impl Into<FormatError>) -> Self {
        Self::File { file: file.clone(), cause: Arc::new(cause.into()) }
    }
}
