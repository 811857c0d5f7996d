//! The cache folder. A file appears in it only whole, by a rename, and is never written again.
//!
//! Beside the cooked files and the manifest, `.cook/` holds the lock, the files being written, the
//! journal of what a build has finished so far, the work done on huge assets, and the history.

use super::discover::{Asset, absolute};
use super::recipe::{Inputs, Recipe};
use super::replace::{self, PARTIAL};
use super::{Error, Observer, Outcome, Status, failures, lock};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;
use tempfile::NamedTempFile;
use vgeo_format::{ContentHash, Manifest, ManifestEntry, Reader};

const STATE: &str = ".cook";
const LOCK: &str = ".cook/lock";
const JOURNAL: &str = ".cook/journal";
const HISTORY: &str = ".cook/history.json";
/// The extension of a huge asset's own [`Journal`](crate::Journal).
const WORK: &str = "work";
const LOCK_POLL: Duration = Duration::from_millis(50);

pub(super) struct Cache {
    folder: PathBuf,
    index: Mutex<Index>,
    /// The system releases it however the process ends.
    lock: Option<File>,
}

#[derive(Default)]
struct Index {
    manifest: Manifest,
    /// The manifest gets them when it is saved.
    failures: BTreeMap<String, String>,
    history: History,
}

/// What depends on earlier builds, and so stays out of the manifest.
#[derive(Default, Serialize, Deserialize)]
struct History {
    /// For each asset, the path from the cache folder to its first source.
    origins: BTreeMap<String, String>,
    /// Files that a manifest once listed.
    superseded: BTreeSet<String>,
}

impl Index {
    fn insert(&mut self, name: String, entry: ManifestEntry) {
        self.failures.remove(&name);
        let old = self.manifest.assets.insert(name, entry);
        self.history.superseded.extend(old.map(|old| old.file));
    }
}

impl Cache {
    /// Opens the folder to read it. It need not exist.
    pub fn peek(folder: &Path) -> Result<Self, Error> {
        let manifest = match folder.join(Manifest::FILE_NAME).exists() {
            true => Manifest::load(folder)?,
            false => Manifest::default(),
        };
        let history = fs::read(folder.join(HISTORY)).unwrap_or_default();
        let history = serde_json::from_slice(&history).unwrap_or_default();
        let folder = absolute(folder).map_err(Error::at(folder))?;
        let failures = failures::failures(&manifest);
        Ok(Self { folder, index: Mutex::new(Index { manifest, failures, history }), lock: None })
    }

    /// Opens the folder to write it, once no other build does, and resumes one that was cut short.
    pub fn lock(folder: &Path, observer: &dyn Observer) -> Result<Self, Error> {
        let lock = wait_for_lock(folder, observer)?;
        let mut cache = match Self::peek(folder) {
            Err(Error::Manifest(cause)) => {
                let manifest = folder.join(Manifest::FILE_NAME);
                let aside = manifest.with_extension("json.unreadable");
                fs::rename(&manifest, &aside).map_err(Error::at(&manifest))?;
                observer.warn(&format!("{cause}; it was moved to {}", aside.display()));
                Self::peek(folder)?
            }
            other => other?,
        };
        cache.lock = Some(lock);
        cache.recover().map_err(Error::at(folder))?;
        Ok(cache)
    }

    fn recover(&self) -> io::Result<()> {
        self.remove_scratch(PARTIAL)?;
        let journal = fs::read(self.folder.join(JOURNAL)).unwrap_or_default();
        // A line that was torn does not parse.
        let lines = journal.split(|&byte| byte == b'\n').flat_map(Manifest::from_json);
        for (name, entry) in lines.flat_map(|line| line.assets) {
            if self.folder.join(&entry.file).is_file() {
                lock(&self.index).insert(name, entry);
            }
        }
        Ok(())
    }

