//! The cache key: a hash of everything that decides a cooked file's bytes.

use super::discover::Asset;
use super::lock;
use crate::import::{Access, Reference};
use crate::{BUILDER_VERSION, Settings};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use vgeo_format::{ContentHash, Manifest, ManifestEntry};

/// How a cooked file was made. It is kept in the file's manifest entry.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Recipe {
    /// See [`full_key`].
    pub key: ContentHash,
    pub settings: Settings,
    /// For each source, the files that it asked for.
    pub references: Vec<Vec<Reference>>,
    pub warnings: Vec<String>,
}

impl Recipe {
    pub fn of(entry: &ManifestEntry) -> Option<Self> {
        Self::deserialize(&entry.cooker).ok()
    }

    pub fn entry(&self, asset: &Asset, content_hash: ContentHash) -> ManifestEntry {
        let Ok(serde_json::Value::Object(cooker)) = serde_json::to_value(self) else {
            unreachable!("a struct becomes an object")
        };
        ManifestEntry {
            file: format!("{}.{content_hash:.16}.vgeo", asset.name),
            content_hash,
            cooker,
        }
    }
}

/// The settings that a file in a cache folder was cooked with, from the manifest above it.
pub fn settings_of(cooked_file: &Path) -> Option<Settings> {
    let file = cooked_file.canonicalize().ok()?;
    file.ancestors().skip(1).find_map(|folder| {
        let manifest = Manifest::load(folder).ok()?;
        let entry = manifest.assets.values().find(|entry| folder.join(&entry.file) == file)?;
        Some(Recipe::of(entry)?.settings)
    })
}

fn hash_of(value: impl Serialize) -> ContentHash {
    ContentHash::of(&serde_json::to_vec(&value).expect("no map has keys but strings"))
}

/// Covers what is known before the sources are parsed. `hashes` has one for each source.
pub(super) fn source_key(asset: &Asset, hashes: &[ContentHash]) -> ContentHash {
    // A file's name picks its parser, and names its mesh.
    let sources = asset.sources.iter().map(|source| {
        (source.path.file_name().map(|name| name.to_string_lossy()), &source.settings)
    });
    hash_of((BUILDER_VERSION, env!("CARGO_PKG_VERSION"), sources.collect::<Vec<_>>(), hashes))
}

/// Also covers the files that each source asked for, and which of them were missing.
pub(super) fn full_key(source_key: ContentHash, references: &[Vec<Reference>]) -> ContentHash {
    let answers = references.iter().flatten().map(|file| (&file.name, file.purpose, file.hash));
    hash_of((source_key, answers.collect::<Vec<_>>()))
}

pub(super) fn hash_file(path: &Path) -> io::Result<ContentHash> {
    // Reading a pipe would wait for ever. A mapping would crash if an export cut the file short.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok(ContentHash(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().into()))
}

/// The files that assets are made from, as they are now. Each is hashed at most once a build.
pub(super) struct Inputs {
    pub access: Access,
    hashes: Mutex<HashMap<PathBuf, Arc<OnceLock<Option<ContentHash>>>>>,
    referenced: Mutex<BTreeSet<PathBuf>>,
}

impl Inputs {
    pub fn new(readable: &[PathBuf]) -> Self {
        let access = Access::new(readable);
        Self { access, hashes: Mutex::default(), referenced: Mutex::default() }
    }

    fn hash(&self, path: &Path) -> Option<ContentHash> {
        let slot = lock(&self.hashes).entry(path.into()).or_default().clone();
        *slot.get_or_init(|| hash_file(path).ok())
    }

    pub fn source_key(&self, asset: &Asset) -> Option<ContentHash> {
        let hashes = asset.sources.iter().map(|source| self.hash(&source.path));
        Some(source_key(asset, &hashes.collect::<Option<Vec<_>>>()?))
    }

    /// The key that a cook would have now, if it asked for these files.
    pub fn full_key(&self, asset: &Asset, references: &[Vec<Reference>]) -> Option<ContentHash> {
        let mut references = references.to_vec();
        for (source, references) in asset.sources.iter().zip(&mut references) {
            for reference in references {
                let path = self.locate(&source.path, reference);
                reference.hash = path.and_then(|path| self.hash(&path));
            }
        }
        Some(full_key(self.source_key(asset)?, &references))
    }

    /// Finds a file that `source` asks for, and notes that the build depends on it.
    pub fn locate(&self, source: &Path, reference: &Reference) -> Option<PathBuf> {
        let found = reference.locate(source, &self.access);
        // One that is missing may yet appear beside the source.
        lock(&self.referenced).extend(found.clone().or_else(|| source.parent().map(PathBuf::from)));
        found
    }

    /// `others` and all the references, in order.
    pub fn paths(&self, others: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        lock(&self.referenced).union(others).cloned().collect()
    }
}
