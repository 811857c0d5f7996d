//! From the inputs to named assets with their settings.

use super::config::Config;
use super::{Error, Observer, Options, Outcome, Policy, Summary};
use crate::Settings;
use crate::import::{self, Access, Kind};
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
    /// That of all its sources together.
    pub policy: Policy,
}

pub(super) struct Source {
    pub path: PathBuf,
    pub settings: Settings,
    pub access: Access,
}

impl Source {
    pub fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into()
    }
}

/// What the inputs hold. Every path is absolute.
#[derive(Default)]
pub(super) struct Found {
    /// Ordered by name.
    pub assets: Vec<Asset>,
    /// The inputs that are folders and were searched in full.
    pub folders: Vec<PathBuf>,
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

    for folder in homes.iter().flat_map(|home| home.ancestors()) {
        search.read_config(folder)?;
    }
    for (path, is_folder) in &inputs {
        match is_folder {
            true => search.walk(path)?,
            false => drop(search.sources.insert(path.clone())),
        }
    }
    let folders = inputs.iter().filter(|(_, is_folder)| *is_folder).map(|(path, _)| path);
    search.name_assets(options, &Access::new(folders))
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

    fn name_assets(mut self, options: &Options, access: &Access) -> Result<Found, Error> {
        let mut assets: BTreeMap<String, Asset> = BTreeMap::new();
        for path in std::mem::take(&mut self.sources) {
            let (mut settings, mut policy, mut merge) =
                (Settings::default(), Policy::default(), None);
            for config in self.configs_of(&path).collect::<Vec<_>>().into_iter().rev() {
                config.apply(&path, &mut settings, &mut policy, &mut merge);
            }
            options.settings.apply(&mut settings);
            options.policy.apply(&mut policy);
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
                let asset = assets.entry(name.clone()).or_insert_with(|| Asset {
                    name,
                    sources: Vec::new(),
                    policy: Policy::default(),
                });
                let access = access.clone().with_libraries(&policy.read_from);
                asset.sources.push(Source { path, settings, access });
                policy.apply(&mut asset.policy);
            }
        }
        self.found.assets = assets.into_values().collect();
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

    fn was_searched(&self, path: &Path) -> bool {
        self.folders.iter().any(|folder| path.starts_with(folder))
    }

    /// Whether `origin`, from which an asset's name was last cooked, is a file of another build.
    pub fn belongs_to_another(&self, origin: &Path) -> bool {
        let is_ours = |real: PathBuf| {
            let mut sources = self.assets.iter().flat_map(|asset| &asset.sources);
            sources.any(|source| {
                source.path.file_name() == origin.file_name()
                    && source.path.canonicalize().is_ok_and(|path| path == real)
            })
        };
        !self.consulted.contains(origin)
            && !self.was_searched(origin)
            && origin.canonicalize().is_ok_and(|real| !is_ours(real))
    }

    /// Whether the manifest should lose `name`, which was last cooked from `origin`.
    ///
    /// Builds of other inputs may share the cache folder, and their assets stay.
    pub fn disowns(&self, name: &str, origin: Option<&Path>, prune: bool) -> bool {
        if self.assets.binary_search_by(|asset| asset.name.as_str().cmp(name)).is_ok() {
            return false;
        }
        match origin {
            // It is excluded, merged or named otherwise now, unless a wider build named it.
            Some(origin) if origin.exists() => {
                self.was_searched(origin) && !name.ends_with(&format!("/{}", self.name_of(origin)))
            }
            // A missing input may be a drive that is not mounted.
            Some(_) if prune && self.rejected.is_empty() => true,
            _ => self.was_searched(&self.root.join(name)),
        }
    }
}
