//! From the inputs to named assets with their settings.

use super::config::Config;
use super::{Error, Observer, Options, Outcome, Summary};
use crate::Settings;
use crate::import::{self, Kind};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};
use walkdir::WalkDir;

/// What becomes one cooked file.
pub(super) struct Asset {
    /// Its key in the manifest.
    pub name: String,
    /// One, or several that are merged; in the order of their paths.
    pub sources: Vec<Source>,
}

pub(super) struct Source {
    pub path: PathBuf,
    pub settings: Settings,
}

/// What the inputs hold. Every path is absolute.
#[derive(Default)]
pub(super) struct Found {
    /// Ordered by name.
    pub assets: Vec<Asset>,
    /// The inputs that are folders and were searched in full.
    pub folders: Vec<PathBuf>,
    /// The folders whose files a source may refer to.
    pub readable: Vec<PathBuf>,
    /// The folders, sources and configuration files that were looked at.
    pub consulted: BTreeSet<PathBuf>,
    root: PathBuf,
    rejected: Vec<Outcome>,
    unsupported: Vec<String>,
}

pub(super) fn find(options: &Options) -> Result<Found, Error> {
    let mut search = Search { output: options.output.canonicalize().ok(), ..Search::default() };
    let mut inputs = BTreeSet::new();
    for typed in &options.inputs {
        match typed.metadata().and_then(|metadata| Ok((absolute(typed)?, metadata.is_dir()))) {
            Ok(input) => drop(inputs.insert(input)),
            Err(cause) => {
                search.found.rejected.push(Outcome::failed(&typed.to_string_lossy(), cause))
            }
        }
    }
    let homes = inputs.iter().map(|(path, is_folder)| match path.parent() {
        Some(parent) if !is_folder => parent,
        _ => path,
    });
    let homes: BTreeSet<&Path> = homes.collect();
    search.found.root = root(options, &homes)?;
    search.found.readable =
        homes.iter().map(PathBuf::from).chain(std::env::current_dir()).collect();
    search.found.readable.extend(options.root.as_ref().map(|_| search.found.root.clone()));

    for folder in homes.iter().flat_map(|home| home.ancestors()) {
        search.read_config(folder)?;
    }
    for (path, is_folder) in &inputs {
        match is_folder {
            true => search.walk(path)?,
            false => drop(search.sources.insert(path.clone())),
        }
    }
    search.name_assets(options)
}

/// Keeps links as they were typed, unless a `..` makes their meaning depend on the target.
pub(super) fn absolute(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    match path.ancestors().find(|part| part.ends_with("..")) {
        Some(head) => {
            let tail = path.components().skip(head.components().count());
            Ok(head.canonicalize()?.components().chain(tail).collect())
        }
        None => Ok(path.components().collect()),
    }
}

/// The folder that names are relative to.
fn root(options: &Options, homes: &BTreeSet<&Path>) -> Result<PathBuf, Error> {
    let holds_all = |folder: &Path| homes.iter().all(|home| home.starts_with(folder));
    let root = match (&options.root, homes.first()) {
        (Some(root), _) => {
            Some(absolute(root).map_err(Error::at(root))?).filter(|root| holds_all(root))
        }
        (None, Some(home)) => home.ancestors().find(|folder| holds_all(folder)).map(PathBuf::from),
        (None, None) => Some(PathBuf::new()),
    };
    root.ok_or_else(|| Error::Usage("every input must lie under --root, and on one drive".into()))
}

#[derive(Default)]
struct Search {
    found: Found,
    output: Option<PathBuf>,
    configs: BTreeMap<PathBuf, Option<Config>>,
    sources: BTreeSet<PathBuf>,
}

impl Search {
    fn read_config(&mut self, folder: &Path) -> Result<(), Error> {
        if !self.configs.contains_key(folder) {
            let config = Config::of(folder)?;
            self.found.consulted.extend(config.as_ref().map(|config| config.path.clone()));
            self.configs.insert(folder.into(), config);
        }
        Ok(())
    }

    /// The configuration files above `path`, nearest first.
    fn configs_of<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a Config> {
        path.ancestors().skip(1).filter_map(|folder| self.configs.get(folder)?.as_ref())
    }

