//! `manifest.json`, which maps the sources of a cooked folder to their files.

use crate::ContentHash;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};

/// The index of a cooked folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// By source path, relative and with `/` between its parts.
    pub assets: BTreeMap<String, ManifestEntry>,
    /// Further keys, which only the cooker reads.
    #[serde(flatten)]
    pub cooker: Map<String, Value>,
}

/// One cooked source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ManifestEntry {
    /// The `.vgeo` file, relative to the folder and with `/` between its parts.
    pub file: String,
    /// The hash in that file's header.
    pub content_hash: ContentHash,
    /// Further keys, which only the cooker reads: its cache key, references and warnings.
    #[serde(flatten)]
    pub cooker: Map<String, Value>,
}

/// Why a manifest cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ManifestError {
    /// It cannot be read.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The manifest.
        path: PathBuf,
        /// The failure.
        cause: io::Error,
    },
    /// It is not the JSON of a manifest.
    #[error("manifest.json is not a vgeo manifest: {0}")]
    Syntax(#[from] serde_json::Error),
    /// An entry's file is not a plain relative path.
    #[error("manifest.json names {0:?}, which lies outside its folder")]
    Escapes(String),
}

impl Manifest {
    /// Its name in a cooked folder.
    pub const FILE_NAME: &str = "manifest.json";

    /// Reads the manifest of a cooked folder.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, ManifestError> {
        let path = folder.as_ref().join(Self::FILE_NAME);
        Self::from_json(&std::fs::read(&path).map_err(|cause| ManifestError::Io { path, cause })?)
    }

    /// Parses a manifest, and refuses one whose files lie outside its folder.
    pub fn from_json(json: &[u8]) -> Result<Self, ManifestError> {
        let manifest: Self = serde_json::from_slice(json)?;
        let escapes = |file: &str| {
            file.is_empty()
                || Path::new(file).components().any(|part| !matches!(part, Component::Normal(_)))
        };
        match manifest.assets.values().find(|entry| escapes(&entry.file)) {
            Some(entry) => Err(ManifestError::Escapes(entry.file.clone())),
            None => Ok(manifest),
        }
    }

    /// The text of `manifest.json`.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }

    /// The entry of a source, whose path may have `\` between its parts or start with `./`.
    pub fn find(&self, source: &str) -> Option<&ManifestEntry> {
        let plain = || source.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
        self.assets.get(source).or_else(|| self.assets.get(&plain().collect::<Vec<_>>().join("/")))
    }
}
