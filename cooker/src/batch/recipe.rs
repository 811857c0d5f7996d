//! The cache key: a hash of everything that decides a cooked file's bytes.

use super::discover::{Asset, Source};
use super::lock;
use super::warning::Warning;
use crate::import::Reference;
use crate::{BUILDER_VERSION, Settings};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use vgeo_format::{ContentHash, Manifest, ManifestEntry};

/// The longest file name of the common file systems, in bytes.
const MAX_NAME_BYTES: usize = 255;

/// How a cooked file was made. It is kept in the file's manifest entry.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Recipe {
    /// See [`full_key`].
    pub key: ContentHash,
    /// The [`BUILDER_VERSION`]; empty in the manifests of 0.1.0.
    #[serde(default)]
    pub builder: String,
    pub settings: Settings,
    #[serde(default)]
    pub sources: Vec<SourceRecord>,
    /// For each source, the files that it asked for.
    pub references: Vec<Vec<Reference>>,
    pub warnings: Vec<Warning>,
}

/// A source as it was cooked, so that a check can say what changed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SourceRecord {
    name: String,
    hash: ContentHash,
    /// Where they differ from those of the asset's first source.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    settings: Option<Settings>,
}

impl Recipe {
    /// `hashes` and `references` have an entry for each source.
    pub fn new(
        asset: &Asset,
        hashes: &[ContentHash],
        references: Vec<Vec<Reference>>,
        warnings: Vec<Warning>,
    ) -> Self {
        let settings = asset.sources[0].settings.clone();
        let record = |(source, &hash): (&Source, _)| SourceRecord {
            name: source.file_name(),
            hash,
            settings: Some(source.settings.clone()).filter(|own| *own != settings),
        };
        Self {
            key: full_key(source_key(asset, hashes), &references),
            builder: BUILDER_VERSION.into(),
            sources: asset.sources.iter().zip(hashes).map(record).collect(),
            settings,
            references,
            warnings,
        }
    }

    pub fn of(entry: &ManifestEntry) -> Option<Self> {
        Self::deserialize(&entry.cooker).ok()
    }

    pub fn entry(&self, asset: &Asset, content_hash: ContentHash) -> ManifestEntry {
        let Ok(serde_json::Value::Object(cooker)) = serde_json::to_value(self) else {
            unreachable!("a struct becomes an object")
        };
        let suffix = format!(".{content_hash:.16}.vgeo");
        let name_start = asset.name.rfind('/').map_or(0, |slash| slash + 1);
        let end = asset.name.floor_char_boundary(name_start + MAX_NAME_BYTES - suffix.len());
        ManifestEntry { file: format!("{}{suffix}", &asset.name[..end]), content_hash, cooker }
    }

    /// In words, what gives the asset another key now.
    pub fn changes(&self, asset: &Asset, inputs: &Inputs) -> String {
        if self.builder != BUILDER_VERSION {
            return "another version of the cooker made it".into();
        }
        let mut unmatched: Vec<_> = self.sources.iter().zip(&self.references).collect();
        let mut changes = BTreeSet::new();
        for source in &asset.sources {
            let name = source.file_name();
            let Some(at) = unmatched.iter().position(|(old, _)| old.name == name) else {
                changes.insert(format!("source {name:?} was added"));
                continue;
            };
            let (old, references) = unmatched.remove(at);
            if inputs.hash(&source.path) != Some(old.hash) {
                changes.insert(format!("source {name:?} changed"));
            }
            changes.extend(setting_changes(
                old.settings.as_ref().unwrap_or(&self.settings),
                &source.settings,
            ));
            changes.extend(
                references
                    .iter()
                    .filter_map(|old| reference_change(old, &inputs.look_up(source, old))),
            );
        }
        changes
            .extend(unmatched.iter().map(|(old, _)| format!("source {:?} was removed", old.name)));
        match Vec::from_iter(changes).join("; ") {
            none if none.is_empty() => "its entry in the manifest was edited".into(),
            changes => changes,
        }
    }
}

fn setting_changes(old: &Settings, new: &Settings) -> Vec<String> {
    let [old, new] = [old, new].map(|settings| serde_json::json!(settings));
    let changed = new.as_object().into_iter().flatten().filter(|(key, value)| old[key] != **value);
    changed
        .map(|(key, value)| format!("setting `{key}` changed from {} to {value}", old[key]))
        .collect()
}

fn reference_change(old: &Reference, new: &Reference) -> Option<String> {
    let what = match (old.hash, new.hash) {
        (None, Some(_)) => "appeared",
        (Some(_), None) => "is gone or refused",
        _ if old.hash != new.hash => "changed",
        _ if old.is_guess != new.is_guess => "moved",
        _ => return None,
    };
    let path = new.path.as_ref().or(old.path.as_ref()).unwrap_or(&old.name);
    Some(format!("{path:?} {what}"))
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
    let sources = asset.sources.iter().map(|source| (source.file_name(), &source.settings));
    hash_of((BUILDER_VERSION, env!("CARGO_PKG_VERSION"), sources.collect::<Vec<_>>(), hashes))
}

/// Also covers the files that each source asked for, and which of them were missing.
fn full_key(source_key: ContentHash, references: &[Vec<Reference>]) -> ContentHash {
    let answers = references
        .iter()
        .flatten()
        .map(|file| (&file.name, file.purpose, file.hash, file.is_guess));
    hash_of((source_key, answers.collect::<Vec<_>>()))
}

pub(super) fn hash_file(path: &Path) -> io::Result<ContentHash> {
    // Reading a pipe would wait for ever.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok(ContentHash(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().into()))
}

/// The files that assets are made from, as they are now. Each is hashed at most once a build.
#[derive(Default)]
pub(super) struct Inputs {
    hashes: Mutex<HashMap<PathBuf, Arc<OnceLock<Option<ContentHash>>>>>,
    referenced: Mutex<BTreeSet<PathBuf>>,
}

impl Inputs {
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
        let now = asset.sources.iter().zip(references).map(|(source, references)| {
            references.iter().map(|reference| self.look_up(source, reference)).collect()
        });
        let now: Vec<_> = now.collect();
        Some(full_key(self.source_key(asset)?, &now))
    }

    /// The answer that an import would get now.
    fn look_up(&self, source: &Source, reference: &Reference) -> Reference {
        let mut now = reference.clone();
        now.hash = self.locate(source, &mut now).and_then(|path| self.hash(&path));
        now
    }

    /// Finds a file that `source` asks for, and notes that the build depends on it.
    pub fn locate(&self, source: &Source, reference: &mut Reference) -> Option<PathBuf> {
        let found = reference.refresh(&source.path, &source.access);
        let paths = match &found {
            Some(path) => vec![path.clone()],
            None => reference.folders(&source.path, &source.access),
        };
        lock(&self.referenced).extend(paths);
        found
    }

    /// `others` and all the references, in order.
    pub fn paths(&self, others: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        lock(&self.referenced).union(others).cloned().collect()
    }
}