    fn remove_scratch(&self, extension: &str) -> io::Result<()> {
        for file in fs::read_dir(self.scratch_folder())? {
            let path = file?.path();
            if path.extension() == Some(extension.as_ref()) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    pub fn scratch_folder(&self) -> PathBuf {
        self.folder.join(STATE)
    }

    /// Where the work done so far on a huge asset is kept.
    pub fn work_of(&self, name: &str) -> PathBuf {
        self.scratch_folder().join(format!("{:.16}.{WORK}", ContentHash::of(name.as_bytes())))
    }

    /// Removes the work of killed cooks that this build did not take up.
    pub fn abandon_work(&self) -> Result<(), Error> {
        self.remove_scratch(WORK).map_err(Error::at(&self.folder))
    }

    /// The entry and the recipe of an asset, if it is up to date; else why it must be cooked.
    pub fn fresh(&self, asset: &Asset, inputs: &Inputs) -> Result<(ManifestEntry, Recipe), String> {
        let entry = self.entry(&asset.name).ok_or("it has not been cooked")?;
        let recipe = Recipe::of(&entry).ok_or("another version of the cooker made it")?;
        if inputs.full_key(asset, &recipe.references) != Some(recipe.key) {
            return Err(recipe.changes(asset, inputs));
        }
        if !is_intact(&self.folder.join(&entry.file), entry.content_hash) {
            return Err("its cooked file is missing or damaged".into());
        }
        Ok((entry, recipe))
    }

    /// Whether its entry passes for up to date, and is not.
    pub fn is_outdated(&self, asset: &Asset, inputs: &Inputs) -> bool {
        self.entry(&asset.name).is_some_and(|entry| !failures::is_stale(&entry))
            && self.fresh(asset, inputs).is_err()
    }

    pub fn entry(&self, name: &str) -> Option<ManifestEntry> {
        lock(&self.index).manifest.assets.get(name).cloned()
    }

    pub fn path_of(&self, entry: &ManifestEntry) -> PathBuf {
        self.folder.join(&entry.file)
    }

    /// Every cooked file that the manifest lists.
    pub fn files(&self) -> Vec<PathBuf> {
        lock(&self.index).manifest.assets.values().map(|entry| self.path_of(entry)).collect()
    }

    /// Where the first source of an asset in the manifest lay when it was last built.
    pub fn origin(&self, name: &str) -> Option<PathBuf> {
        let index = lock(&self.index);
        index.manifest.assets.contains_key(name).then(|| self.origin_in(&index, name))?
    }

    fn origin_in(&self, index: &Index, name: &str) -> Option<PathBuf> {
        Some(follow(&self.folder, index.history.origins.get(name)?))
    }

    /// The assets in the manifest that pass a test of their name and their source's last place.
    pub fn sources_where(&self, test: impl Fn(&str, Option<&Path>) -> bool) -> Vec<String> {
        let index = lock(&self.index);
        let names = index.manifest.assets.keys();
        names.filter(|name| test(name, self.origin_in(&index, name).as_deref())).cloned().collect()
    }

    /// Drops the failures that pass the same test, and those of inputs that never became an asset.
    pub fn forget_failures(&self, test: impl Fn(&str, Option<&Path>) -> bool) {
        let mut index = lock(&self.index);
        let mut failures = std::mem::take(&mut index.failures);
        failures.retain(|name, _| {
            let origin = self.origin_in(&index, name);
            (origin.is_some() || index.manifest.assets.contains_key(name))
                && !test(name, origin.as_deref())
        });
        index.failures = failures;
    }

    /// Notes how an asset ended. One that failed keeps its last good version, if that is whole.
    pub fn record(&self, outcome: &mut Outcome) {
        if outcome.status != Status::Failed {
            lock(&self.index).failures.remove(&outcome.source);
            return;
        }
        match self.entry(&outcome.source) {
            Some(entry) if is_intact(&self.path_of(&entry), entry.content_hash) => {
                outcome.stale_file = Some(entry.file);
            }
            _ => self.forget([&outcome.source]),
        }
        lock(&self.index).failures.insert(outcome.source.clone(), outcome.message.clone());
    }

    pub fn note_origins(&self, assets: &[&Asset]) {
        let origin =
            |asset: &&Asset| (asset.name.clone(), route(&self.folder, &asset.sources[0].path));
        lock(&self.index).history.origins.extend(assets.iter().map(origin));
    }

    /// A file to fill and then [`commit`](Self::commit). It is removed if it is dropped.
    pub fn partial_file(&self) -> io::Result<NamedTempFile> {
        replace::partial_file_in(&self.scratch_folder())
    }

    /// Gives a finished file its place.
    pub fn commit(&self, name: &str, entry: ManifestEntry, file: NamedTempFile) -> io::Result<()> {
        // The journal comes first, so that no file is ever in the folder without a record.
        let assets = BTreeMap::from([(name.to_owned(), entry.clone())]);
        let line = serde_json::to_string(&Manifest { assets, ..Manifest::default() })?;
        let journal = File::options().append(true).create(true).open(self.folder.join(JOURNAL));
        journal?.write_all(format!("\n{line}").as_bytes())?;

        let path = self.folder.join(&entry.file);
        if !is_intact(&path, entry.content_hash) {
            fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
            replace::persist(file, &path)?;
        }
        lock(&self.index).insert(name.into(), entry);
        Ok(())
    }

    /// Takes assets out of the manifest. Their files stay until they are pruned.
    pub fn forget<'a>(&self, names: impl IntoIterator<Item = &'a String>) {
        let Index { manifest, history, .. } = &mut *lock(&self.index);
        let forgotten = names.into_iter().filter_map(|name| manifest.assets.remove(name));
        history.superseded.extend(forgotten.map(|entry| entry.file));
    }

    /// Writes the manifest.
    pub fn save(&self) -> Result<(), Error> {
        if self.lock.is_none() {
            return Ok(());
        }
        let Index { manifest, failures, history } = &mut *lock(&self.index);
        failures::record(manifest, failures);
        history
            .origins
            .retain(|name, _| manifest.assets.contains_key(name) || failures.contains_key(name));
        for entry in manifest.assets.values() {
            history.superseded.remove(&entry.file);
        }
        let history = serde_json::to_string(history).expect("every key is a string");
        for (name, text) in [(HISTORY, history), (Manifest::FILE_NAME, manifest.to_json())] {
            let path = self.folder.join(name);
            replace::with_text(&path, &text, &self.scratch_folder()).map_err(Error::at(&path))?;
        }
        remove(&self.folder.join(JOURNAL)).map(drop)
    }

    /// Removes the superseded files, and returns their names. The manifest must be saved already.
    pub fn prune(&self) -> Result<Vec<String>, Error> {
        let inside = self.folder.canonicalize().map_err(Error::at(&self.folder))?;
        let real_path = |file: &str| {
            let path = self.folder.join(file);
            Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
        };
        let mut index = lock(&self.index);
        // Where letter case is ignored, a renamed source has its old file under a new name.
        let listed = index.manifest.assets.values();
        let listed: BTreeSet<_> =
            listed.flat_map(|entry| self.folder.join(&entry.file).canonicalize()).collect();
        let mut pruned = Vec::new();
        for file in std::mem::take(&mut index.history.superseded) {
            // A manifest can be edited, so its word is not enough to remove a file.
            let Some(path) = real_path(&file) else { continue };
            let is_listed = path.canonicalize().is_ok_and(|path| listed.contains(&path));
            if file.ends_with(".vgeo") && path.starts_with(&inside) && !is_listed && remove(&path)?
            {
                let folders = path.ancestors().skip(1).take_while(|&folder| folder != inside);
                let _stops_at_one_in_use = folders.into_iter().try_for_each(fs::remove_dir);
                pruned.push(file);
            }
        }
        drop(index);
        self.save()?;
        Ok(pruned)
    }
}

fn wait_for_lock(folder: &Path, observer: &dyn Observer) -> Result<File, Error> {
    fs::create_dir_all(folder.join(STATE)).map_err(Error::at(folder))?;
    let path = folder.join(LOCK);
    let file = File::create(&path).map_err(Error::at(&path))?;
    let mut has_waited = false;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(cause)) => return Err(Error::Io { path, cause }),
            Err(TryLockError::WouldBlock) if observer.is_cancelled() => {
                return Err(Error::Cancelled);
            }
            Err(TryLockError::WouldBlock) => {
                if !std::mem::replace(&mut has_waited, true) {
                    observer.warn(&format!("{}: waiting for another build", folder.display()));
                }
                std::thread::sleep(LOCK_POLL);
            }
        }
    }
}

/// Whether every byte of a cooked file is as its hash says.
pub(super) fn is_intact(path: &Path, hash: ContentHash) -> bool {
    Reader::open(path)
        .is_ok_and(|file| file.content_hash() == hash && file.check_integrity().is_ok())
}

/// Whether there was a file to remove.
fn remove(path: &Path) -> Result<bool, Error> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(false),
        result => result.map(|()| true).map_err(Error::at(path)),
    }
}

/// The relative path from one absolute path to another, which outlives a move of the project.
fn route(from: &Path, to: &Path) -> String {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).collect::<PathBuf>().to_string_lossy().into()
}

/// The inverse of [`route`].
fn follow(from: &Path, route: &str) -> PathBuf {
    let mut path = from.to_owned();
    for part in Path::new(route).components() {
        match part {
            Component::ParentDir => drop(path.pop()),
            _ => path.push(part),
        }
    }
    path
}