    fn walk(&mut self, input: &Path) -> Result<(), Error> {
        let rejected_before = self.found.rejected.len();
        let mut holds_models = false;
        let mut entries = WalkDir::new(input).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    self.reject_unreadable(&error);
                    continue;
                }
            };
            let path = entry.path();
            if entry.file_type().is_dir() {
                let is_output = || self.output.is_some() && path.canonicalize().ok() == self.output;
                if entry.depth() > 0 && (self.ignores(path) || is_output()) {
                    entries.skip_current_dir();
                } else {
                    self.found.consulted.insert(path.into());
                    self.read_config(path)?;
                }
                continue;
            }
            match import::kind(path) {
                Kind::NotAModel => continue,
                _ if self.ignores(path) => {}
                Kind::Supported(_) => drop(self.sources.insert(path.into())),
                Kind::UnsupportedModel => self.found.unsupported.push(self.found.name_of(path)),
            }
            holds_models = true;
        }
        if self.found.rejected.len() > rejected_before {
            return Ok(());
        }
        // An empty folder is more often a wrong path or a missing checkout than an empty project.
        if holds_models {
            self.found.folders.push(input.into());
        } else {
            let name = input.file_name().unwrap_or(input.as_os_str()).to_string_lossy();
            self.found.rejected.push(Outcome::failed(&name, "the folder holds no model file"));
        }
        Ok(())
    }

    fn ignores(&self, path: &Path) -> bool {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
            || self.configs_of(path).any(|config| config.excludes(path))
    }

    fn reject_unreadable(&mut self, error: &walkdir::Error) {
        // An error that is not one of I/O is a link back to a folder that is being searched.
        let (Some(path), Some(cause)) = (error.path(), error.io_error()) else { return };
        if !self.ignores(path)
            && (path.is_dir() || matches!(import::kind(path), Kind::Supported(_)))
        {
            self.found.rejected.push(Outcome::failed(&self.found.name_of(path), cause));
        }
    }

    fn name_assets(mut self, options: &Options) -> Result<Found, Error> {
        let mut assets: BTreeMap<String, Vec<Source>> = BTreeMap::new();
        for path in std::mem::take(&mut self.sources) {
            let (mut settings, mut merge) = (Settings::default(), None);
            for config in self.configs_of(&path).collect::<Vec<_>>().into_iter().rev() {
                config.apply(&path, &mut settings, &mut merge);
            }
            options.settings.apply(&mut settings);
            let name = match options.merge.clone().or(merge) {
                Some(name) => self.found.merged_name(name)?,
                None => self.found.name_of(&path),
            };
            self.found.consulted.insert(path.clone());
            if path.strip_prefix(&self.found.root).is_ok_and(|name| name.to_str().is_none()) {
                self.found
                    .rejected
                    .push(Outcome::failed(&name, "its name is not Unicode; rename it"));
            } else {
                assets.entry(name).or_default().push(Source { path, settings });
            }
        }
        self.found.assets =
            assets.into_iter().map(|(name, sources)| Asset { name, sources }).collect();
        Ok(self.found)
    }
}

impl Found {
    fn name_of(&self, path: &Path) -> String {
        let parts = path.strip_prefix(&self.root).unwrap_or(path).iter();
        parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
    }

    fn merged_name(&self, name: String) -> Result<String, Error> {
        if name.is_empty() {
            Ok(self.root.file_name().map_or("merged".into(), |name| name.to_string_lossy().into()))
        } else if Path::new(&name).components().all(|part| matches!(part, Component::Normal(_))) {
            Ok(self.name_of(Path::new(&name)))
        } else {
            Err(Error::Usage(format!(
                "cannot merge into {name:?}: the name must be a relative path"
            )))
        }
    }

    /// Tells of the inputs that will not be cooked.
    pub fn report(&self, summary: &mut Summary, strict: bool, observer: &dyn Observer) {
        const UNSUPPORTED: &str = "this kind of model file is not supported; export it as glTF";
        self.rejected.iter().for_each(|outcome| summary.add(outcome.clone(), observer));
        for name in &self.unsupported {
            if strict {
                summary.add(Outcome::failed(name, UNSUPPORTED), observer);
            } else {
                let warning = format!("{name}: skipped: {UNSUPPORTED}");
                observer.warn(&warning);
                summary.warnings.push(warning);
            }
        }
    }

    /// Whether the manifest should lose `name`, which was last cooked from `origin`.
    ///
    /// Builds of other inputs may share the cache folder, and their assets stay.
    pub fn disowns(&self, name: &str, origin: Option<&Path>, prune: bool) -> bool {
        if self.assets.binary_search_by(|asset| asset.name.as_str().cmp(name)).is_ok() {
            return false;
        }
        let was_searched = |path: &Path| self.folders.iter().any(|folder| path.starts_with(folder));
        match origin {
            // It is excluded, merged or named otherwise now, unless a wider build named it.
            Some(origin) if origin.exists() => {
                was_searched(origin) && !name.ends_with(&format!("/{}", self.name_of(origin)))
            }
            // A missing input may be a drive that is not mounted.
            Some(_) if prune && self.rejected.is_empty() => true,
            _ => was_searched(&self.root.join(name)),
        }
    }
}
